//! `LLVM_PROFILE_FILE`: every pattern gives a name, and one without `%` gives itself.
#![no_main]

use gpu_pgo_runtime::pattern::{Facts, expand};

libfuzzer_sys::fuzz_target!(|pattern: &[u8]| {
    let facts = Facts {
        pattern_process: 7,
        process: 9,
        host_name: b"node",
        temporary_directory: pattern.len().is_multiple_of(2).then(|| b"/tmp".to_vec()),
        build_id: pattern.get(3..),
    };
    let name = expand(pattern, &facts).path.into_os_string();
    assert!(!name.is_empty());
    assert!(pattern.is_empty() || pattern.contains(&b'%') || name.as_encoded_bytes() == pattern);
});
