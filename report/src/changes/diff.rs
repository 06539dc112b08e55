//! The coverage of the lines that a pull request adds or changes.

use std::collections::{BTreeMap, HashMap};
use std::ops::{Add, Range};
use std::path::Path;
use std::sync::LazyLock;

use gpu_pgo_toolchain::overwrite::is_source;
use regex_lite::Regex;

use super::git::Changes;
use super::root::Root;
use crate::measure::{Filter, Verdict};
use crate::model::coverage::FileCoverage;
use crate::model::source::Source;
use crate::model::{Ratio, Report};

pub struct Diff {
    /// As the user named it.
    pub(crate) revision: String,
    /// The commit at which the branch left it.
    pub(crate) base: String,
    /// The changed lines of code and their counts, by the report's path of the file.
    pub(crate) files: BTreeMap<String, BTreeMap<u32, u64>>,
    pub(crate) unmapped: Vec<Unmapped>,
}

/// Changed source of which the report knows nothing.
pub(crate) struct Unmapped {
    pub path: String,
    /// Functions in a file that is mapped otherwise, such as a template that nothing instantiates.
    /// Without it, no binary maps the file.
    pub lines: Option<Range<u32>>,
    pub fails_gate: bool,
}

impl Diff {
    pub(super) fn new(
        revision: &str,
        changes: Changes,
        report: &Report,
        root: &Root,
        filter: &Filter,
    ) -> Self {
        let mapped: HashMap<_, _> = (report.total.files.iter())
            .map(|(path, file)| (root.relative(path), (path, file)))
            .collect();
        let (mut files, mut unmapped) = (BTreeMap::new(), Vec::new());
        for (name, hunks) in &changes.files {
            let whole_path = format!("{}{name}", root.prefix);
            let Some(&(path, file)) = mapped.get(name.as_str()) else {
                unmapped.extend(unmapped_file(whole_path, report, filter));
                continue;
            };
            let changed = hunks.iter().flat_map(|hunk| file.lines.range(hunk.clone()));
            let changed = BTreeMap::from_iter(changed.map(|(&line, &count)| (line, count)));
            if !changed.is_empty() {
                files.insert(path.clone(), changed);
            }
            if let Ok(source) = report.sources.read(&whole_path) {
                let stretches = unmapped_functions(file, &source, hunks).into_iter();
                unmapped.extend(stretches.map(|lines| Unmapped {
                    path: path.clone(),
                    lines: Some(lines),
                    fails_gate: false,
                }));
            }
        }
        Self {
            revision: revision.to_owned(),
            base: changes.base,
            files,
            unmapped,
        }
    }

    /// Of the changed lines of code.
    pub fn ratio(&self) -> Ratio {
        let ratios = self.files.values().map(ratio_of);
        ratios.fold(Ratio::default(), Add::add)
    }

    /// The changed files that define functions, and that no binary maps.
    pub fn unmeasured_files(&self) -> impl Iterator<Item = &str> {
        let failing = self.unmapped.iter().filter(|code| code.fails_gate);
        failing.map(|code| code.path.as_str())
    }

    /// Each stretch of changed lines that never ran, with its file's path.
    pub(crate) fn uncovered(&self, report: &Report) -> Vec<(&str, Range<u32>)> {
        let mut stretches: Vec<(&str, Range<u32>)> = Vec::new();
        for (path, changed) in &self.files {
            let all = &report.total.files[path].lines;
            for (&line, _) in changed.iter().filter(|(_, count)| **count == 0) {
                match stretches.last_mut() {
                    Some((last_path, last))
                        if last_path == path && all.range(last.end..line).next().is_none() =>
                    {
                        last.end = line + 1
                    }
                    _ => stretches.push((path, line..line + 1)),
                }
            }
        }
        stretches
    }
}

pub(crate) fn ratio_of(lines: &BTreeMap<u32, u64>) -> Ratio {
    Ratio::of(lines.values().map(|&count| count > 0))
}

/// `None` for a file that is no source, or that the filters leave out.
fn unmapped_file(path: String, report: &Report, filter: &Filter) -> Option<Unmapped> {
    let file = Path::new(&path);
    if !is_source(file)
        || file.is_symlink()
        || filter.judge(&[(path.clone(), path.clone())].into()) != Verdict::Keep
    {
        return None;
    }
    let code = report
        .sources
        .read(&path)
        .ok()
        .map(|source| code_of(&source.lines));
    // `--side` hides the other side's mappings, so the text has to tell whose file this is.
    let is_on_a_kept_side = |code: &str| {
        let is_for_gpu = ["__global__", "__device__", "__kernel"]
            .iter()
            .any(|word| code.contains(word));
        filter.side.is_empty()
            || report
                .sides
                .keys()
                .any(|side| side.is_device() == is_for_gpu)
    };
    Some(Unmapped {
        fails_gate: code.is_none_or(|code| defines_function(&code) && is_on_a_kept_side(&code)),
        lines: None,
        path,
    })
}

/// The changed stretches that lie outside every mapped function, and yet define one.
fn unmapped_functions(
    file: &FileCoverage,
    source: &Source,
    hunks: &[Range<u32>],
) -> Vec<Range<u32>> {
    let is_unknown = |line: &u32| {
        !file.lines.contains_key(line)
            && !file.excluded_lines.contains(line)
            && file.function_at(*line).is_none()
    };
    let end = source.lines.len() as u32 + 1;
    let changed = hunks
        .iter()
        .flat_map(|hunk| hunk.start.max(1)..hunk.end.min(end));
    let unknown = Vec::from_iter(changed.filter(is_unknown));
    (unknown.chunk_by(|line, next| line + 1 == *next))
        .map(|lines| lines[0]..lines[lines.len() - 1] + 1)
        .filter(|lines| {
            defines_function(&code_of(
                &source.lines[lines.start as usize - 1..lines.end as usize - 1],
            ))
        })
        .collect()
}

/// The text without its comments and strings.
fn code_of(lines: &[Vec<u8>]) -> String {
    static NO_CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"//.*|/\*(?s:.*?)\*/|"(\\.|[^"\\\n])*""#).expect("the pattern is valid")
    });
    let text = lines.join(&b'\n');
    NO_CODE
        .replace_all(&String::from_utf8_lossy(&text), " ")
        .into_owned()
}

/// Whether a brace follows a parenthesis within one statement. This errs towards yes.
fn defines_function(code: &str) -> bool {
    code.split([';', '}'])
        .any(|statement| (statement.split_once(')')).is_some_and(|(_, rest)| rest.contains('{')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_and_comments_define_no_function() {
        let defines = |text: &str| {
            defines_function(&code_of(&Vec::from_iter(
                text.lines().map(|line| line.into()),
            )))
        };
        assert!(defines(
            "template <class T>\nT twice(T v) // two\n{\n  return v + v; }"
        ));
        assert!(defines(
            "auto url = \"a://b\"; auto f = [](int) -> int { return 1; };"
        ));
        assert!(!defines(
            "// (c) us\nnamespace a {\nint f(int);\nstruct B { int c; };\n}"
        ));
        assert!(!defines("/* Use it so:\n if (a) { f(); } */ enum E { e };"));
    }
}
