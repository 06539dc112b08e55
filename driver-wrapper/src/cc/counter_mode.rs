//! The counter mode, and the flags through which a device job gets it (`device-job/`).

use std::ffi::OsString;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use gpu_pgo_contract::counting::{Counting, Mode};
use gpu_pgo_contract::variables::{COUNTERS, SAMPLE};
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_job::Options;
use gpu_pgo_toolchain::Abilities;

use super::command_line::CommandLine;
use super::plan::for_cc1;

#[derive(clap::Args)]
pub struct CountingOptions {
    /// How GPU code counts: fast, wave or hit [env: GPU_PGO_COUNTERS] [default: fast]
    #[arg(long, value_name = "MODE")]
    counters: Option<String>,
    /// Count one block in N, a power of two [env: GPU_PGO_SAMPLE] [default: every block]
    #[arg(long, value_name = "N")]
    sample: Option<String>,
}

impl CountingOptions {
    /// From the options, or else from the environment.
    pub fn resolve(&self) -> Result<Counting> {
        Ok(Counting {
            mode: setting(self.counters.as_deref(), COUNTERS)?,
            sample: setting(self.sample.as_deref(), SAMPLE)?,
        })
    }
}

fn setting<T: FromStr<Err = String> + Default>(
    option: Option<&str>,
    variable: &'static str,
) -> Result<T> {
    let value = std::env::var_os(variable).filter(|value| !value.is_empty());
    match (option, value) {
        (Some(text), _) => text.parse().map_err(Error::msg),
        (None, Some(value)) => value
            .to_string_lossy()
            .parse()
            .map_err(Error::msg)
            .context(variable),
        (None, None) => Ok(T::default()),
    }
}

/// They go straight to `clang -cc1`, since the driver would hand `-mllvm` to linkers too.
pub fn job_flags(counting: Counting, abilities: &Abilities) -> Vec<OsString> {
    let options = Options {
        counting,
        splits_constructors: abilities.splits_constructors,
        saves_invalid_updates: abilities.saves_invalid_updates,
    };
    let mut words = options.arguments();
    if abilities.samples_blocks {
        words.extend(["-mllvm".into(), "-offload-pgo-sampling=0".into()]);
    }
    for &option in &abilities.workarounds {
        words.extend(["-mllvm".into(), option.into()]);
    }
    for_cc1(words)
}

pub fn hook_flags(hook: &Path) -> Vec<OsString> {
    // The hook reads the command line of the process that it is in.
    let own_process = vec!["-fno-integrated-cc1".into()];
    [own_process, for_cc1(vec!["-load".into(), hook.into()])].concat()
}

/// What flags alone can get from a compiler that loads nothing: a warning, if it is not what was asked for.
pub fn without_hook(
    counting: Counting,
    vendor: Vendor,
    line: &CommandLine,
) -> Result<Option<String>> {
    const CAUSE: &str = "this compiler can load no library";
    ensure!(
        vendor == Vendor::Amd,
        "{CAUSE}, so CUDA code can be counted only through `gpu-pgo cc`"
    );
    ensure!(
        !line.offloads_openmp(),
        "{CAUSE}, so OpenMP target regions can be counted only through `gpu-pgo cc`"
    );
    let is_llvms_own = counting.mode == Mode::Wave && !counting.sample.skips_blocks();
    Ok((!is_llvms_own).then(|| {
        format!(
            "{CAUSE}, so with these flags it counts with `wave`, in every block: the other modes need \
             `gpu-pgo cc` ({COUNTERS}=wave silences this)"
        )
    }))
}
