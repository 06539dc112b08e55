//! The passes that clang would run for a job, as near as a pipeline in text can say it.

use crate::job::Job;
use anyhow::{Result, bail};

pub struct Pipeline {
    pub passes: String,
    /// For LLVM's command line.
    pub options: Vec<String>,
}

/// clang tidies before it instruments IR, or applies a profile of IR. It also inlines a little,
/// which is left out: here the inlined function would stay, with counters that never count.
const PREPARE: &str =
    "function(simplifycfg,sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg),globaldce";

pub fn of(job: &Job) -> Result<Pipeline> {
    let mut options = job.llvm_options.clone();
    let level = job.optimisation();
    let prepare = Some(PREPARE).filter(|_| level > 0);
    let mut passes = Vec::new();
    match job.joined("-fprofile-instrument=") {
        None | Some("none") => {}
        Some("clang") => passes.push("instrprof"),
        Some("llvm") => {
            passes.extend(prepare.into_iter().chain(["pgo-instr-gen", "instrprof"]));
            // clang hides symbols before it instruments. Here that would come after, and take away
            // the variable that marks the profile as one of IR.
            options.retain(|option| option != "-amdgpu-internalize-symbols");
        }
        Some(other) => bail!("the stand-in lacks -fprofile-instrument={other}"),
    }
    if job.has("-fprofile-update=atomic") {
        options.push("-instrprof-atomic-counter-update-all".to_owned());
    }
    let profile = job.joined("-fprofile-instrument-use-path=");
    if let Some(profile) = profile.filter(|path| is_profile_of_ir(path)) {
        passes.extend(prepare.into_iter().chain(["pgo-instr-use"]));
        options.push(format!("-pgo-test-profile-file={profile}"));
    }
    let kind = match job.joined("-flto=") {
        Some("thin") => "thinlto-pre-link",
        Some(_) => "lto-pre-link",
        None => "default",
    };
    let optimiser = format!("{kind}<O{level}>");
    passes.push(&optimiser);
    if job.has("-disable-llvm-passes") {
        passes.clear();
    }
    let passes = passes.join(",");
    Ok(Pipeline { passes, options })
}

/// Bit 56 of an indexed profile's second word says so. The front end applies the other kind.
fn is_profile_of_ir(path: &str) -> bool {
    std::fs::read(path).is_ok_and(|profile| profile.get(15).is_some_and(|flags| flags & 1 != 0))
}
