//! Keeps ccache from answering with an object made from other profiles or settings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpu_pgo_contract::file_name::values_of;
use gpu_pgo_toolchain::cache::{self, Cache};

use super::command_line::{CommandLine, Stage};
use super::invocation::{Invocation, parent_name};
use super::machine::ThisMachine;
use super::plan::{self, Plan};

const DISABLE: &str = "CCACHE_DISABLE";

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
        Stage::Preprocess if std::env::var_os(DISABLE).is_some() && runs_under_ccache() => {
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
    parent_name().contains("ccache")
}

/// In `ccache gpu-pgo cc /usr/bin/clang++`, ccache takes the compiler for a second source. It then
/// disables itself, as for any compiler that it runs, and becomes us.
pub fn has_given_up(invocation: &Invocation) -> bool {
    let parent_has_setting = || {
        let parent = std::os::unix::process::parent_id();
        std::fs::read(format!("/proc/{parent}/environ"))
            .map(|settings| memchr::memmem::find(&settings, DISABLE.as_bytes()).is_some())
    };
    invocation.line.stage == Stage::Compile
        && std::env::var_os(DISABLE).is_some()
        && invocation.launchers.is_empty()
        && Path::new(&invocation.compiler).is_file()
        && !runs_under_ccache()
        && parent_has_setting().is_ok_and(|has| !has)
}

pub fn profiles_digest(plan: &Plan) -> Result<u64> {
    let mut profiles: Vec<_> = plan.used_profiles.iter().map(|used| &used.file).collect();
    profiles.dedup();
    let with_values = |profile: &PathBuf| [profile.clone(), values_of(profile)];
    let mut files = Vec::from_iter(profiles.into_iter().flat_map(with_values));
    // Reading a pipe would empty it.
    files.retain(|file| file.is_file());
    let digest_of = |file: PathBuf| {
        let bytes = std::fs::read(&file)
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
