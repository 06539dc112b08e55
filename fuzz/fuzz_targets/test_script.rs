//! Any test file gives a script, or an error on one of its lines.
#![no_main]

use run_gpu_tests::script::{Script, Substitutions, Value};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let features = ["hip", "amdgpu", "clang-23"].map(String::from).into();
    let fixed = vec![
        ("t", Value::Words(vec![b"/a b/'\"$".to_vec()])),
        ("run", Value::Source(b"env 'x".to_vec())),
    ];
    let substitutions = Substitutions {
        fixed,
        ..Substitutions::default()
    };
    match Script::parse(source, &features, substitutions) {
        Ok(script) => assert!(script.unsupported.is_some() || !script.run_lines.is_empty()),
        Err(malformed) => assert!((1..=source.len() + 1).contains(&malformed.line)),
    }
});
