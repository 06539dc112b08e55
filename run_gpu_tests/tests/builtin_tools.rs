//! The built-in `FileCheck` and `not` against LLVM's own, on the same inputs.

use gpu_pgo_tests_host::{Toolchain, isolated};
use run_gpu_tests::filecheck::{self, Options};
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output};

const RANDOM_CASES: u64 = 600;

fn real(tool: &str) -> Command {
    isolated(
        Toolchain::without_commands("--llvm 23")
            .path("TOOLCHAIN_BIN")
            .join(tool),
    )
}

fn built_in(tool: &str) -> Command {
    let mut command = isolated(env!("CARGO_BIN_EXE_run_gpu_tests"));
    command.arg0(tool);
    command
}

fn run_filecheck(mut command: Command, options: &str, checks: &str, input: &str) -> Output {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("checks"), checks).unwrap();
    fs::write(dir.path().join("input"), input).unwrap();
    command
        .current_dir(dir.path())
        .arg("checks")
        .args(options.split_whitespace());
    command
        .stdin(File::open(dir.path().join("input")).unwrap())
        .output()
        .unwrap()
}

fn status(command: Command, options: &str, checks: &str, input: &str) -> i32 {
    run_filecheck(command, options, checks, input)
        .status
        .code()
        .unwrap()
}

#[test]
fn written_cases_agree() {
    let cases = include_str!("../../fixtures/filecheck/cases.txt")
        .replace('␉', "\t")
        .replace('␍', "\r");
    let mut disagreements = Vec::new();
    for case in cases.trim_end().split("\n== ").skip(1) {
        let mut parts = case.split("\n--");
        let head = parts.next().unwrap();
        let (title, checks) = head.split_once('\n').unwrap_or((head, ""));
        let (first_status, options) = title.split_at(1);
        for part in parts {
            let part = format!("{part}\n");
            let (own_status, input) = part.split_once('\n').unwrap();
            let expected = own_status
                .trim()
                .parse()
                .or(first_status.parse::<i32>())
                .unwrap();
            let found = [real("FileCheck"), built_in("FileCheck")]
                .map(|tool| status(tool, options, checks, input));
            if found != [expected; 2] {
                disagreements.push(format!(
                    "{options}\n{checks}\n--\n{input}real, built in: {found:?}, not {expected}\n"
                ));
            }
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn random_cases_agree() {
    const KINDS: &[&str] = &[
        "", "", "", "-NEXT", "-SAME", "-NOT", "-NOT", "-DAG", "-DAG", "-DAG", "-LABEL", "-COUNT-2",
        "-EMPTY",
    ];
    const PIECES: &[&str] = &[
        "a",
        "b",
        "c",
        "a",
        "b",
        "1",
        " ",
        "{{a|ab}}",
        "{{b*}}",
        "{{^}}",
        "{{$}}",
        "{{[^a]+}}",
        "{{.*}}",
        "{{(a|b)c?}}",
        "[[X:[ab]+]]",
        "[[X:a|ab]]",
        "[[Y:.?]]",
        "[[X]]",
        "[[Y]]",
        "[[#]]",
        "[[#N+1]]",
    ];
    const LETTERS: &[&str] = &[
        "a", "a", "b", "b", "c", "ab", "1", "2", " ", "\t", "\n", "\n", "\r\n",
    ];
    const OPTIONS: &[&str] = &[
        "",
        "",
        "",
        "",
        "--match-full-lines",
        "--strict-whitespace",
        "--implicit-check-not=cc",
        "--enable-var-scope",
    ];

    let mut seen = [0; 3];
    let count = std::env::var("FILECHECK_RANDOM_CASES")
        .map_or(RANDOM_CASES, |count| count.parse().unwrap());
    for seed in 0..count {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut some = |items: &[&str], most: usize| -> String {
            (0..random.usize(1..=most))
                .map(|_| items[random.usize(..items.len())])
                .collect()
        };
        let mut checks = String::new();
        for _ in 0..=seed % 4 {
            let kind = some(
                if checks.is_empty() {
                    &["", "-DAG", "-NOT"]
                } else {
                    KINDS
                },
                1,
            );
            let pattern = if kind == "-EMPTY" {
                String::new()
            } else {
                some(PIECES, 3)
            };
            checks += &format!("CHECK{kind}: {pattern}\n");
        }
        let (input, options) = (
            some(LETTERS, 60),
            format!("-DX=b -DY=c -D#N=1 {}", some(OPTIONS, 1)),
        );
        let expected = status(real("FileCheck"), &options, &checks, &input);
        let parsed = Options::parse(options.split_whitespace().map(OsString::from)).unwrap();
        let verdict = filecheck::check(checks.as_bytes(), input.as_bytes(), &parsed);
        let found = verdict.map_or(2, |mismatch| i32::from(mismatch.is_some()));
        assert_eq!(
            found, expected,
            "seed {seed}: {options}\n{checks}on {input:?}"
        );
        seen[found as usize] += 1;
    }
    assert!(
        seen[0] > count / 5 && seen[1] > count / 5,
        "the cases are one-sided: {seen:?}"
    );
}

#[test]
fn input_may_come_from_a_file() {
    for (options, expected) in [
        ("--input-file checks", 0),
        ("-input-file=-", 1),
        ("--input-file=none", 2),
    ] {
        for tool in [real("FileCheck"), built_in("FileCheck")] {
            assert_eq!(
                status(tool, options, "CHECK: wanted", "other"),
                expected,
                "{options}"
            );
        }
    }
}

#[test]
fn a_mismatch_names_the_directive_and_shows_the_input() {
    let output = run_filecheck(
        built_in("FileCheck"),
        "",
        "CHECK: one\nCHECK-NEXT: three",
        "one\ntwo\nthree",
    );
    let expected = "checks:2: error: not on the next line\n  CHECK-NEXT: three\n\
                    Input, from around line 3:\n     1: one\n     2: two\n>    3: three\n";
    assert_eq!(String::from_utf8_lossy(&output.stderr), expected);
}

#[test]
fn what_is_not_built_in_is_an_error() {
    for (options, checks) in [
        ("--allow-deprecated-dag-overlap", "CHECK: 11"),
        ("--dump-input=always", "CHECK: 11"),
        ("", "CHECK: [[#%.2u,N:]]"),
        ("", "CHECK: {{[[.1.]]}}"),
        ("", r"CHECK: {{(1)\1}}"),
    ] {
        assert_eq!(
            status(real("FileCheck"), options, checks, "11"),
            0,
            "{options}{checks}"
        );
        let output = run_filecheck(built_in("FileCheck"), options, checks, "11");
        assert_eq!(output.status.code(), Some(2), "{options}{checks}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("not built in"));
    }
}

#[test]
fn not_agrees() {
    let cases: [(&[&str], bool, bool); 8] = [
        (&["true"], false, false),
        (&["false"], true, false),
        (&["sh", "-c", "exit 3"], true, false),
        (&["sh", "-c", "exit 134"], true, false),
        (&["sh", "-c", "exit 127"], false, true),
        (&["sh", "-c", "kill -KILL $$"], false, true),
        (&["no-such-program"], false, false),
        (&[], false, false),
    ];
    for (command, plain, with_crash) in cases {
        for (options, expected) in [(&[][..], plain), (&["--crash"], with_crash)] {
            let found = [real("not"), built_in("not")].map(|mut not| {
                not.args(options)
                    .args(command)
                    .output()
                    .unwrap()
                    .status
                    .success()
            });
            assert_eq!(found, [expected; 2], "not {options:?} {command:?}");
        }
    }
}
