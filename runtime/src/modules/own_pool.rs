//! Under `gpu-pgo run`, gives each program and library a [pool] of its own.

use crate::os::process;
use crate::run_log;
use gpu_pgo_contract::{pool, variables};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Call this as a module opens. Its copy of LLVM's runtime starts next, and reads the variable then.
pub fn choose(module: &Path, build_id: Option<&[u8]>) {
    if let Some(folder) = run_log::folder()
        && let Some(pattern) = std::env::var_os(variables::PROFILE_FILE).map(PathBuf::from)
        && let Some(name) = pattern.strip_prefix(folder).ok().and_then(Path::to_str)
        && let Some(own) = pool::for_program(name, identity(module, build_id))
    {
        let pattern = folder.join(own);
        process::set_variable(variables::PROFILE_FILE, pattern.as_os_str().as_bytes());
    }
}

/// The same in every run of one build, on every machine.
fn identity(module: &Path, build_id: Option<&[u8]>) -> u64 {
    let name = module.file_name().unwrap_or_default();
    match build_id {
        Some(build_id) => pool::program_of_build(build_id),
        None => (module.metadata()).map_or(0, |file| pool::program_of_file(name, &file)),
    }
}
