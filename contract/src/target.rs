//! The names of GPUs, and which of them run the code that was built for a target.
//!
//! A processor is `gfx90a` or `sm_90`. A target is a processor, perhaps with features as in
//! `gfx90a:xnack-`, or a generic target such as `gfx9-4-generic`.

use crate::vendor::Vendor;

/// Stands for the processor of AMD code that does not say which it is for.
pub const UNKNOWN_AMD: &str = "amdgpu";
/// AMD's portable target, which becomes machine code only as the program runs.
pub const SPIRV: &str = "amdgcnspirv";

/// Each generic target with its processors, as in "AMDGPU Generic Processors" of LLVM's AMDGPUUsage.
/// A name's digits do not tell: gfx90a is outside `gfx9-generic`, and gfx950 inside `gfx9-4-generic`.
const GENERIC_TARGETS: &[(&str, &str)] = &[
    ("gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
    ("gfx9-4-generic", "gfx940 gfx941 gfx942 gfx950"),
    ("gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"),
    (
        "gfx10-3-generic",
        "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
    ),
    (
        "gfx11-generic",
        "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154",
    ),
    ("gfx11-7-generic", "gfx1170 gfx1171 gfx1172"),
    ("gfx12-generic", "gfx1200 gfx1201"),
    ("gfx12-5-generic", "gfx1250 gfx1251"),
    ("gfx13-generic", "gfx1310"),
];

/// `gfx90a` of `gfx90a:xnack-`.
pub fn processor(target: &str) -> &str {
    target.split_once(':').map_or(target, |(name, _)| name)
}

/// `gfx90a:xnack-` of `amdgcn-amd-amdhsa--gfx90a:xnack-`, which is how a code object names its target.
/// `None` also if it has a character that no target has.
pub fn of_amd_id(id: &str) -> Option<&str> {
    let target = &id[id.find(Vendor::Amd.processor_prefix())?..];
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ":+-".contains(letter);
    target.chars().all(is_plain).then_some(target)
}

pub fn is_generic(processor: &str) -> bool {
    processor.ends_with("-generic")
}

/// Whether a word has the form of a processor's or a generic target's name. It needs no list, so a
/// GPU that is yet to come has one too.
pub fn is_gpu(word: &str) -> bool {
    let is_model = |(_, model): (Vendor, &str)| {
        let model = model.trim_end_matches("-strict");
        model.starts_with(|letter: char| letter.is_ascii_digit())
            && (is_generic(model) || model.chars().all(|letter| letter.is_ascii_hexdigit()))
    };
    word == UNKNOWN_AMD || Vendor::split_processor(word).is_some_and(is_model)
}

/// 90 of `sm_90` and of `sm_90a`.
pub fn cuda_capability(processor: &str) -> Option<u32> {
    let model = processor.strip_prefix(Vendor::Nvidia.processor_prefix())?;
    let digits = model.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    digits.parse().ok()
}

/// `sm_90` of 90, which is compute capability 9.0.
pub fn cuda_processor(capability: u32) -> String {
    format!("{}{capability}", Vendor::Nvidia.processor_prefix())
}

/// `gfx90a` of 90010, which is the `gfx_target_version` that Linux's driver lists.
pub fn amd_processor(target_version: u32) -> String {
    let (major, minor, step) = (
        target_version / 10_000,
        target_version / 100 % 100,
        target_version % 100,
    );
    format!("{}{major}{minor:x}{step:x}", Vendor::Amd.processor_prefix())
}

/// The generic target whose code `processor` runs, if there is one.
pub fn generic_target_of(processor: &str) -> Option<&'static str> {
    let mut rows = GENERIC_TARGETS.iter();
    let (target, _) = rows.find(|(_, members)| members.split(' ').any(|name| name == processor))?;
    Some(target)
}

/// Whether code built for `target` runs on `processor`. Both are bare names, with no `:xnack+`.
pub fn runs_on(target: &str, processor: &str) -> bool {
    target == processor || generic_target_of(processor) == Some(target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_runs_on_its_own_processor_or_on_the_members_of_its_generic_target() {
        for (target, processor, runs) in [
            ("gfx942", "gfx942", true),
            ("gfx942", "gfx950", false),
            ("gfx942", "gfx9-4-generic", false),
            ("gfx9-4-generic", "gfx942", true),
            ("gfx9-4-generic", "gfx950", true),
            ("gfx9-4-generic", "gfx90a", false),
            ("gfx9-generic", "gfx90c", true),
            ("gfx9-generic", "gfx908", false),
            ("gfx9-generic", "gfx90a", false),
            ("gfx9-generic", "gfx942", false),
            ("gfx11-generic", "gfx1100", true),
            ("gfx11-generic", "gfx1170", false),
            ("gfx11-generic", "gfx110", false),
            ("gfx12-generic", "gfx1250", false),
        ] {
            assert_eq!(runs_on(target, processor), runs, "{target} on {processor}");
        }
    }

    #[test]
    fn a_gpu_is_known_by_the_form_of_its_name() {
        for name in [
            "gfx90a",
            "gfx1250-strict",
            "gfx10-3-generic",
            "sm_90a",
            "sm_120f",
            "amdgpu",
        ] {
            assert!(is_gpu(name), "{name}");
        }
        for name in [
            "",
            "gfx",
            "gfxtest",
            "gfx90a-test",
            "gfx90a:xnack-",
            "sm_all",
            "host",
        ] {
            assert!(!is_gpu(name), "{name}");
        }
    }

    #[test]
    fn an_amd_id_ends_with_its_target() {
        for (id, target) in [
            ("amdgcn-amd-amdhsa--gfx9-4-generic", Some("gfx9-4-generic")),
            ("amdgcn-amd-amdhsa--gfx90a/../x", None),
            ("amdgcn-amd-amdhsa--", None),
        ] {
            assert_eq!(of_amd_id(id), target);
        }
    }

    #[test]
    fn names_and_numbers_correspond() {
        assert_eq!(
            [90010, 90402, 110000].map(amd_processor),
            ["gfx90a", "gfx942", "gfx1100"]
        );
        assert_eq!(cuda_capability(&cuda_processor(120)), Some(120));
        assert_eq!(
            ["sm_90a", "sm_", "gfx900"].map(cuda_capability),
            [Some(90), None, None]
        );
    }

    #[test]
    fn no_processor_has_two_generic_targets() {
        for (target, members) in GENERIC_TARGETS {
            for processor in members.split(' ') {
                assert_eq!(generic_target_of(processor), Some(*target));
            }
        }
    }
}
