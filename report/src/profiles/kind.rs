//! Kinds of counter, which the version word of a profile tells apart.

use gpu_pgo_profraw::Version;

/// As in `-fprofile-generate counters of LLVM 18`.
pub fn describe_kind(version: Version) -> String {
    let counters = if version.has_byte_counters() {
        "hit marks"
    } else {
        "counters"
    };
    let flag = if version.is_ir_level() {
        "-fprofile-generate"
    } else {
        "-fprofile-instr-generate"
    };
    format!("{flag} {counters} of {}", version.llvm_releases())
}
