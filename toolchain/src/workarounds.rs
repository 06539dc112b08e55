//! LLVM's options that keep its AMD back end from faults that counting would bring out.
//! `docs/counters.md` lists those.

/// Seen in LLVM 23: in a function of more than 128 KiB, the two registers that are set aside for long
/// branches may be those of the return address. With this, free ones are looked for instead.
const NO_LONG_BRANCH_REGISTERS: &str = "-amdgpu-long-branch-factor=0";
/// Seen in LLVM 22 and 23: a vote or a read of another lane is dropped where LLVM takes its operand
/// for uniform, rightly or not. This turns that pass off.
const KEEP_VOTES: &str = "-amdgpu-enable-uniform-intrinsic-combine=0";
/// Seen in LLVM 19: a vector register that holds spilled scalars is used for another value too, and
/// the scalars are lost. This gives spills registers of their own.
const OWN_SPILL_REGISTERS: &str = "-amdgpu-prealloc-sgpr-spill-vgprs";
/// Seen in LLVM 19, 21 and 22: a comparison from inside a loop is reused after it, though it has no answer for
/// the lanes that left early. A uniform branch then goes the wrong way. This forbids all such reuse.
const COMPARE_AGAIN: &str = "-disable-machine-cse";
/// Never passed on. A back end that knows it, as those of LLVM 20 and later do, has no need of
/// `OWN_SPILL_REGISTERS`.
const SPILL_ALLOCATOR: &str = "-wwm-regalloc=greedy";

pub(crate) const TRIED: [&str; 5] = [
    NO_LONG_BRANCH_REGISTERS,
    KEEP_VOTES,
    OWN_SPILL_REGISTERS,
    COMPARE_AGAIN,
    SPILL_ALLOCATOR,
];

/// `taken` are those of `TRIED` that the compiler accepts.
pub(crate) fn needed(
    mut taken: Vec<&'static str>,
    counts_through_calls: bool,
) -> Vec<&'static str> {
    if taken.contains(&SPILL_ALLOCATOR) {
        taken.retain(|&option| ![SPILL_ALLOCATOR, OWN_SPILL_REGISTERS].contains(&option));
    }
    // No such compiler has shown the fault.
    taken.retain(|&option| !(counts_through_calls && option == COMPARE_AGAIN));
    taken
}

/// Whether an option of LLVM's is one that only the back ends of LLVM 19 and older are given.
pub fn marks_old_back_end(option: &str) -> bool {
    option.trim_start_matches('-') == OWN_SPILL_REGISTERS.trim_start_matches('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spills_get_their_own_registers_only_without_an_allocator() {
        assert_eq!(
            needed(TRIED.into(), true),
            [NO_LONG_BRANCH_REGISTERS, KEEP_VOTES]
        );
        assert_eq!(
            needed(TRIED.into(), false),
            [NO_LONG_BRANCH_REGISTERS, KEEP_VOTES, COMPARE_AGAIN]
        );
        assert_eq!(
            needed(vec![OWN_SPILL_REGISTERS], false),
            [OWN_SPILL_REGISTERS]
        );
    }
}
