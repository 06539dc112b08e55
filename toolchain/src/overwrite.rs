//! Keeps an output option off the user's programs, profiles and sources. An option whose value was
//! forgotten takes the next word, as in `--json test1 test2`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

const SOURCE_EXTENSIONS: [&str; 18] = [
    "c", "c++", "cc", "cl", "cpp", "cu", "cuh", "cxx", "h", "h++", "hh", "hip", "hpp", "hxx",
    "inc", "inl", "ipp", "tpp",
];
/// Text has no zero byte, while ELF files, bundles and profiles have one among their first bytes.
const BYTES_EXAMINED: u64 = 4096;
const INDEXED_PROFILE_MAGIC: &[u8] = b"\xfflprofi\x81";

/// What is about to be written.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Text,
    IndexedProfile,
}

/// Whether it is named as a source file or header of C, C++, HIP, CUDA or OpenCL.
pub fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    (SOURCE_EXTENSIONS.iter()).any(|known| extension.eq_ignore_ascii_case(known))
}

/// An error if `path` is, or links to, a file that cannot be an earlier `output`.
pub fn check(path: &Path, output: Output) -> Result<()> {
    // Reading a pipe or a device would take data from it.
    let Some(file) = path.canonicalize().ok().filter(|file| file.is_file()) else {
        return Ok(());
    };
    let mut start = Vec::new();
    // A file that cannot be read is no input, and its name may still tell what it is.
    let _ = File::open(&file).and_then(|file| file.take(BYTES_EXAMINED).read_to_end(&mut start));
    let kind = if is_source(&file) {
        "a source file"
    } else if file.extension().is_some_and(|ending| ending == "profraw") {
        "a raw profile"
    } else if start.starts_with(INDEXED_PROFILE_MAGIC) {
        match output {
            Output::IndexedProfile => return Ok(()),
            Output::Text => "a profile",
        }
    } else if start.starts_with(b"#!") {
        "a script"
    } else if start.contains(&0) || start.starts_with(b"!<thin>") {
        "a binary"
    } else {
        return Ok(());
    };
    refuse(path, kind)
}

/// The error for an output at `path`, which is `kind`, such as "a binary".
pub fn refuse(path: &Path, kind: &str) -> Result<()> {
    bail!(
        "will not write over {}, which is {kind}; give the option that writes there a file of its own",
        path.display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_earlier_output_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        let files: [(&str, &[u8], [bool; 2]); 9] = [
            ("app", b"\x7fELF\x02\x01\x01\0", [false, false]),
            ("bundle", b"__CLANG_OFFLOAD_BUNDLE__\x02\0", [false, false]),
            ("thin.a", b"!<thin>\n", [false, false]),
            ("test", b"#!/bin/sh\n", [false, false]),
            ("kernel.CU", b"", [false, false]),
            ("killed.profraw", b"", [false, false]),
            ("merged", b"\xfflprofi\x81\x0d\0", [false, true]),
            ("report.json", b"{}\n", [true, true]),
            ("empty", b"", [true, true]),
        ];
        for (name, contents, expected) in files {
            let file = folder.path().join(name);
            assert!(check(&file, Output::Text).is_ok(), "{name} is not there");
            std::fs::write(&file, contents).unwrap();
            crate::files::replace_link(&file, &link).unwrap();
            for path in [&file, &link] {
                let outputs = [Output::Text, Output::IndexedProfile];
                let allowed = outputs.map(|output| check(path, output).is_ok());
                assert_eq!(allowed, expected, "{name}");
            }
        }
    }
}
