//! `LLVM_PROFILE_FILE` patterns. The host's runtime expands them where there is one; this serves
//! before it has started, and in modules whose device code alone is instrumented.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub const DEFAULT: &[u8] = b"default.profraw";

/// Stands for the signature of the host's counters in `%m`, where there are none.
const NO_SIGNATURE: u64 = 0;

/// What the specifiers stand for.
pub struct Facts<'a> {
    /// `%p`: the process that set the pattern.
    pub pattern_process: u32,
    /// This process, which picks one of the files of `%Nm`.
    pub process: u32,
    pub host_name: &'a [u8],
    pub temporary_directory: Option<Vec<u8>>,
    pub build_id: Option<&'a [u8]>,
}

#[derive(Debug, PartialEq)]
pub struct Expanded {
    pub path: PathBuf,
    /// Whether it has `%m`, and so keeps the counts of earlier runs.
    pub is_pool: bool,
}

/// A pattern that cannot be expanded gives the default name, as on the host.
pub fn expand(pattern: &[u8], facts: &Facts) -> Expanded {
    let (name, is_pool) = try_expand(pattern, facts)
        .filter(|(name, _)| !name.is_empty())
        .unwrap_or((DEFAULT.to_vec(), false));
    Expanded {
        path: OsString::from_vec(name).into(),
        is_pool,
    }
}

fn try_expand(mut pattern: &[u8], facts: &Facts) -> Option<(Vec<u8>, bool)> {
    let (mut name, mut is_pool) = (Vec::new(), false);
    while let Some(&byte) = pattern.split_off_first() {
        if byte != b'%' {
            name.push(byte);
            continue;
        }
        if let Some((size, rest)) = pool_size(pattern) {
            if std::mem::replace(&mut is_pool, true) {
                return None;
            }
            name.extend(format!("{NO_SIGNATURE}_{}", facts.process % size).bytes());
            pattern = rest;
            continue;
        }
        match pattern.split_off_first() {
            Some(b'p') => name.extend(facts.pattern_process.to_string().bytes()),
            Some(b'h') => name.extend(facts.host_name),
            Some(b't') => name.extend(facts.temporary_directory.as_ref()?),
            Some(b'b') => {
                let hex = facts.build_id?.iter().map(|byte| format!("{byte:02x}"));
                name.extend(hex.collect::<String>().bytes());
            }
            // `%c` stands for nothing, and the host drops what it does not know.
            _ => {}
        }
    }
    Some((name, is_pool))
}

/// Reads the `m` or `Nm` after a percent sign.
fn pool_size(pattern: &[u8]) -> Option<(u32, &[u8])> {
    let digits = pattern
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let rest = pattern[digits..].strip_prefix(b"m")?;
    let add_digit =
        |size: u32, digit: &u8| size.wrapping_mul(10).wrapping_add((digit - b'0').into());
    Some((pattern[..digits].iter().fold(0, add_digit).max(1), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(pattern: &str) -> (String, bool) {
        let facts = Facts {
            pattern_process: 40,
            process: 43,
            host_name: b"node",
            temporary_directory: None,
            build_id: Some(&[0x0a, 0xff]),
        };
        let Expanded { path, is_pool } = expand(pattern.as_bytes(), &facts);
        (path.display().to_string(), is_pool)
    }

    #[test]
    fn expands_each_specifier() {
        assert_eq!(
            expanded("a b/%h-%p-%b%c.x"),
            ("a b/node-40-0aff.x".into(), false)
        );
        assert_eq!(expanded("%m.x"), ("0_0.x".into(), true));
        assert_eq!(expanded("%16m.x"), ("0_11.x".into(), true));
        assert_eq!(expanded("%0m%q%"), ("0_0".into(), true));
    }

    #[test]
    fn falls_back_to_the_default_name() {
        for pattern in ["", "%c", "%t/x", "%m%2m"] {
            assert_eq!(
                expanded(pattern),
                ("default.profraw".into(), false),
                "{pattern}"
            );
        }
    }
}
