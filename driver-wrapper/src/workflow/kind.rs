//! Kinds of counter, which the version word of a profile tells apart.

use gpu_pgo_profraw::Version;

/// Whether both can go into one indexed profile. Context-sensitive counters join IR-level ones.
pub fn can_mix(left: Version, right: Version) -> bool {
    const CONTEXT_SENSITIVE: u64 = 1 << 57;
    (left.word() ^ right.word()) & !CONTEXT_SENSITIVE == 0
}

pub fn describe(version: Version) -> String {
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
    format!("{flag} {counters} of {}", llvm_releases(version.number()))
}

pub fn llvm_releases(raw_version: u32) -> &'static str {
    match raw_version {
        ..=9 => "LLVM 18",
        10 => "LLVM 19 to 22",
        11.. => "LLVM 23 or later",
    }
}
