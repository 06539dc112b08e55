//! Response files in both quotings, the command lines in them, and `-###` listings.

#![no_main]

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use gpu_pgo::CommandLine;
use gpu_pgo_toolchain::job;
use gpu_pgo_toolchain::response_file::{Quoting, Word, split};

fn quoted(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.extend(b" \"");
        for &byte in word.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.push(b'"');
    }
    text.push(b'\n');
    text
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    job::parse(bytes);
    for quoting in [Quoting::Posix, Quoting::Windows] {
        let Ok(words) = split(bytes, quoting) else {
            continue;
        };
        let text = quoted(&words);
        assert_eq!(split(&text, Quoting::Posix).unwrap(), words);
        if let Some((_, args)) = words.split_first() {
            assert_eq!(job::parse(&text)[0].args, args);
        }
        let words = words.into_iter().enumerate();
        let words: Vec<Word> = words.map(|(origin, text)| Word { text, origin }).collect();
        CommandLine::read(&words, quoting == Quoting::Windows).has_profile_flag();
    }
});
