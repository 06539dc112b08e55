//! Which source files and sides a report covers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use gpu_pgo_contract::target;
use regex_lite::Regex;

use crate::model::Side;

/// Each field is the value of the option of its name.
pub struct Filter {
    pub include: Vec<Regex>,
    pub exclude: Vec<Regex>,
    pub include_system: bool,
    pub side: Vec<String>,
    /// The directory that sources were compiled under, and where they are now; neither ends in a slash.
    pub remap: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Keep,
    System,
    Filtered,
}

impl Filter {
    pub(crate) fn keeps_side(&self, side: &Side) -> bool {
        self.side.is_empty() || self.side.iter().any(|name| is_named(side, name))
    }

    pub(crate) fn check_sides(&self, present: &BTreeSet<&Side>) -> Result<()> {
        if let Some(name) = self
            .side
            .iter()
            .find(|name| !present.iter().any(|side| is_named(side, name)))
        {
            let present: Vec<_> = present.iter().map(|side| side.name()).collect();
            bail!(
                "--side {name} matches nothing; the binaries have mapped code for {}",
                present.join(", ")
            );
        }
        Ok(())
    }

    pub(crate) fn remapped(&self, path: &str) -> String {
        let moved = |(from, to): &(String, String)| {
            let rest = path.strip_prefix(from)?;
            rest.starts_with('/').then(|| format!("{to}{rest}"))
        };
        self.remap
            .iter()
            .find_map(moved)
            .unwrap_or_else(|| path.to_owned())
    }

    /// Judges a file by each path that reaches it, which is given with that path without links.
    pub(crate) fn judge(&self, paths: &BTreeMap<String, String>) -> Verdict {
        let all = || paths.keys().chain(paths.values());
        let matches = |patterns: &[Regex]| {
            all().any(|path| patterns.iter().any(|pattern| pattern.is_match(path)))
        };
        let is_system = || {
            paths
                .iter()
                .all(|(path, real)| is_system(path) || is_system(real))
        };
        if matches(&self.exclude) || !(self.include.is_empty() || matches(&self.include)) {
            Verdict::Filtered
        } else if self.include.is_empty() && !self.include_system && is_system() {
            Verdict::System
        } else {
            Verdict::Keep
        }
    }
}

fn is_named(side: &Side, name: &str) -> bool {
    // Code whose architecture is not known may be for any.
    let may_be = side.name() == target::UNKNOWN_AMD && name != Side::Host.name();
    name == side.name() || (name == "device" && side.is_device()) || may_be
}

fn is_system(path: &str) -> bool {
    static SYSTEM: LazyLock<Regex> = LazyLock::new(|| {
        let places = [
            r"^/usr/(local/)?(include|lib|lib64)/",
            r"^/opt/rocm(-[0-9][^/]*)?/",
            r"^/(usr/local|opt)/cuda(-[0-9][^/]*)?/",
            r"/lib(64)?/clang/[0-9.]+/include/",
            r"/include/c\+\+/",
            r"/include/hip/(amd_detail/|nvidia_detail/|hip_[^/]*\.h$)",
            r"(^|/)(hiprtc_runtime|opencl-c[^/]*)\.h$",
            r"/targets/[^/]*-linux/include/",
        ];
        Regex::new(&places.join("|")).expect("the patterns are valid")
    });
    let is_under = |setting| {
        std::env::var_os(setting).is_some_and(|root| {
            !root.is_empty()
                && std::path::Path::new(path)
                    .starts_with(std::path::Path::new(&root).join("include"))
        })
    };
    SYSTEM.is_match(path)
        || ["ROCM_PATH", "HIP_PATH", "CUDA_PATH", "CUDA_HOME"]
            .into_iter()
            .any(is_under)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installed_headers_are_system_headers() {
        for path in [
            "/usr/include/stdio.h",
            "/opt/rocm-6.4.3/include/rocprim/block/block_scan.hpp",
            "/usr/local/cuda-12.9/include/cub/cub.cuh",
            "/home/me/llvm/lib/clang/23/include/__clang_hip_math.h",
            "/home/me/env/include/hip/amd_detail/amd_hip_atomic.h",
        ] {
            assert!(is_system(path), "{path}");
        }
        for path in [
            "/usr/src/app/a.hip",
            "/opt/rocm-projects/a.hip",
            "/home/me/rocPRIM/include/rocprim/a.hpp",
        ] {
            assert!(!is_system(path), "{path}");
        }
    }
}
