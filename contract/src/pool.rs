//! The name of the host profiles that `gpu-pgo run` collects: `PROGRAM-%4m.profraw`.
//!
//! LLVM's `%m` stands for a signature of little more than the sizes of a module's profile, which two
//! small programs often share. So the runtime fills in `PROGRAM` as each module starts, before
//! LLVM's runtime reads the pattern there.

const PROGRAM_DIGITS: usize = 16;

/// With a `size` of 0, each process has files of its own.
pub fn pattern(size: u8) -> String {
    let unknown_program = "0".repeat(PROGRAM_DIGITS);
    match size {
        0 => format!("{unknown_program}-%m-%p-%h.profraw"),
        size => format!("{unknown_program}-%{size}m.profraw"),
    }
}

/// The same pattern for another program, if `name` is one of ours.
pub fn for_program(name: &str, program: u64) -> Option<String> {
    let (earlier, rest) = name.split_at_checked(PROGRAM_DIGITS)?;
    let is_ours = earlier.bytes().all(|byte| byte.is_ascii_hexdigit()) && rest.starts_with("-%");
    is_ours.then(|| format!("{program:016x}{rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_replaces_the_program_of_its_parent() {
        let parents = for_program(&pattern(4), 0xab).unwrap();
        assert_eq!(parents, "00000000000000ab-%4m.profraw");
        let childs = for_program(&parents, u64::MAX).unwrap();
        assert_eq!(childs, "ffffffffffffffff-%4m.profraw");
        assert!(for_program(&pattern(0), 1).is_some());
        for other in [
            "%4m.profraw",
            "0123456789abcdef.profraw",
            "my-own-long-name-%m",
        ] {
            assert_eq!(for_program(other, 1), None);
        }
    }
}
