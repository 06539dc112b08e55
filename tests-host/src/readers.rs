//! Gives a report to the programs that CI jobs give it to, and compares what they make of it.

use crate::{Sandbox, Toolchain};
use serde_json::Value;
use std::collections::HashSet;

/// In the sandbox, where the reports are left.
const FOLDER: &str = "accepted";

/// The shell word for `GENHTML_1`, `GENHTML_2`, `PYCOBERTURA` or `DIFF_COVER`.
pub fn reader(variable: &str) -> String {
    let program = Toolchain::without_commands("--with readers").path(variable);
    quoted(program.to_str().expect("a path in UTF-8"))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).expect("no NUL").into_owned()
}

fn number(value: &Value) -> u64 {
    value
        .as_u64()
        .unwrap_or_else(|| panic!("{value} is no count"))
}

/// How much is covered, and of how much.
fn ratio(totals: &Value, metric: &str) -> (u64, u64) {
    (
        number(&totals[metric]["covered"]),
        number(&totals[metric]["total"]),
    )
}

/// From a line such as `  lines......: 50.0% (1 of 2 lines)`.
fn genhtml_ratio(output: &str, metric: &str) -> (u64, u64) {
    let line = output
        .lines()
        .rfind(|line| line.trim_start().starts_with(&format!("{metric}.")));
    let line = line.unwrap_or_else(|| panic!("no {metric} in:\n{output}"));
    let mut numbers = line.split(['(', ' ']).filter_map(|word| word.parse().ok());
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

impl Sandbox {
    /// Runs `gpu-pgo report ARGUMENTS`. genhtml 1 and 2, pycobertura and diff-cover must read its
    /// output without complaint, and to the totals of its JSON. Takes a few seconds.
    #[track_caller]
    pub fn assert_readers_accept(&self, arguments: &str) {
        let json = self.run(&format!(
            "rm -rf {FOLDER}; gpu-pgo report {arguments} --lcov {FOLDER}/lcov.info --cobertura {FOLDER}/cobertura.xml --json -"
        ));
        let report: Value = serde_json::from_str(&json.stdout).expect("JSON");
        self.check_genhtml(&report["totals"]);
        self.check_what_jenkins_needs();
        self.check_pycobertura(&report["totals"]);
        self.check_diff_cover(&report);
    }

    #[track_caller]
    fn check_genhtml(&self, totals: &Value) {
        for (genhtml, options, metrics) in [
            (
                "GENHTML_1",
                "--branch-coverage",
                &["functions", "branches"][..],
            ),
            ("GENHTML_2", "--branch-coverage", &["functions", "branches"]),
            ("GENHTML_2", "", &["functions"]),
        ] {
            let outcome = self.run(&format!(
                "{} {options} -o {FOLDER}/html {FOLDER}/lcov.info",
                reader(genhtml)
            ));
            // lcov 2 remarks on any file without end lines, which lcov 1 cannot read.
            let mut complaints = outcome
                .stderr
                .lines()
                .filter(|line| !line.starts_with('\t'));
            assert!(
                complaints.all(|line| line.contains("attempting to derive function end lines")),
                "{genhtml} {options}: {}",
                outcome.stderr
            );
            for metric in metrics {
                assert_eq!(
                    genhtml_ratio(&outcome.stdout, metric),
                    ratio(totals, metric),
                    "{genhtml}: {metric}"
                );
            }
            // A line is given as missed where its missed branches have no other place.
            let (lines, ours) = (
                genhtml_ratio(&outcome.stdout, "lines"),
                ratio(totals, "lines"),
            );
            assert!(
                lines.0 <= ours.0 && lines.1 == ours.1,
                "{genhtml}: {lines:?} for {ours:?}"
            );
        }
    }

    /// It refuses a method twice, reads hits as an `int`, and takes a line with a taken arm to have run.
    #[track_caller]
    fn check_what_jenkins_needs(&self) {
        let xml = self.run(&format!("cat {FOLDER}/cobertura.xml")).stdout;
        let values = |text: &str, start: &str| -> Vec<String> {
            let rests = text.split(start).skip(1);
            rests
                .map(|rest| rest[..rest.find('"').expect("a quote")].to_owned())
                .collect()
        };
        for class in xml.split("<class ") {
            let mut names = HashSet::new();
            for name in values(class, "<method name=\"") {
                assert!(names.insert(name.clone()), "{name} twice");
            }
        }
        for hits in values(&xml, " hits=\"") {
            assert!(hits.parse::<i32>().is_ok(), "{hits} hits");
        }
        for arms in values(&xml, "hits=\"0\" branch=\"true\" condition-coverage=\"") {
            assert!(arms.contains("(0/"), "{arms} on a line that never ran");
        }
    }

    #[track_caller]
    fn check_pycobertura(&self, totals: &Value) {
        let shown = self.run(&format!(
            "{} show --format json {FOLDER}/cobertura.xml",
            reader("PYCOBERTURA")
        ));
        let total = &serde_json::from_str::<Value>(&shown.stdout).expect("JSON")["total"];
        let (covered, lines) = ratio(totals, "lines");
        assert_eq!(number(&total["Stmts"]), lines);
        // It also takes a line with a missed arm for missed.
        assert!(number(&total["Miss"]) >= lines - covered, "{total}");
    }

    /// In a repository of its own, to which every reported file below the root is new.
    #[track_caller]
    fn check_diff_cover(&self, report: &Value) {
        let root = report["root"].as_str().expect("a root");
        let (mut names, mut covered, mut lines) = (String::new(), 0, 0);
        for file in report["files"].as_array().expect("files") {
            if let Some(name) = file["path"]
                .as_str()
                .and_then(|path| path.strip_prefix(root))
            {
                names += &format!(" {}", quoted(name));
                let own = ratio(&file["totals"], "lines");
                (covered, lines) = (covered + own.0, lines + own.1);
            }
        }
        let result = self.run(&format!(
            "out=$PWD/{FOLDER}; export GIT_DIR=$out/git GIT_WORK_TREE={}; cd \"$GIT_WORK_TREE\"
            git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m empty; git add -f --{names}
            {} \"$out/cobertura.xml\" --compare-branch HEAD --json-report \"$out/diff.json\" >&2; cat \"$out/diff.json\"",
            quoted(root),
            reader("DIFF_COVER")
        ));
        let result: Value = serde_json::from_str(&result.stdout).expect("JSON");
        let found = ["total_num_lines", "total_num_violations"].map(|key| number(&result[key]));
        assert_eq!(found, [lines, lines - covered], "diff-cover");
        assert!(lines > 0, "no file lies below {root}");
    }
}
