//! lcov's `LCOV_EXCL_…` markers, by which a source takes its own code out of the report.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use memchr::memmem;
use regex_lite::Regex;

use crate::model::source::Source;

#[derive(Default)]
pub struct Markers {
    /// Those on which nothing counts.
    pub lines: BTreeSet<u32>,
    /// Those on which only branches and decisions do not.
    branch_lines: BTreeSet<u32>,
}

impl Markers {
    /// Also returns what is wrong with them, by line. A section that never ends excludes nothing, so
    /// that a slip cannot raise the numbers.
    pub fn read(source: &Source) -> (Self, Vec<(u32, String)>) {
        static MARKER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\bLCOV_EXCL_(BR_)?(LINE|START|STOP)\b").expect("the pattern is valid")
        });
        const PREFIXES: [&str; 2] = ["LCOV_EXCL_", "LCOV_EXCL_BR_"];
        let (mut excluded, mut starts, mut faults) =
            ([BTreeSet::new(), BTreeSet::new()], [None; 2], Vec::new());
        let finder = memmem::Finder::new(PREFIXES[0]);
        for (line, text) in source
            .numbered()
            .filter(|(_, text)| finder.find(text).is_some())
        {
            for marker in MARKER.captures_iter(&String::from_utf8_lossy(text)) {
                let kind = usize::from(marker.get(1).is_some());
                let prefix = PREFIXES[kind];
                match (&marker[2], starts[kind]) {
                    ("LINE", _) => _ = excluded[kind].insert(line),
                    ("START", None) => starts[kind] = Some(line),
                    ("START", Some(start)) => {
                        faults.push((start, format!("{prefix}START has no {prefix}STOP before the next, on line {line}, and excludes nothing")));
                        starts[kind] = Some(line);
                    }
                    (_, None) => faults.push((line, format!("{prefix}STOP has no {prefix}START"))),
                    (_, Some(start)) => {
                        // As in lcov, the line that stops a section is no part of it.
                        excluded[kind].extend(start..line.max(start + 1));
                        starts[kind] = None;
                    }
                }
            }
        }
        for (prefix, start) in PREFIXES.into_iter().zip(starts) {
            faults.extend(start.map(|start| {
                (
                    start,
                    format!("{prefix}START has no {prefix}STOP, and excludes nothing"),
                )
            }));
        }
        let [lines, branch_lines] = excluded;
        (
            Self {
                lines,
                branch_lines,
            },
            faults,
        )
    }

    pub fn excludes_branches_on(&self, line: u32) -> bool {
        self.lines.contains(&line) || self.branch_lines.contains(&line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (Vec<u32>, Vec<u32>, Vec<u32>) {
        let (markers, faults) =
            Markers::read(&Source::new(text.replace('@', "LCOV_EXCL_").as_bytes()));
        let faults = faults.into_iter().map(|(line, _)| line);
        (
            Vec::from_iter(markers.lines),
            Vec::from_iter(markers.branch_lines),
            faults.collect(),
        )
    }

    #[test]
    fn sections_of_both_kinds_may_overlap() {
        let text = "\u{feff}//@LINE\r\n@START\r\n@BR_START\r\n@STOP\r\n@BR_STOP\r\n@BR_LINE @LINES\r\n@START x @STOP";
        assert_eq!(read(text), (vec![1, 2, 3, 7], vec![3, 4, 6], vec![]));
    }

    #[test]
    fn a_marker_without_its_partner_excludes_nothing() {
        let text = "@STOP\n@START\n\n@START\n@STOP\n@BR_START\n";
        assert_eq!(read(text), (vec![4], vec![], vec![1, 2, 6]));
    }
}
