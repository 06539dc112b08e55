//! Asks git which lines a branch has added or changed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use gpu_pgo_toolchain::process;

pub struct Changes {
    /// The commit that the files were compared with.
    pub base: String,
    /// The new lines, by the file's path from the folder that was asked about.
    pub files: BTreeMap<String, Vec<Range<u32>>>,
}

/// Unlike `git diff`, `diff-index` ignores the user's prefixes, colours, algorithm and drivers.
/// The options override what it still takes from settings and attributes.
const DIFF: [&str; 11] = [
    "diff-index",
    "--patch",
    "--unified=0",
    "--find-renames",
    "-l0",
    "--indent-heuristic",
    "--text",
    "--relative",
    "--diff-filter=d",
    "--ignore-submodules",
    "--no-prefix",
];

/// What a pull request against `revision` would show if all in `folder` were committed, but for
/// what lies in CMake's build folders and the `generated` ones, which are named from `folder`.
pub fn changes(folder: &Path, revision: &str, generated: &[PathBuf]) -> Result<Changes> {
    let git = |arguments: &[&str]| -> Result<Vec<u8>> {
        let mut git = Command::new("git");
        git.arg("-C").arg(folder).args(arguments);
        Ok(process::capture(git.env_remove("GIT_DIFF_OPTS"))?.stdout)
    };
    let word = |arguments: &[&str]| git(arguments).map(|said| text(said.trim_ascii()));
    let is_shallow = word(&["rev-parse", "--is-shallow-repository"]).with_context(|| {
        format!(
            "git cannot read {} as a checkout; --root names another",
            folder.display()
        )
    })?;
    let fix = match is_shallow.as_str() {
        "true" => {
            "this clone is shallow, so fetch the branch and its history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)"
        }
        _ => {
            "name the branch that this one will be merged into, such as origin/main, and fetch it first"
        }
    };
    let commit = format!("{revision}^{{commit}}");
    let commit = word(&["rev-parse", "--verify", "--end-of-options", &commit])
        .map_err(|_| anyhow!("{} has no such commit; {fix}", folder.display()))?;
    let base = word(&["merge-base", &commit, "HEAD"])
        .map_err(|_| anyhow!("it has no ancestor in common with HEAD; {fix}"))?;

    let mut files = new_lines(&git(&[&DIFF[..], &[&base, "--"]].concat())?)?;
    let untracked = git(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let untracked = text(&untracked);
    let untracked = || untracked.split_terminator('\0');
    let builds = untracked().filter_map(|path| path.strip_suffix("/CMakeCache.txt"));
    let generated = Vec::from_iter(
        builds
            .map(Path::new)
            .chain(generated.iter().map(PathBuf::as_path)),
    );
    for path in untracked() {
        if !generated
            .iter()
            .any(|folder| Path::new(path).starts_with(folder))
        {
            files.entry(path.to_owned()).or_default().push(1..u32::MAX);
        }
    }
    Ok(Changes { base, files })
}

/// As the report spells paths, with U+FFFD for what is not UTF-8.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Reads a patch that has no lines of context.
fn new_lines(patch: &[u8]) -> Result<BTreeMap<String, Vec<Range<u32>>>> {
    let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let (mut path, mut is_in_header) = (String::new(), false);
    for line in patch.split(|&byte| byte == b'\n') {
        if line.starts_with(b"diff ") {
            is_in_header = true;
        } else if is_in_header && let Some(name) = line.strip_prefix(b"+++ ") {
            // Further down, this would be a new line that starts with `++ `.
            is_in_header = false;
            path = text(&unquoted(name.strip_suffix(b"\t").unwrap_or(name)));
        } else if line.starts_with(b"@@ ") {
            let line = text(line);
            let lines = hunk(&line).with_context(|| format!("cannot understand git's `{line}`"))?;
            if !lines.is_empty() {
                files.entry(path.clone()).or_default().push(lines);
            }
        }
    }
    Ok(files)
}

/// The new side of `@@ -3,2 +4,5 @@`.
fn hunk(header: &str) -> Option<Range<u32>> {
    let new = header.split(' ').nth(2)?.strip_prefix('+')?;
    let (first, count) = new.split_once(',').unwrap_or((new, "1"));
    let first: u32 = first.parse().ok()?;
    Some(first..first.checked_add(count.parse().ok()?)?)
}

/// git writes a name with unusual bytes as a string of C.
fn unquoted(name: &[u8]) -> Vec<u8> {
    let [b'"', quoted @ .., b'"'] = name else {
        return name.to_vec();
    };
    let (mut bytes, mut rest) = (Vec::new(), quoted);
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return bytes,
            [b'\\', high @ b'0'..=b'3', middle, low, rest @ ..] => {
                (((high & 7) << 6) | ((middle & 7) << 3) | (low & 7), rest)
            }
            [b'\\', letter, rest @ ..] => {
                let control = (b'\x07'..).zip(b"abtnvfr").find(|(_, own)| *own == letter);
                (control.map_or(*letter, |(byte, _)| byte), rest)
            }
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_text_is_not_taken_for_the_patchs_own() {
        let patch = b"diff --git a b.c a b.c\n--- a b.c\t\n+++ a b.c\t\n@@ -1 +1,2 @@ f(+9)\n--- x\n+++ x\n\
            +@@ -1 +7 @@\n@@ -5,2 +5,0 @@\n-a\n-b\n@@ -9,0 +9 @@\n+diff \n\\ No newline at end of file\n";
        let files = Vec::from_iter(new_lines(patch).unwrap());
        assert_eq!(files, [("a b.c".to_owned(), vec![1..3, 9..10])]);
    }

    #[test]
    fn a_quoted_name_gets_its_bytes_back() {
        assert_eq!(
            unquoted(br#""caf\303\251\t\n\"\\1.c""#),
            "café\t\n\"\\1.c".as_bytes()
        );
    }
}
