//! What only a GPU profile can tell: where lanes spend their time, and where waves split.

use std::cmp::Reverse;

use super::coverage::{Branch, Coverage, FileCoverage, Lanes};
use super::source::Sources;

pub struct Place {
    pub path: String,
    pub line: u32,
    pub function: String,
    pub code: String,
}

pub struct HotLine {
    pub place: Place,
    pub count: u64,
}

pub struct DivergentBranch {
    pub place: Place,
    pub column: u32,
    /// The value of the condition on the arm that diverges.
    pub arm: bool,
    pub lanes: Lanes,
}

fn place(path: &str, file: &FileCoverage, line: u32, sources: &Sources) -> Place {
    Place {
        path: path.to_owned(),
        line,
        function: file
            .function_at(line)
            .map(|function| function.name.clone())
            .unwrap_or_default(),
        code: sources.line(path, line).trim().to_owned(),
    }
}

/// A run of lines with one count is listed once, so that one loop body cannot fill the list.
pub fn hottest_lines(coverage: &Coverage, sources: &Sources, limit: usize) -> Vec<HotLine> {
    let mut runs = Vec::new();
    for (path, file) in &coverage.files {
        let lines: Vec<_> = file
            .lines
            .iter()
            .map(|(&line, &count)| (line, count))
            .collect();
        for run in lines.chunk_by(|left, right| left.1 == right.1 && !file.starts_function(right.0))
        {
            runs.push((run[0].1, path, file, run[0].0..=run[run.len() - 1].0));
        }
    }
    runs.sort_by_key(|&(count, ..)| Reverse(count));
    runs.into_iter()
        .take_while(|&(count, ..)| count > 0)
        .filter_map(|(count, path, file, lines)| {
            // A statement stands for its run better than a signature or a brace does.
            let has_words = |line: &u32| {
                let code = sources.line(path, *line);
                code.is_empty() || code.replace("else", "").contains(char::is_alphanumeric)
            };
            let lines = file
                .lines
                .range(lines)
                .map(|(&line, _)| line)
                .filter(has_words);
            let line = lines
                .filter(|&line| file.function_at(line).is_some())
                .min_by_key(|&line| {
                    (
                        file.starts_function(line),
                        does_nothing(&sources.line(path, line)),
                    )
                })?;
            Some(HotLine {
                place: place(path, file, line, sources),
                count,
            })
        })
        .take(limit)
        .collect()
}

fn does_nothing(code: &str) -> bool {
    ["#", "static", "constexpr ", "using ", "typedef "]
        .iter()
        .any(|start| code.trim_start().starts_with(start))
}

/// The value of the condition on the arm where this branch splits waves most.
pub fn divergent_arm(branch: &Branch) -> Option<(bool, Lanes)> {
    let [if_true, if_false] = branch.divergence?.arms;
    [(false, if_false), (true, if_true)]
        .into_iter()
        .max_by_key(|(_, lanes)| lanes.in_partial_waves)
}

pub fn divergent_branches(
    coverage: &Coverage,
    sources: &Sources,
    limit: usize,
) -> Vec<DivergentBranch> {
    let mut found = Vec::new();
    for (path, file) in &coverage.files {
        for (site, branch) in &file.branches {
            found.extend(
                divergent_arm(branch).map(|(arm, lanes)| (lanes, arm, path, file, site.span.start)),
            );
        }
    }
    found.sort_by_key(|(lanes, ..)| Reverse(lanes.in_partial_waves));
    found
        .into_iter()
        .take(limit)
        .map(|(lanes, arm, path, file, (line, column))| DivergentBranch {
            place: place(path, file, line, sources),
            column,
            arm,
            lanes,
        })
        .collect()
}
