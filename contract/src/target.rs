//! Which processors run the code that was built for an AMD target.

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
    fn no_processor_has_two_generic_targets() {
        for (target, members) in GENERIC_TARGETS {
            for processor in members.split(' ') {
                assert_eq!(generic_target_of(processor), Some(*target));
            }
        }
    }
}
