//! The table in `docs/compilers.md`. A run replaces the lines of the rows that it has tested.

use super::rows::{ROWS, Row};
use crate::choice::Compiler;
use anyhow::{Context, Result};

const HEAD: &str = "\
| ROCm | You get | Tested with | Under HIP | On emulated | Also passed | Failed |
| --- | --- | --- | --- | --- | --- | --- |
";

#[derive(Default)]
pub struct Findings {
    pub gpus: Vec<&'static str>,
    pub features: Vec<String>,
    pub also_passed: Vec<String>,
    pub failed: Vec<String>,
}

fn describe(compiler: Compiler) -> String {
    match compiler {
        Compiler::Upstream(version) => format!("clang {version}"),
        Compiler::Static => "a static clang 20".to_owned(),
        Compiler::Amd(amd) => format!("AMD's LLVM {} in a stand-in", amd.major),
    }
}

/// `page`, with `findings` as the line of `row`.
pub fn with_row(page: &str, row: &Row, findings: &Findings) -> Result<String> {
    let (before, rest) = (page.split_once(HEAD)).context("the page lacks the table's head")?;
    let old = Vec::from_iter(
        rest.split_inclusive('\n')
            .take_while(|line| line.starts_with('|')),
    );
    let after = &rest[old.concat().len()..];
    let new = [
        row.stands_for.to_owned(),
        findings.features.join(", "),
        describe(row.compiler),
        row.rocm.name().to_owned(),
        findings.gpus.join(", "),
        findings.also_passed.join(", "),
        findings.failed.join("; "),
    ];
    let new = format!("| {} |\n", new.join(" | "));
    let line_of = |other: &Row| {
        let cell = format!("| {} |", describe(other.compiler));
        let mut lines = [&*new].into_iter().chain(old.iter().copied());
        lines.find(|line| line.contains(&cell))
    };
    let lines = String::from_iter(ROWS.iter().filter_map(line_of));
    Ok([before, HEAD, &lines, after].concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folders::workspace;

    #[test]
    fn a_run_replaces_its_own_rows_and_nothing_else() {
        let found = |gpu| Findings {
            gpus: vec![gpu],
            features: vec!["a".into(), "b".into()],
            failed: vec!["c".into()],
            ..Findings::default()
        };
        let mut page = format!("Before.\n\n{HEAD}\nAfter.\n\n| clang 18 |\n");
        for (row, gpu) in [(3, "first"), (0, "second"), (2, "third"), (3, "fourth")] {
            page = with_row(&page, &ROWS[row], &found(gpu)).unwrap();
        }
        let lines = "\
            | 6.2, 6.3 | a, b | clang 18 | 6.3 | second |  | c |\n\
            | 7.0, 7.1 | a, b | clang 20 | 7.2 | third |  | c |\n\
            | 7.0, 7.1 | a, b | a static clang 20 | 7.2 | fourth |  | c |\n";
        assert_eq!(
            page,
            format!("Before.\n\n{HEAD}{lines}\nAfter.\n\n| clang 18 |\n")
        );
    }

    #[test]
    fn the_page_has_a_line_for_every_compiler() {
        let page = std::fs::read_to_string(workspace().join("docs/compilers.md")).unwrap();
        for compiler in Compiler::all().map(describe) {
            assert!(page.contains(&format!("| {compiler} |")), "{compiler}");
        }
    }
}
