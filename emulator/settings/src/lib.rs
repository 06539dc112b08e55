//! Describes an emulated machine. `gpu-pgo emulate` puts the description in the environment, and
//! the preloaded library reads it from there.

mod gpus;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use gpu_pgo_chips::Chip;
pub use gpus::{Gpu, Gpus, MAX_GPUS};

/// The list of GPUs. It is set in every process under the emulator.
pub const GPUS_VARIABLE: &str = "GPU_PGO_EMULATOR_GPUS";
const LARGE_BAR_VARIABLE: &str = "GPU_PGO_EMULATOR_LARGE_BAR";
const DELAY_VARIABLE: &str = "GPU_PGO_EMULATOR_DISPATCH_DELAY";
const STATISTICS_VARIABLE: &str = "GPU_PGO_EMULATOR_STATS";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub gpus: Gpus,
    /// The CPU can read and write device memory.
    pub large_bar: bool,
    /// How long each of the program's kernels waits before it runs.
    pub dispatch_delay: Duration,
    /// The file to which each process appends what its GPUs did.
    pub statistics: Option<PathBuf>,
}

impl Settings {
    /// Each variable with its value, or with none if it must be removed.
    pub fn to_environment(&self) -> [(&'static str, Option<OsString>); 4] {
        let delay = self.dispatch_delay.as_millis();
        [
            (GPUS_VARIABLE, Some(self.gpus.to_string().into())),
            (LARGE_BAR_VARIABLE, self.large_bar.then(|| "1".into())),
            (
                DELAY_VARIABLE,
                (delay > 0).then(|| delay.to_string().into()),
            ),
            (STATISTICS_VARIABLE, self.statistics.clone().map(Into::into)),
        ]
    }

    pub fn from_environment() -> Result<Self, String> {
        Self::from_variables(|name| env::var_os(name))
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Self, String> {
        let value = |name| lookup(name).filter(|value| !value.is_empty());
        let text = |name| value(name).map(|value| value.to_string_lossy().into_owned());
        let gpus = text(GPUS_VARIABLE).map_or(Ok(Gpus::default()), |list| list.parse());
        let delay = text(DELAY_VARIABLE).map_or(Ok(0), |number| {
            number.parse::<u32>().map_err(|_| {
                format!("{DELAY_VARIABLE}: '{number}' is not a number of milliseconds")
            })
        });
        Ok(Self {
            gpus: gpus.map_err(|why| format!("{GPUS_VARIABLE}: {why}"))?,
            large_bar: value(LARGE_BAR_VARIABLE).is_some_and(|flag| flag != "0"),
            dispatch_delay: Duration::from_millis(delay?.into()),
            statistics: value(STATISTICS_VARIABLE).map(Into::into),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_survive_the_environment() {
        let unusual = Settings {
            gpus: "gfx1100,gfx90a:sramecc+".parse().unwrap(),
            large_bar: true,
            dispatch_delay: Duration::from_millis(250),
            statistics: Some("/a b/stats".into()),
        };
        for settings in [Settings::default(), unusual] {
            let variables = settings.to_environment();
            let lookup = |name: &str| variables.iter().find(|pair| pair.0 == name)?.1.clone();
            assert_eq!(Settings::from_variables(lookup), Ok(settings));
        }
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        let lookup = |name: &str| (name == DELAY_VARIABLE).then(|| "soon".into());
        assert_eq!(
            Settings::from_variables(lookup).unwrap_err(),
            "GPU_PGO_EMULATOR_DISPATCH_DELAY: 'soon' is not a number of milliseconds"
        );
    }
}
