//! Counter modes, and the flags that have clang run the rewrite of device IR (`device-ir/`).

use std::ffi::OsString;
use std::path::Path;
use std::str::FromStr;

pub const MODE_VARIABLE: &str = "GPU_PGO_COUNTERS";
pub const SAMPLE_VARIABLE: &str = "GPU_PGO_SAMPLE";

/// The first release whose plugins are called before code generation.
const FIRST_WITH_REWRITE: u32 = 22;
const FIRST_THAT_SAMPLES: u32 = 23;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Wave,
    #[default]
    Fast,
    Hit,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Wave => "wave",
            Self::Fast => "fast",
            Self::Hit => "hit",
        }
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Wave, Self::Fast, Self::Hit]
            .into_iter()
            .find(|mode| mode.name() == text)
            .ok_or_else(|| format!("unknown counter mode `{text}`: use fast, wave or hit"))
    }
}

/// One block in this many is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample(u32);

impl FromStr for Sample {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let period = text.parse().ok();
        let period = period.filter(|period: &u32| period.is_power_of_two());
        period.map(Self).ok_or_else(|| {
            format!("cannot count one block in `{text}`: give a power of two, such as 8")
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counting {
    pub mode: Mode,
    pub sample: Option<Sample>,
}

impl Counting {
    /// From `--counters` and `--sample`, or else from the environment.
    pub fn from_options(counters: Option<&str>, sample: Option<&str>) -> Result<Self, String> {
        Ok(Self {
            mode: setting(counters, MODE_VARIABLE)?.unwrap_or_default(),
            sample: setting(sample, SAMPLE_VARIABLE)?.filter(|&period| period != Sample(1)),
        })
    }
}

fn setting<T: FromStr<Err = String>>(
    option: Option<&str>,
    variable: &str,
) -> Result<Option<T>, String> {
    if let Some(text) = option {
        return text.parse().map(Some);
    }
    let value = std::env::var_os(variable).filter(|value| !value.is_empty());
    let parsed = value.map(|value| value.to_string_lossy().parse());
    parsed
        .transpose()
        .map_err(|error| format!("{variable}: {error}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Nvidia,
}

/// An instrumented device compile.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub vendor: Vendor,
    pub llvm_major: u32,
}

#[derive(Debug, Default)]
pub struct Flags {
    pub args: Vec<OsString>,
    /// Says how the result differs from what was asked for.
    pub note: Option<String>,
}

impl Flags {
    /// Straight to `clang -cc1`, since the driver also hands `-mllvm` and `-fpass-plugin` to
    /// linkers. The host's compile gets them too, and is not changed by them.
    fn push_cc1(&mut self, words: &[OsString]) {
        for word in words {
            self.args.extend(["-Xclang".into(), word.clone()]);
        }
    }
}

pub fn compile_flags(counting: Counting, unit: Unit, plugin: &Path) -> Flags {
    let mut flags = Flags::default();
    let is_plain_wave = counting.mode == Mode::Wave && counting.sample.is_none();
    if unit.llvm_major < FIRST_WITH_REWRITE {
        flags.note = (!is_plain_wave).then(|| {
            format!(
                "clang {} counts with `wave`, in every block: other modes and sampling need clang \
                 {FIRST_WITH_REWRITE} ({MODE_VARIABLE}=wave silences this)",
                unit.llvm_major
            )
        });
        return flags;
    }
    if unit.llvm_major >= FIRST_THAT_SAMPLES {
        flags.push_cc1(&["-mllvm".into(), "-offload-pgo-sampling=0".into()]);
    }
    // The plugin reads the command line of the process that it is in.
    flags.args.push("-fno-integrated-cc1".into());
    let mut load = OsString::from("-fpass-plugin=");
    load.push(plugin);
    flags.push_cc1(&[load]);
    let mode = format!("counters={}", counting.mode.name());
    let sample = counting
        .sample
        .map(|Sample(period)| format!("sample={period}"));
    for setting in [Some(mode), sample].into_iter().flatten() {
        flags.push_cc1(&["-plugin-arg-gpu_pgo".into(), setting.into()]);
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(
        mode: &str,
        sample: &str,
        vendor: Vendor,
        llvm_major: u32,
    ) -> (String, Option<String>) {
        let counting = Counting::from_options(Some(mode), Some(sample)).unwrap();
        let unit = Unit { vendor, llvm_major };
        let flags = compile_flags(counting, unit, Path::new("/p.so"));
        (
            flags.args.join(" ".as_ref()).into_string().unwrap(),
            flags.note,
        )
    }

    #[test]
    fn the_plugin_does_the_sampling() {
        let (args, note) = flags("hit", "8", Vendor::Nvidia, 23);
        for word in [
            "-offload-pgo-sampling=0",
            "-fpass-plugin=/p.so",
            "counters=hit",
            "sample=8",
        ] {
            assert!(args.contains(&format!("-Xclang {word}")), "{args}");
        }
        assert_eq!(note, None);
    }

    #[test]
    fn an_old_compiler_falls_back_and_says_so() {
        let (args, note) = flags("fast", "1", Vendor::Amd, 19);
        assert_eq!(args, "");
        assert!(note.unwrap().contains("clang 19 counts with `wave`"));
        assert_eq!(flags("wave", "1", Vendor::Amd, 19).1, None);
    }

    #[test]
    fn bad_settings_are_named() {
        let error = |mode, sample| Counting::from_options(Some(mode), Some(sample)).unwrap_err();
        assert!(error("quick", "1").contains("`quick`"));
        for period in ["0", "6", "-8", "", "4294967296"] {
            assert!(error("fast", period).contains(&format!("`{period}`")));
        }
    }
}
