//! What the wrapper tells a job, in arguments that clang passes over.

use std::ffi::OsString;

use anyhow::{Error, Result};
use gpu_pgo_contract::counting::Counting;
use gpu_pgo_toolchain::job::Job;

const FLAG: &str = "-plugin-arg-gpu_pgo";
/// Its value is the path of the device library.
pub const LIBRARY_FLAG: &str = "-plugin-arg-gpu_pgo_library";
const MODE: &str = "counters=";
const SAMPLE: &str = "sample=";
const INVALID_UPDATES: &str = "updates=invalid";
const WHOLE_CONSTRUCTORS: &str = "constructors=whole";
const NO_VALUES: &str = "values=no";
const EXPLAIN: &str = "explain=yes";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    pub counting: Counting,
    /// Launch values are recorded, or used.
    pub has_values: bool,
    /// A build with a profile prints its verdict on each kernel.
    pub explains: bool,
    /// The host's half of a relocatable HIP unit needs mending.
    pub splits_constructors: bool,
    /// The front end's counter updates cannot be left to a later job.
    pub saves_invalid_updates: bool,
}

impl Options {
    /// For `clang -cc1`.
    pub fn arguments(&self) -> Vec<OsString> {
        let Counting { mode, sample } = self.counting;
        let settings = [
            Some(format!("{MODE}{}", mode.name())),
            (sample.skips_blocks()).then(|| format!("{SAMPLE}{}", sample.period())),
            (!self.has_values).then(|| NO_VALUES.to_owned()),
            (self.explains).then(|| EXPLAIN.to_owned()),
            (!self.splits_constructors).then(|| WHOLE_CONSTRUCTORS.to_owned()),
            (self.saves_invalid_updates).then(|| INVALID_UPDATES.to_owned()),
        ];
        let settings = settings.into_iter().flatten();
        settings
            .flat_map(|setting| [FLAG.into(), setting.into()])
            .collect()
    }

    pub(crate) fn of(job: &Job) -> Result<Self> {
        let setting = |name: &str| {
            let mut settings = job.values_of(FLAG).rev();
            settings.find_map(|setting| setting.to_str()?.strip_prefix(name))
        };
        let mode = setting(MODE).map(str::parse).transpose();
        let sample = setting(SAMPLE).map(str::parse).transpose();
        Ok(Self {
            counting: Counting {
                mode: mode.map_err(Error::msg)?.unwrap_or_default(),
                sample: sample.map_err(Error::msg)?.unwrap_or_default(),
            },
            has_values: setting(NO_VALUES).is_none(),
            explains: setting(EXPLAIN).is_some(),
            splits_constructors: setting(WHOLE_CONSTRUCTORS).is_none(),
            saves_invalid_updates: setting(INVALID_UPDATES).is_some(),
        })
    }
}
