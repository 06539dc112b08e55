//! A file in a merge pool: whatever decodes can be read, merged, and written again unchanged.
#![no_main]

use gpu_pgo_profraw::decode;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for (_, profile) in decode(file).flatten() {
        for function in profile.functions() {
            profile.counts(&function);
            profile.uniform_counts(&function);
            profile.bitmap(&function);
        }
        let again = profile.encode();
        assert_eq!(
            decode(&again).next(),
            Some(Ok((0..again.len(), profile.clone())))
        );
        profile.clone().merge(&profile).unwrap();
    }
});
