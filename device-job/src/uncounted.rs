//! Device code that we cannot count. It is built without counters, and a warning says so.

use anyhow::Result;
use gpu_pgo_contract::target::SPIRV;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_toolchain::job::Job;
use gpu_pgo_toolchain::process;

use crate::{arguments, openmp, steps};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// Its counter updates would be lowered when the program runs, by a compiler that does not.
    Spirv,
    /// It moves the records out of the memory in which the runtime finds them.
    Correlation,
    /// OpenMP's images for any other target have nothing by which the runtime would find them.
    OpenMpTarget,
}

impl Obstacle {
    pub(crate) fn of(job: &Job) -> Option<Self> {
        let triple = job.text_of("-triple")?;
        if openmp::is_device(job) && Vendor::of_triple(triple) != Some(Vendor::Amd) {
            return Some(Self::OpenMpTarget);
        }
        if triple.starts_with("spirv") {
            return Some(Self::Spirv);
        }
        Vendor::of_triple(triple)?;
        arguments::llvm_options(job)
            .any(correlates)
            .then_some(Self::Correlation)
    }
}

fn correlates(llvm_option: &str) -> bool {
    match llvm_option.split_once('=').unwrap_or((llvm_option, "true")) {
        ("profile-correlate", kind) => !kind.is_empty(),
        ("debug-info-correlate", setting) => !["false", "0"].contains(&setting),
        _ => false,
    }
}

pub(crate) fn compile(job: &Job, obstacle: Obstacle) -> Result<()> {
    // A job that reads IR follows one that has said it.
    if !arguments::reads_ir(job) {
        let cause = match obstacle {
            Obstacle::Spirv => {
                format!("{SPIRV} cannot be counted; add an --offload-arch for your GPU")
            }
            Obstacle::Correlation => format!(
                "profile correlation does not work for {}; put its option after -Xarch_host",
                job.text_of("-target-cpu").unwrap_or("a GPU")
            ),
            Obstacle::OpenMpTarget => format!(
                "OpenMP offload is counted on AMD GPUs only, and this is for {}",
                job.text_of("-triple").unwrap_or_default()
            ),
        };
        let source = job.value_of("-main-file-name").unwrap_or_default();
        process::warn(format_args!(
            "the GPU code of {} gets no counters: {cause}",
            source.display()
        ));
    }
    steps::run_alone(&arguments::without(job, |group| {
        arguments::instruments(group) || arguments::llvm_option(group).is_some_and(correlates)
    }))
}
