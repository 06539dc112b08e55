//! Lists of target ids, such as `gfx1100,gfx90a:sramecc+:xnack-`.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use gpu_pgo_chips::{CHIPS, Chip, Feature, GFX90A};
use gpu_pgo_contract::target::runs_on;

pub const MAX_GPUS: usize = 8;

/// One GPU. A feature that its target id leaves out is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub chip: &'static Chip,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl Gpu {
    fn plain(chip: &'static Chip) -> Self {
        Self {
            chip,
            sramecc: None,
            xnack: None,
        }
    }
}

fn unknown_chip(name: &str) -> String {
    let all = CHIPS.iter().map(|chip| chip.name);
    let members: Vec<_> = all.filter(|chip| runs_on(name, chip)).collect();
    if members.is_empty() {
        format!(
            "cannot emulate '{name}': the GPUs are {}",
            Chip::all_names()
        )
    } else {
        format!(
            "'{name}' is no GPU: its code runs on {}",
            members.join(" and ")
        )
    }
}

impl FromStr for Gpu {
    type Err = String;

    fn from_str(target_id: &str) -> Result<Self, String> {
        let mut parts = target_id.split(':');
        let name = parts.next().unwrap_or_default();
        let chip = Chip::named(name).ok_or_else(|| unknown_chip(name))?;
        let mut gpu = Self::plain(chip);
        for feature in parts {
            let slot = match feature {
                _ if !chip.has(Feature::TargetIdModes) => {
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
        f.write_str(self.chip.name)?;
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

    /// Whether a process may turn XNACK on.
    pub fn can_use_xnack(&self) -> bool {
        self.iter()
            .all(|gpu| gpu.chip.has(Feature::TargetIdModes) && gpu.xnack != Some(false))
    }
}

impl Default for Gpus {
    fn default() -> Self {
        Self(vec![Gpu::plain(&GFX90A)])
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
            let without = CHIPS
                .iter()
                .filter(|chip| !chip.has(Feature::TargetIdModes));
            let without: String = without.map(|chip| format!(" or {chip}")).collect();
            return Err(format!(
                "xnack+ applies to all GPUs of a process, so it cannot be mixed with xnack-{without}"
            ));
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
            ("gfx803", "the GPUs are gfx90a, gfx942, "),
            ("gfx9-generic", "cannot emulate 'gfx9-generic'"),
            ("gfx9-4-generic", "its code runs on gfx942 and gfx950"),
            ("gfx90a:xnack", "no feature 'xnack'"),
            ("gfx1100:xnack-", "gfx1100 has no feature"),
            ("gfx90a:xnack+:xnack-", "twice"),
            ("gfx90a:xnack+,gfx1100", "mixed with xnack- or gfx1100"),
            (&nine, "the limit is 8"),
        ] {
            let error = list.parse::<Gpus>().unwrap_err();
            assert!(error.contains(cause), "{list}: {error}");
        }
    }
}
