//! Lists of target ids, such as `gfx1100,gfx90a:sramecc+:xnack-`.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

pub const MAX_GPUS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Chip {
    #[default]
    Gfx90a,
    Gfx1100,
}

impl Chip {
    pub const ALL: [Self; 2] = [Self::Gfx90a, Self::Gfx1100];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx1100 => "gfx1100",
        }
    }

    /// Whether the chip has the `sramecc` and `xnack` modes.
    pub fn has_features(self) -> bool {
        self == Self::Gfx90a
    }
}

/// One GPU. A feature that its target id leaves out is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gpu {
    pub chip: Chip,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl FromStr for Gpu {
    type Err = String;

    fn from_str(target_id: &str) -> Result<Self, String> {
        let mut parts = target_id.split(':');
        let name = parts.next().unwrap_or_default();
        let Some(chip) = Chip::ALL.into_iter().find(|chip| chip.name() == name) else {
            let known = Chip::ALL.map(Chip::name).join(" and ");
            return Err(format!("cannot emulate '{name}': the GPUs are {known}"));
        };
        let mut gpu = Self {
            chip,
            ..Self::default()
        };
        for feature in parts {
            let slot = match feature {
                _ if !chip.has_features() => {
                    return Err(format!("{name} has no feature '{feature}'"));
                }
                "sramecc+" | "sramecc-" => &mut gpu.sramecc,
                "xnack+" | "xnack-" => &mut gpu.xnack,
                _ => {
                    return Err(format!(
                        "{name} has no feature '{feature}': it takes sramecc+, sramecc-, xnack+ and xnack-"
                    ));
                }
            };
            if slot.replace(feature.ends_with('+')).is_some() {
                return Err(format!("'{target_id}' sets a feature twice"));
            }
        }
        Ok(gpu)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.chip.name())?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

/// From one to [`MAX_GPUS`] GPUs that can be in one machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpus(Vec<Gpu>);

impl Gpus {
    /// Whether a process starts with XNACK on. The driver has one mode for all of its GPUs.
    pub fn xnack(&self) -> bool {
        self.iter().any(|gpu| gpu.xnack == Some(true))
    }

    pub fn can_use_xnack(&self) -> bool {
        self.iter()
            .all(|gpu| gpu.chip.has_features() && gpu.xnack != Some(false))
    }
}

impl Default for Gpus {
    fn default() -> Self {
        Self(vec![Gpu::default()])
    }
}

impl Deref for Gpus {
    type Target = [Gpu];

    fn deref(&self) -> &[Gpu] {
        &self.0
    }
}

impl FromStr for Gpus {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let count = list.split(',').count();
        if count > MAX_GPUS {
            return Err(format!(
                "{count} GPUs are too many: the limit is {MAX_GPUS}"
            ));
        }
        let parsed = list.split(',').map(|target_id| target_id.trim().parse());
        let gpus = Self(parsed.collect::<Result<_, _>>()?);
        if gpus.xnack() && !gpus.can_use_xnack() {
            return Err("xnack+ applies to all GPUs of a process, so it cannot be mixed with xnack- or gfx1100".into());
        }
        Ok(gpus)
    }
}

impl fmt::Display for Gpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target_ids: Vec<_> = self.iter().map(Gpu::to_string).collect();
        f.write_str(&target_ids.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_may_come_in_any_order() {
        let gpus: Gpus = "gfx90a:xnack-:sramecc+, gfx1100".parse().unwrap();
        assert_eq!(gpus.to_string(), "gfx90a:sramecc+:xnack-,gfx1100");
    }

    #[test]
    fn bad_lists_are_refused_with_the_cause() {
        let nine = ["gfx90a"; 9].join(",");
        for (list, cause) in [
            ("", "cannot emulate ''"),
            ("gfx90a,", "cannot emulate ''"),
            ("gfx942", "the GPUs are gfx90a and gfx1100"),
            ("gfx90a:xnack", "no feature 'xnack'"),
            ("gfx1100:xnack-", "gfx1100 has no feature"),
            ("gfx90a:xnack+:xnack-", "twice"),
            ("gfx90a:xnack+,gfx1100", "all GPUs of a process"),
            (&nine, "the limit is 8"),
        ] {
            let error = list.parse::<Gpus>().unwrap_err();
            assert!(error.contains(cause), "{list}: {error}");
        }
    }
}
