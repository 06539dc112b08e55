//! Runs one of clang's jobs with the rewrite of device IR in its middle.
//!
//! A job is a `clang -cc1` command. It is run in steps, each by the same compiler, so the IR that
//! we read and write is always in that compiler's own dialect:
//!
//! ```text
//! source -> IR text -> (rewrite) -> optimise again -> what the job was to make
//! ```

mod arguments;
mod device;
mod host;
mod mapping_folder;
mod openmp;
mod options;
mod profile_use;
mod ptxas;
mod steps;
mod uncounted;

pub use arguments::NO_UNKNOWN_WARNINGS;
pub use options::{LIBRARY_FLAG, Options};

use std::path::Path;

use anyhow::Result;
use gpu_pgo_contract::libraries::HOOK;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_toolchain::job::Job;

use arguments::{NO_PASSES, Product};
use steps::Steps;
use uncounted::Obstacle;

/// What there is to do about a job.
#[derive(Debug, PartialEq)]
enum Task {
    Count(Vendor),
    UseProfile(Vendor),
    MendHost,
    LeaveUncounted(Obstacle),
}

/// Runs the job if it needs us, and says whether it did. A compile that fails is a
/// [`Failed`](gpu_pgo_toolchain::process::Failed).
pub fn take_over(job: &Job) -> Result<bool> {
    let Some(product) = Product::of(job) else {
        return Ok(false);
    };
    let options = Options::of(job)?;
    let task = task(job, &options);
    let is_left = matches!(task, Some(Task::LeaveUncounted(_)));
    let job = without_hook(job);
    if openmp::needs_mending(&job) && !is_left {
        let front_end = Steps::new(job, product)?;
        let rest = openmp::mend(&front_end)?;
        if !take_over(&rest)? {
            pass_on(&rest)?;
        }
        return Ok(true);
    }
    let Some(task) = task else {
        return Ok(false);
    };
    let steps = || {
        Steps::new(
            arguments::without(&job, |group| group[0] == NO_PASSES),
            product,
        )
    };
    match task {
        Task::Count(vendor) => device::compile(steps()?, vendor, &options)?,
        Task::UseProfile(vendor) => profile_use::compile(&steps()?, vendor, &options)?,
        Task::MendHost => host::compile(&steps()?)?,
        Task::LeaveUncounted(obstacle) => uncounted::compile(&job, obstacle)?,
    }
    Ok(true)
}

/// Runs the job as it is, but for the hook.
pub fn pass_on(job: &Job) -> Result<()> {
    steps::run_alone(&without_hook(job))
}

/// Flags that an earlier release printed name the hook as a pass plugin. A compiler that went on
/// from there would miss the plugin's entry point.
pub fn names_hook_as_plugin(job: &Job) -> bool {
    job.args.iter().any(|arg| arguments::is_plugin(arg, HOOK))
}

fn task(job: &Job, options: &Options) -> Option<Task> {
    let is_instrumented = job
        .joined_to("-fprofile-instrument=")
        .is_some_and(|kind| kind != "none");
    if let Some(obstacle) = Obstacle::of(job) {
        // The driver keeps the flags from some targets of OpenMP, and says nothing.
        let was_asked = is_instrumented || obstacle == Obstacle::OpenMpTarget;
        return was_asked.then_some(Task::LeaveUncounted(obstacle));
    }
    let vendor_of = |flag| Vendor::of_triple(job.text_of(flag)?);
    // Such a job leaves the counter updates to the next one, as under `-save-temps`.
    if job.has(NO_PASSES) {
        // Those of MC/DC are invalid IR for AMD in every release up to 23.
        let are_invalid = options.saves_invalid_updates || job.has("-fcoverage-mcdc");
        let cannot_wait = are_invalid && job.has("-fprofile-instrument=clang");
        return (cannot_wait && vendor_of("-triple")? == Vendor::Amd)
            .then_some(Task::Count(Vendor::Amd));
    }
    if let Some(vendor) = vendor_of("-triple") {
        return match is_instrumented {
            true => Some(Task::Count(vendor)),
            false => profile_use::applies_to(job).then_some(Task::UseProfile(vendor)),
        };
    }
    let needs_mending = match vendor_of("-aux-triple")? {
        Vendor::Amd => options.splits_constructors && is_instrumented && job.has("-fgpu-rdc"),
        Vendor::Nvidia => mapping_folder::has_mappings(job),
    };
    needs_mending.then_some(Task::MendHost)
}

fn without_hook(job: &Job) -> Job {
    let is_hook = |option: &arguments::Group| match option {
        [flag, path] => flag == "-load" && Path::new(path).ends_with(HOOK),
        [flag] => arguments::is_plugin(flag, HOOK),
        _ => false,
    };
    arguments::without(job, is_hook)
}

#[cfg(test)]
mod tests;
