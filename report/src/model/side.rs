//! Where code runs: on the host, or on one GPU architecture.

use std::fmt;
use std::path::Path;

use gpu_pgo_contract::{file_name, target};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Host,
    /// An architecture without features, such as `gfx90a` or `sm_90`.
    Device(String),
}

impl Side {
    /// The side whose counts a raw or merged profile holds, which only the file's name tells.
    pub fn of_profile(path: &Path) -> Self {
        let parts = path.file_name().and_then(file_name::split);
        parts.map_or(Self::Host, |(target, _)| Self::of_target(target))
    }

    /// Of a target with or without features, such as `gfx90a:xnack-`.
    pub fn of_target(target: &str) -> Self {
        Self::Device(target::processor(target).to_owned())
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
    pub(crate) fn generic_target(&self) -> Option<Self> {
        target::generic_target_of(self.name()).map(Self::of_target)
    }

    pub fn is_cuda(&self) -> bool {
        self.cuda_capability().is_some()
    }

    pub(crate) fn cuda_capability(&self) -> Option<u32> {
        target::cuda_capability(self.name())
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
            ("gfx90a.run/default.profraw", "host"),
        ] {
            assert_eq!(Side::of_profile(file.as_ref()).name(), side, "{file}");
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
