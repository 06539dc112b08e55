//! The counter mode and the other choices of a compile, and the flags through which a device job gets them (`device-job/`).

use std::ffi::OsString;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use gpu_pgo_contract::counting::{Counting, Mode};
use gpu_pgo_contract::variables::{self, COUNTERS, SAMPLE, VALUES};
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_job::Options;
use gpu_pgo_toolchain::Abilities;

use super::command_line::CommandLine;
use super::plan::for_cc1;

const EXPLAIN: &str = "GPU_PGO_EXPLAIN";
const NO_LIBRARY: &str = "this compiler can load no library";

#[derive(Clone, Copy)]
pub struct Choices {
    pub counting: Counting,
    has_values: bool,
    explains: bool,
}

impl Choices {
    /// For another `gpu-pgo cc`, which is to choose the same.
    pub fn as_options(self) -> impl Iterator<Item = String> {
        let options = [
            Some(format!("--counters={}", self.counting.mode.name())),
            Some(format!("--sample={}", self.counting.sample.period())),
            (!self.has_values).then(|| "--no-values".into()),
            self.explains.then(|| "--explain".into()),
        ];
        options.into_iter().flatten()
    }
}

#[derive(clap::Args)]
pub struct CountingOptions {
    /// How GPU code counts: fast, wave or hit [env: GPU_PGO_COUNTERS] [default: fast]
    #[arg(long, value_name = "MODE")]
    counters: Option<String>,
    /// Count one block in N, a power of two [env: GPU_PGO_SAMPLE] [default: every block]
    #[arg(long, value_name = "N")]
    sample: Option<String>,
    /// Neither record nor use the arguments that kernels are launched with [env: GPU_PGO_VALUES=0]
    #[arg(long)]
    no_values: bool,
    /// Tell what a profile did for each kernel [env: GPU_PGO_EXPLAIN=1]
    #[arg(long)]
    explain: bool,
}

impl CountingOptions {
    /// From the options, or else from the environment.
    pub fn resolve(&self) -> Result<Choices> {
        Ok(Choices {
            counting: Counting {
                mode: setting(self.counters.as_deref(), COUNTERS)?,
                sample: setting(self.sample.as_deref(), SAMPLE)?,
            },
            has_values: !self.no_values && switch(VALUES)?.unwrap_or(true),
            explains: self.explain || switch(EXPLAIN)?.unwrap_or(false),
        })
    }
}

fn switch(variable: &str) -> Result<Option<bool>> {
    let value = std::env::var_os(variable).filter(|value| !value.is_empty());
    let read = |value: OsString| {
        let text = value.to_string_lossy();
        variables::switch(text.trim())
            .with_context(|| format!("{variable} takes 0 or 1, not `{text}`"))
    };
    value.map(read).transpose()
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
pub fn job_flags(choices: Choices, abilities: &Abilities) -> Vec<OsString> {
    let options = Options {
        counting: choices.counting,
        has_values: choices.has_values,
        explains: choices.explains,
        splits_constructors: abilities.splits_constructors,
        saves_invalid_updates: abilities.saves_invalid_updates,
    };
    for_cc1(options.arguments())
}

/// The same, with what LLVM must be told when it counts.
pub fn counting_flags(choices: Choices, abilities: &Abilities) -> Vec<OsString> {
    let mut words = Vec::new();
    if abilities.samples_blocks {
        words.extend(["-mllvm".into(), "-offload-pgo-sampling=0".into()]);
    }
    for &option in &abilities.workarounds {
        words.extend(["-mllvm".into(), option.into()]);
    }
    [job_flags(choices, abilities), for_cc1(words)].concat()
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
    ensure!(
        vendor == Vendor::Amd,
        "{NO_LIBRARY}, so CUDA code can be counted only through `gpu-pgo cc`"
    );
    ensure!(
        !line.offloads_openmp(),
        "{NO_LIBRARY}, so OpenMP target regions can be counted only through `gpu-pgo cc`"
    );
    let is_llvms_own = counting.mode == Mode::Wave && !counting.sample.skips_blocks();
    Ok((!is_llvms_own).then(|| {
        format!(
            "{NO_LIBRARY}, so with these flags it counts with `wave`, in every block: the other modes need \
             `gpu-pgo cc` ({COUNTERS}=wave silences this)"
        )
    }))
}

pub fn profile_use_without_hook() -> String {
    format!(
        "{NO_LIBRARY}, so with these flags LLVM applies the profile as it would to a CPU: kernels \
         are specialised only through `gpu-pgo cc`"
    )
}
