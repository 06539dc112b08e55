//! Where code runs: on the host, or on one GPU architecture.

use std::fmt;

use gpu_pgo_contract::target;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Host,
    /// An architecture without features, such as `gfx90a` or `sm_90`.
    Device(String),
}

impl Side {
    /// A device's profile starts with its architecture; LLVM's own runtime adds features after a colon.
    pub fn of_profile(file_name: &str) -> Self {
        let Some((target, rest)) = file_name.split_once('.') else {
            return Self::Host;
        };
        let architecture = target.split(':').next().unwrap_or_default();
        let model = architecture
            .strip_prefix("gfx")
            .or(architecture.strip_prefix("sm_"));
        let is_model = |model: &str| {
            let model = model.trim_end_matches("-strict");
            model.starts_with(|c: char| c.is_ascii_digit())
                && (model.ends_with("-generic") || model.chars().all(|c| c.is_ascii_hexdigit()))
        };
        if rest != "profraw" && (model.is_some_and(is_model) || architecture == "amdgpu") {
            Self::Device(architecture.to_owned())
        } else {
            Self::Host
        }
    }

    pub fn of_target(target: &str) -> Self {
        Self::Device(target.split(':').next().unwrap_or_default().to_owned())
    }

    pub fn is_device(&self) -> bool {
        *self != Self::Host
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Host => "host",
            Self::Device(architecture) => architecture,
        }
    }

    /// How well code built for this side suits `gpu`: higher is better, `None` is not at all.
    pub fn fit(&self, gpu: &Self) -> Option<u32> {
        if self == gpu {
            return Some(u32::MAX);
        }
        if let (Some(built), Some(present)) = (self.cuda_capability(), gpu.cuda_capability()) {
            return (built <= present).then_some(built);
        }
        target::runs_on(self.name(), gpu.name()).then_some(0)
    }

    /// The generic target whose code this GPU runs.
    pub fn generic_target(&self) -> Option<Self> {
        target::generic_target_of(self.name()).map(Self::of_target)
    }

    pub fn cuda_capability(&self) -> Option<u32> {
        let model = self.name().strip_prefix("sm_")?;
        model
            .trim_end_matches(|c: char| c.is_ascii_alphabetic())
            .parse()
            .ok()
    }
}

impl fmt::Display for Side {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_tells_the_side() {
        for (file, side) in [
            ("default.profraw", "host"),
            ("gfx90a.1f2e.default.profraw", "gfx90a"),
            ("gfx90a:sramecc+:xnack-.1.default.profraw", "gfx90a"),
            ("gfx10-3-generic.1f.a.profraw", "gfx10-3-generic"),
            ("gfx1250-strict.1f.a.profraw", "gfx1250-strict"),
            ("sm_90a.1f.a.profraw", "sm_90a"),
            ("gfx90a.profraw", "host"),
            ("gfx90a-test.123.profraw", "host"),
            ("gfxtest.123.profraw", "host"),
        ] {
            assert_eq!(Side::of_profile(file).name(), side, "{file}");
        }
    }

    #[test]
    fn code_suits_its_own_gpu_best() {
        let fit = |built, gpu| Side::of_target(built).fit(&Side::of_target(gpu));
        assert!(fit("sm_90", "sm_90") > fit("sm_80", "sm_90"));
        assert!(fit("sm_80", "sm_90") > fit("sm_70", "sm_90"));
        assert!(fit("gfx950", "gfx950") > fit("gfx9-4-generic", "gfx950"));
        assert!(fit("gfx9-4-generic", "gfx950").is_some());
        assert_eq!(fit("gfx9-generic", "gfx90a"), None);
        assert_eq!(fit("sm_90", "sm_80"), None);
        assert_eq!(fit("gfx90a", "gfx1100"), None);
    }
}
