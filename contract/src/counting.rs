//! How GPU code counts.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    #[default]
    Fast,
    Hit,
    Wave,
}

impl Mode {
    /// As users type it, and as images store it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Hit => "hit",
            Self::Wave => "wave",
        }
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Fast, Self::Hit, Self::Wave]
            .into_iter()
            .find(|mode| mode.name() == text)
            .ok_or_else(|| format!("unknown counter mode `{text}`: use fast, wave or hit"))
    }
}

/// One block in this many is counted. A power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample(u32);

impl Sample {
    pub fn period(self) -> u32 {
        self.0
    }

    pub fn skips_blocks(self) -> bool {
        self.0 > 1
    }
}

impl Default for Sample {
    fn default() -> Self {
        Self(1)
    }
}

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Counting {
    pub mode: Mode,
    pub sample: Sample,
}

impl Counting {
    pub const LABEL_START: &str = "gpu-pgo counters=";

    /// The terminated line of text that each rewritten unit holds.
    pub fn label(self) -> String {
        let (mode, period) = (self.mode.name(), self.sample.period());
        format!("{}{mode} sample={period}\0", Self::LABEL_START)
    }

    /// Reads the label that `bytes` start with.
    pub fn from_label(bytes: &[u8]) -> Option<Self> {
        let rest = bytes.strip_prefix(Self::LABEL_START.as_bytes())?;
        let text = rest[..rest.len().min(64)].split(|&byte| byte == 0).next()?;
        let (mode, period) = str::from_utf8(text).ok()?.split_once(" sample=")?;
        Some(Self {
            mode: mode.parse().ok()?,
            sample: period.parse().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_reads_back() {
        let counting = Counting {
            mode: Mode::Hit,
            sample: Sample(8),
        };
        assert_eq!(counting.label(), "gpu-pgo counters=hit sample=8\0");
        let image = counting.label() + "more";
        assert_eq!(Counting::from_label(image.as_bytes()), Some(counting));
    }

    #[test]
    fn bad_settings_are_named() {
        assert!("quick".parse::<Mode>().unwrap_err().contains("`quick`"));
        for period in ["0", "6", "-8", "", "4294967296"] {
            let error = period.parse::<Sample>().unwrap_err();
            assert!(error.contains(&format!("`{period}`")));
        }
    }
}
