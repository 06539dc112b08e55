//! `--diff`, `--baseline` and `--markdown`, in git checkouts of a small program for the host.

use gpu_pgo_tests_host::reader;
use serde_json::json;

use super::*;

const GIT: &str = "git -c user.name=a -c user.email=a@b";
const MAIN: &str = "int moved(int), odd(void), fresh(void);
int main(int n, char **v) {
  if (n > 5)
    return 1;
  return moved(0);
}
";
/// Enough stays of it for git to see a rename.
const MOVED: &str = "// A file that the branch gives another name,
// and to which it adds a branch that is never taken.
int moved(int n) {
  return n;
}
";

fn build_and_run(sandbox: &Sandbox) {
    sandbox.run(&format!(
        "mkdir -p out; clang++ -w -x c {COVERAGE} src/*.c -o out/app; gpu-pgo run --clean out/app"
    ));
}

/// On the branch `topic`, which left `main` before that changed line 4 of `main.c`.
fn with_branch() -> Sandbox {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("src/main.c", MAIN);
    sandbox.write("src/old.c", MOVED);
    sandbox.write(".gitignore", "out\n");
    sandbox.run(&format!(
        "git init -qb main; git add .; {GIT} commit -qm first; git branch topic
        sed -i 's/return 1/return 2/' src/main.c; {GIT} commit -qam later; git checkout -q topic"
    ));
    sandbox
}

/// For each file of the diff: its name, its changed lines of code, and those that never ran.
fn changed(report: &Value) -> Value {
    let entry = |file: &Value| {
        let name = file["path"].as_str().unwrap().rsplit('/').next();
        json!([name, file["lines"]["total"], file["uncovered"]])
    };
    list(&report["diff"]["files"]).iter().map(entry).collect()
}

#[test]
fn the_changed_lines_are_those_of_the_pull_request() {
    let sandbox = with_branch();
    sandbox.run("git mv src/old.c 'src/new name.c'");
    sandbox.write(
        "src/new name.c",
        MOVED.replace(
            "  return",
            "  if (n) {\n    n = n || 7;\n    ++n;\n  }\n  return",
        ),
    );
    sandbox.run(&format!("{GIT} commit -qam rename"));
    build_and_run(&sandbox);
    let committed = json!(["new name.c", 4, [5, 6, 7]]);
    assert_eq!(
        changed(&report(&sandbox, "out/app --diff main")),
        json!([committed])
    );
    let theirs = sandbox.run(&format!(
        "gpu-pgo report out/app --cobertura out/a.xml >&2; {} out/a.xml --compare-branch main",
        reader("DIFF_COVER")
    ));
    assert_says(&theirs.stdout, &["Missing lines 5-7", "Total: 4 lines"]);

    // One file is staged, one edited and one untracked. No setting may hide or move their lines.
    sandbox.write("src/main.c", MAIN.replace("moved(0)", "moved(0) * odd()"));
    sandbox.write("src/fresh.c", "int fresh(void) {\n  return 3;\n}\n");
    sandbox.run(
        r#"echo 'int odd(void) { return 0; }' > $'src/odd "\303\251\377\t|`.c'; git add src/odd*
        echo '*.c -diff' > .gitattributes
        for setting in diff.noprefix=true diff.mnemonicPrefix=true color.ui=always diff.external=false \
            diff.renames=false diff.renameLimit=1 diff.context=9 diff.interHunkContext=9 diff.relative=true; do
          git config "${setting%=*}" "${setting#*=}"
        done"#,
    );
    build_and_run(&sandbox);
    let command = "cd out; GIT_DIFF_OPTS=-u9 gpu-pgo report app --profiles ../profiles --diff main";
    let report = serde_json::from_str(&sandbox.run(&format!("{command} --json -")).stdout).unwrap();
    assert_eq!(
        changed(&report),
        json!([
            ["fresh.c", 3, [1, 2, 3]],
            ["main.c", 1, []],
            committed,
            ["odd \"é\u{fffd}\t|`.c", 1, []]
        ])
    );
    assert_eq!(report["diff"]["unmapped"], json!([]));
    assert_says(
        &sandbox
            .run(&format!("{command} --fail-under-diff 33.3"))
            .stdout,
        &[
            "Changed lines since main: 33.3% (3/9) ran",
            "src/fresh.c:1-3 int fresh(void) { src/new name.c:5-7 n = n || 7;",
        ],
    );
    assert_fails(
        &sandbox,
        &format!("{command} --fail-under-diff 34 --markdown -"),
        &[
            "error: coverage of changed lines is 33.3% (3 of 9), below --fail-under-diff 34",
            "**Failed:** coverage of changed lines",
            r"| `src/new name.c:5-7` | `n = n \|\| 7;` |",
            "| `` src/odd \"é\u{fffd} \\|`.c `` |",
        ],
    );
    assert_says(
        &sandbox.run(&format!("{command} --root ../src")).stdout,
        &["(3/9) ran", "Code fresh.c:1-3"],
    );
}

#[test]
fn changed_code_that_is_not_mapped_is_named() {
    let sandbox = with_branch();
    let gate = "gpu-pgo report out/app --diff main --fail-under-diff 100";
    sandbox.write("README", "Call f() {like this}.\n");
    sandbox.write("build/CMakeCache.txt", "");
    sandbox.write("build/CMakeFiles/compiler_id.c", "int main() {}\n");
    sandbox.write("src/api.h", "struct Point { int x; };\nint moved(int);\n");
    sandbox.write(
        "src/old.c",
        format!("{MOVED}#ifdef _WIN32\nint other(void) {{ return 1; }}\n#endif\n"),
    );
    build_and_run(&sandbox);
    let passed = sandbox.run(gate).stdout;
    assert_says(
        &passed,
        &[
            "none is mapped code",
            "src/api.h no binary maps this file, which seems",
            "src/old.c:6-8 not compiled",
        ],
    );
    assert!(!passed.contains("README"));

    sandbox.write(
        "src/kernel.hip",
        "__global__ void fill(int *out) { *out = 1; }\n",
    );
    for step in ["true", "git add src"] {
        assert_fails(
            &sandbox,
            &format!("{step}; {gate}"),
            &["no binary maps the changed code in", "src/kernel.hip;"],
        );
    }
    assert!(
        !sandbox
            .run(&format!("{gate} --exclude kernel"))
            .stdout
            .contains("kernel.hip")
    );
    assert_says(
        &sandbox.run(&format!("{gate} --side host")).stdout,
        &["src/kernel.hip no binary maps"],
    );
}

#[test]
fn a_revision_that_cannot_be_compared_is_an_error() {
    let sandbox = with_branch();
    build_and_run(&sandbox);
    let command = "gpu-pgo report out/app";
    assert_fails(
        &sandbox,
        &format!("{command} --diff mian"),
        &["--diff mian:", "no such commit", "such as origin/main"],
    );
    assert_fails(
        &sandbox,
        &format!("{command} --diff=--all"),
        &["no such commit"],
    );
    assert_says(
        &sandbox
            .attempt(&format!("{command} --fail-under-diff 1"))
            .stderr,
        &["--diff <REV>"],
    );
    sandbox.run(&format!(
        r#"{GIT} commit -q --allow-empty -m own; git clone -q --depth 1 "file://$PWD" out/clone"#
    ));
    let in_clone = format!("{command} --root out/clone --diff origin/main");
    assert_fails(
        &sandbox,
        &in_clone,
        &["no such commit", "shallow", "fetch-depth: 0"],
    );
    sandbox.run("git -C out/clone fetch -q --depth 1 origin main:refs/remotes/origin/main");
    assert_fails(&sandbox, &in_clone, &["no ancestor in common", "shallow"]);
    assert_fails(
        &sandbox,
        &format!("rm -rf .git; {command} --diff main"),
        &["git cannot read", "--root"],
    );
}

#[test]
fn a_baseline_from_another_checkout_is_compared_file_by_file() {
    let base = with_branch();
    base.write("src/gone.c", "int gone(void) { return 1; }\n");
    build_and_run(&base);
    let stored = base.run("gpu-pgo report out/app --json -").stdout;
    let sandbox = with_branch();
    sandbox.write("base.json", &stored);
    sandbox.write(
        "src/old.c",
        format!("{MOVED}int more(void) {{\n  return 1;\n}}\n"),
    );
    build_and_run(&sandbox);
    // Of main.c's 5 lines, 4 run.
    assert_says(
        &sandbox
            .run("gpu-pgo report out/app --baseline base.json")
            .stdout,
        &[
            "Lines 77.7% (7/9) 63.6% (7/11) -14.2 Functions 66.6% (2/3) 66.6% (2/3) 0.0",
            "File Baseline Now Change src/old.c 100.0% (3/3) 50.0% (3/6) -50.0 src/gone.c 0.0% (0/1) - gone",
        ],
    );
    let compared = &report(&sandbox, "out/app --baseline base.json")["baseline"];
    assert_eq!(list(&compared["files"]).len(), 2);
    assert_eq!(compared["files"][0]["lines"]["points"], -50.0);

    let command = "gpu-pgo report out/app --baseline bad.json";
    assert_fails(&sandbox, command, &["--baseline bad.json: cannot read it"]);
    for (text, cause) in [
        ("SF:a.c\n", "not a report of `gpu-pgo report --json`"),
        (&stored[..200], "EOF while parsing"),
        (r#"{"version": 2}"#, "it has version 2"),
        (
            &stored.replace(r#""covered":7"#, r#""covered":70"#),
            "damaged",
        ),
    ] {
        sandbox.write("bad.json", text);
        assert_fails(&sandbox, command, &[cause]);
    }
    sandbox.write(
        "bad.json",
        format!(
            "\u{feff}{}",
            stored.replace(".c\"", ".cc\"").replace("host", "sm_90")
        ),
    );
    assert_says(
        &sandbox.run(command).stdout,
        &["no file in common", "covers sm_90, and this report host"],
    );
}

#[test]
fn a_report_of_the_first_release_is_a_baseline() {
    let sandbox = Sandbox::llvm(23);
    let outcome = sandbox.run(
        r#"tar -xf "$FIXTURES"/released/stored.tar.xz v11; cp "$FIXTURES"/released/kernel.hip .
        gpu-pgo report --remap /tmp/stored=$PWD --profiles v11/raw v11/library.so --baseline v11/report.json"#,
    );
    assert_says(
        &outcome.stdout,
        &[
            "Lines 100.0% (9/9) 100.0% (9/9) 0.0",
            "Kernels - 100.0% (1/1) new",
        ],
    );
    assert!(
        !outcome.stdout.contains("Files whose") && !outcome.stdout.contains("the baseline has")
    );
}

#[test]
fn a_summary_fits_a_comment_on_github() {
    let sandbox = with_branch();
    let missed = format!("  if (n)\n    n = {}1;\n", "1 + ".repeat(20));
    sandbox.write(
        "src/old.c",
        format!(
            "int moved(int n) {{\n{}  return n;\n}}\n",
            missed.repeat(1000)
        ),
    );
    build_and_run(&sandbox);
    let summary = sandbox
        .run("gpu-pgo report out/app --diff main --markdown - --max-rows 5000")
        .stdout;
    assert!(
        (30_000..65_536).contains(&summary.len()),
        "{}",
        summary.len()
    );
    let left_out = 1000 - summary.matches("n = 1 + ").count();
    assert_says(&summary, &[&format!("… and {left_out} more"), "</details>"]);
}
