//! The step that comes first in an OpenMP unit with a coverage mapping: on both sides, that mapping
//! is mended as the front end leaves it.

use anyhow::Result;
use gpu_pgo_toolchain::job::Job;

use crate::arguments;
use crate::steps::Steps;

pub(crate) fn is_device(job: &Job) -> bool {
    job.has("-fopenmp-is-target-device")
}

fn is_host(job: &Job) -> bool {
    let names_targets = |option| job.joined_to(option).is_some();
    job.has("-fopenmp")
        && ["-fopenmp-targets=", "--offload-targets="]
            .into_iter()
            .any(names_targets)
}

pub(crate) fn needs_mending(job: &Job) -> bool {
    (is_device(job) || is_host(job))
        && job.has("-fcoverage-mapping")
        && job.joined_to("-fprofile-instrument=") == Some("clang")
        && !arguments::reads_ir(job)
}

/// Returns the job that does the rest. Its input lasts as long as `steps`.
pub(crate) fn mend(steps: &Steps) -> Result<Job> {
    let keeps_locations = arguments::wants_locations(&steps.job);
    let mended = gpu_pgo_device_ir::mend_openmp(&steps.run_front_end()?, keeps_locations)?;
    let mut rest = arguments::after_the_front_end(&steps.job);
    let input = ["-x".into(), "ir".into(), steps.store(&mended)?.into()];
    rest.args.extend(input);
    Ok(rest)
}
