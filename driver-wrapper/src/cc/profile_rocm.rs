//! Takes LLVM's `profile_rocm`, which our runtime replaces, off a link line.
//!
//! That archive also defines `hipLaunchKernel` and its like. Ahead of HIP's library those pull in its
//! collector, whose symbols then collide with ours. The rest of it equals the plain profile archive,
//! which lies beside it and takes its place.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::slice;

use anyhow::Result;
use gpu_pgo_toolchain::cache::Cache;
use gpu_pgo_toolchain::response_file::{self, Quoting};
use memchr::memmem;

const NAME: &[u8] = b"clang_rt.profile_rocm";
const PLAIN_NAME: &[u8] = b"clang_rt.profile";
/// For an archive that was copied away from the plain one. The runtime links this anyway.
const NOTHING: &str = "-ldl";

/// The same number of arguments, each changed only if it names that archive.
pub fn replace(args: &[OsString]) -> Result<Vec<OsString>> {
    args.iter().map(|arg| in_argument(arg, true)).collect()
}

fn in_argument(arg: &OsStr, is_for_driver: bool) -> Result<OsString> {
    if is_for_driver && arg.as_bytes().starts_with(b"-Wl,") {
        let parts = arg.as_bytes().split(|&byte| byte == b',');
        let parts = parts.map(|part| in_argument(OsStr::from_bytes(part), false));
        return Ok(parts.collect::<Result<Vec<_>>>()?.join(OsStr::new(",")));
    }
    if !arg.as_bytes().starts_with(b"@") {
        return Ok(in_name(arg).unwrap_or_else(|| arg.to_owned()));
    }
    let (mut words, mut is_changed) = (Vec::new(), false);
    for word in response_file::expand(slice::from_ref(&arg.to_owned()), Quoting::Posix)? {
        // A response file that is missing stays a word, for the compiler to report.
        let new = match word.text.as_bytes().starts_with(b"@") {
            true => word.text.clone(),
            false => in_argument(&word.text, is_for_driver)?,
        };
        is_changed |= new != word.text;
        words.push(new);
    }
    if !is_changed {
        return Ok(arg.to_owned());
    }
    let copy = Cache::open()?.file_with("link.rsp", &response_file::join(&words))?;
    Ok([OsStr::new("@"), copy.as_os_str()].join(OsStr::new("")))
}

/// `None` unless the word is that archive's path, or its name as `-l` takes it.
fn in_name(word: &OsStr) -> Option<OsString> {
    let bytes = word.as_bytes();
    let start = memmem::rfind(bytes, NAME)?;
    let (before, after) = (&bytes[..start], &bytes[start + NAME.len()..]);
    let is_path = before.ends_with(b"lib") && after.ends_with(b".a");
    let is_library = [&b""[..], b"-l", b"--library="].contains(&before) && !after.contains(&b'.');
    if after.contains(&b'/') || !(is_path || is_library) {
        return None;
    }
    let plain = OsString::from_vec([before, PLAIN_NAME, after].concat());
    let is_alone = Path::new(word).is_file() && !Path::new(&plain).is_file();
    Some(if is_alone { NOTHING.into() } else { plain })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_archives_own_name_changes() {
        let replaced = |arg: &str| replace(&[arg.into()]).unwrap().remove(0);
        for arg in [
            "/lib/libclang_rt.profile_rocm.a",
            "-lclang_rt.profile_rocm-x86_64",
            "-l:libclang_rt.profile_rocm-x86_64.a",
            "-Wl,-z,defs,--library=clang_rt.profile_rocm,-lm",
        ] {
            assert_eq!(replaced(arg), *arg.replace("_rocm", ""));
        }
        for arg in [
            "-L/libclang_rt.profile_rocm/lib",
            "libclang_rt.profile_rocm/libother.a",
            "clang_rt.profile_rocm.cpp",
            "-DARCHIVE=clang_rt.profile_rocm",
            "@missing",
        ] {
            assert_eq!(replaced(arg), arg);
        }
    }
}
