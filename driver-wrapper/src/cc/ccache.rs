//! Keeps a compiler cache from answering with an object made from other profiles or settings.

use std::ffi::OsString;

use anyhow::{Context, Result};
use gpu_pgo_toolchain::cache::{self, Cache};

use super::command_line::{CommandLine, Stage};
use super::invocation::file_name;
use super::machine::ThisMachine;
use super::plan::{self, Plan};

/// Adds the arguments through which a cache on either side of us sees what else the object depends on.
pub fn reveal_inputs(plan: &mut Plan, line: &CommandLine, machine: &ThisMachine) -> Result<()> {
    match line.stage {
        // A cache that we run hashes its arguments, but not a profile named after `-Xarch_`.
        Stage::Compile if !plan.used_profiles.is_empty() => {
            plan.compile
                .push(format!("-frandom-seed={:016x}", profiles_digest(plan)?).into());
        }
        // A ccache that runs us sees none of our arguments, but it hashes what `-E` prints. It disables
        // itself for the compilers that it runs, and that is how we know.
        Stage::Preprocess
            if std::env::var_os("CCACHE_DISABLE").is_some() && runs_under_ccache() =>
        {
            let as_compile = CommandLine {
                stage: Stage::Compile,
                ..line.clone()
            };
            let compile = plan::make(&as_compile, machine.toolchain, machine)?;
            let digest = cache::digest((
                machine.toolchain.identity(),
                &compile.compile,
                &compile.device_link,
                profiles_digest(&compile)?,
            ));
            // A file that mentions the time keeps ccache from its direct mode, in which it would not ask us.
            let text = format!("// __TIME__\n#pragma gpu_pgo inputs {digest:016x}\n");
            let marker = Cache::open()?.file_with("gpu_pgo_inputs.h", text.as_bytes())?;
            plan.compile
                .extend([OsString::from("-include"), marker.into()]);
        }
        _ => {}
    }
    Ok(())
}

fn runs_under_ccache() -> bool {
    let parent = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id()));
    parent.is_ok_and(|program| file_name(program.as_os_str()).contains("ccache"))
}

fn profiles_digest(plan: &Plan) -> Result<u64> {
    let mut files: Vec<_> = plan.used_profiles.iter().map(|used| &used.file).collect();
    files.dedup();
    // Reading a pipe would empty it.
    files.retain(|file| file.is_file());
    let digest_of = |file: &std::path::PathBuf| {
        let bytes = std::fs::read(file)
            .with_context(|| format!("cannot read the profile {}", file.display()))?;
        Ok(cache::digest(bytes))
    };
    Ok(cache::digest(
        files
            .into_iter()
            .map(digest_of)
            .collect::<Result<Vec<_>>>()?,
    ))
}
