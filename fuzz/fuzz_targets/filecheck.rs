//! The built-in FileCheck on `OPTIONS \n CHECKS \n-- INPUT`, the form of fixtures/filecheck.
#![no_main]

use memchr::memmem::find;
use run_gpu_tests::filecheck::{Options, check};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

libfuzzer_sys::fuzz_target!(|case: &[u8]| {
    let (head, input) = case.split_at(find(case, b"\n--").unwrap_or(case.len()));
    let (words, checks) = head.split_at(find(head, b"\n").unwrap_or(0));
    let words = words
        .split(|&byte| byte == b' ')
        .filter(|word| !word.is_empty());
    if let Ok(options) = Options::parse(words.map(|word| OsStr::from_bytes(word).into()))
        && let Ok(Some(mismatch)) = check(checks, input, &options)
    {
        assert!(mismatch.input_line <= input.len() + 1);
    }
});
