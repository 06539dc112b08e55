//! The runner as a user meets it, on tests that need no compiler and no GPU.

use gpu_pgo_tests_host::isolated;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const RUNNER: &str = env!("CARGO_BIN_EXE_run_gpu_tests");

/// A directory to run in, with a name that the shell would split.
struct Project(tempfile::TempDir);

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    fn new() -> Self {
        let project = Self(
            tempfile::Builder::new()
                .prefix("a b'c\"$d ")
                .tempdir()
                .unwrap(),
        );
        fs::create_dir(project.path("tmp")).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// A program that prints its name and its arguments.
    fn program(&self, name: &str) -> &Self {
        self.write(name, format!("#!/bin/sh\necho {name} \"$@\"\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    fn command(&self, runner: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(runner.as_ref());
        command
            .args(arguments.split(' '))
            .current_dir(self.0.path())
            .env_clear();
        command
            .env("PATH", "/usr/bin:/bin")
            .env("TMPDIR", self.path("tmp"));
        command
            .env("ROCR_VISIBLE_DEVICES", "")
            .env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(RUNNER, arguments))
    }

    fn run_text(&self, test: impl AsRef<[u8]>, options: &str) -> Run {
        self.write("t.hip", test)
            .run(format!("{options} t.hip").trim())
    }
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().unwrap();
        Self {
            status,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    fn results(&self) -> Vec<&str> {
        self.stdout
            .lines()
            .filter(|line| !line.starts_with([' ', '#']))
            .collect()
    }

    #[track_caller]
    fn is(&self, verdict: &str) -> &Self {
        assert_eq!(
            self.results(),
            [format!("{verdict}: t.hip")],
            "{}{}",
            self.stdout,
            self.stderr
        );
        assert_eq!(self.status, i32::from(verdict == "FAIL"));
        self
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "no '{text}' in:\n{all}");
        self
    }
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn has_ended(pid_file: &Path) -> bool {
    let pid = fs::read_to_string(pid_file).unwrap();
    fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn searches_directories_and_sums_up() {
    let project = Project::new();
    project
        .write("suite/pass.hip", "// RUN: true")
        .write(
            "suite/deep/er/fail.cu",
            "# RUN: echo the-output; false\n# RUN: echo too far",
        )
        .write(
            "suite/needs gpu.hip",
            "// REQUIRES: hip, amdgpu\n// RUN: false",
        )
        .write("suite/Inputs/helper.hip", "")
        .write("suite/._pass.hip", "")
        .write("suite/notes.txt", "// RUN: false");
    for (target, link) in [
        ("..", "deep/cycle"),
        ("gone", ".#lock.hip"),
        ("gone", "link"),
    ] {
        std::os::unix::fs::symlink(target, project.path("suite").join(link)).unwrap();
    }
    let run = project.run("suite suite/pass.hip");
    let expected = [
        "FAIL: suite/deep/er/fail.cu",
        "UNSUPPORTED: suite/needs gpu.hip",
        "PASS: suite/pass.hip",
    ];
    assert_eq!(run.results(), expected);
    run.says("fail.cu:1: the RUN line failed")
        .says("\n  echo the-output; false\n  # | the-output\n");
    assert!(!run.stdout.contains("too far"));
    assert_eq!(
        run.stdout.lines().last(),
        Some("# summary: 1 passed, 1 failed, 1 unsupported (of 3)")
    );
    assert_eq!(run.status, 1);
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

#[test]
fn no_tests_or_a_bad_option_is_status_2() {
    let project = Project::new();
    project.write("t.hip", "// RUN: true");
    for (arguments, message) in [
        ("tmp", "no tests"),
        ("--keep", "no tests"),
        ("t.hip missing.hip", "cannot read missing.hip"),
        ("--filter other t.hip", "no tests pass the filter"),
        ("--filter ( t.hip", "the filter '(' is not valid"),
        ("--shard 3/2 t.hip", "no shard 3 of 2"),
        ("-j 0 t.hip", "'0' is not a whole number above 0"),
        ("--timeout -1 t.hip", "'-1' is not a number of seconds"),
        (
            "--toolchain-bin nowhere t.hip",
            "nowhere is not a directory",
        ),
        ("--work-dir . t.hip", "holds other files"),
        ("--colour t.hip", "unexpected argument '--colour'"),
    ] {
        assert_eq!(
            project.run(arguments).says(message).status,
            2,
            "{arguments}"
        );
    }
}

#[test]
fn help_and_version_are_status_0() {
    let project = Project::new();
    let version = concat!("run_gpu_tests ", env!("CARGO_PKG_VERSION"), "\n");
    for (option, text) in [
        ("-h", "Usage: run_gpu_tests"),
        ("--help", "--junit"),
        ("-V", version),
        ("--version", version),
    ] {
        let run = project.run(option);
        assert!(run.status == 0 && run.stdout.contains(text), "{option}");
    }
}

#[test]
fn each_line_has_its_own_strict_shell_in_a_fresh_directory() {
    let project = Project::new();
    project.run_text("// RUN: false | true", "").is("FAIL");
    project.run_text("// RUN: false; true", "").is("FAIL");
    let test =
        "// RUN: test -z \"$(ls -A)\"; touch made; x=1; cd /\n// RUN: test -f made -a -z \"$x\"";
    project.run_text(test, "--work-dir work").is("PASS");
    project.run_text(test, "--work-dir work").is("PASS");
    assert!(project.path("work/t.hip/made").exists());
    project.run_text(test, "--keep").is("PASS").says("kept in");
    let kept = fs::read_dir(project.path("tmp"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert!(kept.path().join("t.hip/made").exists());
}

#[test]
fn paths_survive_the_shell_in_every_kind_of_quotes() {
    let test = r#"
        // RUN: mkdir %t.dir && touch %t.dir/a.x "%t.dir/b.x" '%t.dir/c.x'
        // RUN: test "$(ls %t.dir/*.x | wc -l)" = 3
        // RUN: cmp %s "%S/t.hip" && test "$(cat "%s")" = "$(cat '%s')"
        // RUN: echo \" %%p %%t %m 100%% %run x%run | \
        // RUN:   FileCheck %s
        // CHECK: {{^}}" %p %t %m 100% x{{$}}
    "#;
    Project::new().run_text(test, "").is("PASS");
}

#[test]
fn files_work_as_editors_save_them() {
    let test = "// RUN: echo one \\ \n// RUN: two | FileCheck %s\n// CHECK: one two{{$}}\n";
    let project = Project::new();
    for saved in [
        format!("\u{feff}{}", test.replace('\n', "\r\n")).into_bytes(),
        test.replace('\n', "\r").into_bytes(),
        test.replace("// RUN", "\t//\u{a0}RUN").into_bytes(),
        [b"// caf\xe9\n", test.as_bytes()].concat(),
    ] {
        project
            .run_text(saved, "-v")
            .is("PASS")
            .says("echo one two | FileCheck");
    }
    let marked = format!("\u{feff}{test}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    project
        .run_text(utf16, "")
        .is("FAIL")
        .says("save it as UTF-8");
}

#[test]
fn conditions_are_lit_expressions() {
    let project = Project::new();
    for (directives, verdict) in [
        ("REQUIRES: linux, a && !(c || !b)", "PASS"),
        ("REQUIRES: a || c && d", "PASS"),
        ("REQUIRES: (a || c) && d", "UNSUPPORTED"),
        ("REQUIRES: a\n// REQUIRES: multi-device", "UNSUPPORTED"),
        ("REQUIRES: a && \\\n// REQUIRES: b, true", "PASS"),
        ("REQUIRES: cuda || nvptx || hip || amdgpu", "UNSUPPORTED"),
        ("REQUIRES: target={{.*-linux-\\w{2,4}.*}}", "PASS"),
        ("REQUIRES: lin{{u}}", "UNSUPPORTED"),
        ("UNSUPPORTED: c, d", "PASS"),
        ("UNSUPPORTED: c, b", "UNSUPPORTED"),
        ("XFAIL: c", "PASS"),
        ("XFAIL: c, a", "FAIL"),
        ("XFAIL: *\n// RUN: false", "PASS"),
        ("XFAIL: *\n// UNSUPPORTED: a", "UNSUPPORTED"),
        ("END.\n// RUN: false", "PASS"),
        ("NOT-RUN: false", "PASS"),
        ("RUN:", "PASS"),
    ] {
        println!("{directives}");
        project
            .run_text(
                format!("// RUN: true\n// {directives}"),
                "--feature a --feature=b",
            )
            .is(verdict);
    }
}

#[test]
fn a_malformed_directive_names_its_file_and_line() {
    let project = Project::new();
    for (directive, message) in [
        ("REQUIRES: hip &&", "a feature is expected"),
        ("REQUIRES: hip amdgpu", "is expected before 'amdgpu'"),
        ("UNSUPPORTED: (a", "'(' is not closed"),
        ("UNSUPPORTED: *", "a feature is expected"),
        (
            &format!("XFAIL: {}a", "!".repeat(100_000)),
            "nests deeper than 64",
        ),
        ("RUN: echo \\", "no directive of its kind continues it"),
        (
            "RUN: echo \\\n// XFAIL: *",
            "no directive of its kind continues it",
        ),
        ("REQUIRES:", "the directive is empty"),
        ("RUN : false", "no blank may stand"),
        ("RUN: %clang_profgen %s", "no substitution %clang_profgen"),
        ("RUN: %{flags}", "%{flags} is not defined"),
        ("RUN: %if linux %{ true", "is not closed"),
        ("DEFINE: flags = -O2", "%{name} = text"),
        ("REDEFINE: %{flags} = -O2", "is not defined yet"),
    ] {
        let run = project.run_text(format!("// RUN: true\n\n// {directive}"), "");
        run.is("FAIL").says("t.hip:3: ").says(message);
    }
    project
        .run_text("int main() {}", "")
        .is("FAIL")
        .says("no RUN: line");
    project
        .run_text("// DEFINE: %{a} = %{a}%{a}\n// RUN: %{a}", "")
        .is("FAIL")
        .says("does one use itself?");
}

#[test]
fn definitions_and_conditionals_expand_where_they_are_used() {
    let test = "
        // DEFINE: %{level} = 1
        // DEFINE: %{say} = echo %{level}%{given} %if linux %{%if no %{a%} %else %{b%{level}%}%} %if no %{c%}
        // RUN: %{say}
        // REDEFINE: %{level} = 2
        // RUN: %run %{say}";
    let run = Project::new().run_text(test, "-v -D given=! --run env");
    run.is("PASS").says("# | 1! b1\n").says("  env echo 2! b2");
}

#[test]
fn compilers_go_through_the_wrapper_unless_told_otherwise() {
    let project = Project::new();
    project
        .program("llvm/clang")
        .program("llvm/clang++")
        .program("llvm/cat")
        .program("beside/gpu-pgo");
    project.program("other/cc").program("llvm/FileCheck");
    project.write("t.hip", "// RUN: %clang %amdgpu_arch; %clangxx -L%hip_lib_path; cat; FileCheck\n// RUN: echo $LD_LIBRARY_PATH");
    // By `cp`: a file that this process has open for writing may be inherited, and then is busy.
    Command::new("cp")
        .arg(RUNNER)
        .arg(project.path("beside"))
        .status()
        .unwrap();
    let run = |options: &str| {
        let arguments = format!("-v --toolchain-bin llvm --hip-lib-path hip {options}t.hip");
        Run::of(
            project
                .command(project.path("beside/run_gpu_tests"), &arguments)
                .env("LD_LIBRARY_PATH", "/old"),
        )
    };
    let (llvm, hip) = (project.path("llvm"), project.path("hip"));
    let (llvm, hip) = (llvm.display(), hip.display());
    run("")
        .is("PASS")
        .says(&format!("# | beside/gpu-pgo cc {llvm}/clang native\n"))
        .says(&format!("# | beside/gpu-pgo cc {llvm}/clang++ -L{hip}\n"))
        .says("# | llvm/cat\n  # | llvm/FileCheck\n")
        .says(&format!("# | {hip}:/old\n"));
    run("--no-wrapper --amdgpu-arch gfx942 ")
        .says("# | llvm/clang gfx942\n")
        .says("# | llvm/clang++ -L");
    run("--clang other/cc --clangxx echo ").says("# | other/cc native\n  # | -L");
    fs::remove_file(project.path("beside/gpu-pgo")).unwrap();
    run("")
        .says("# | llvm/clang native\n")
        .says("gpu-pgo is neither beside the runner nor on PATH");
}

#[test]
fn a_dry_run_prints_and_runs_nothing() {
    let project = Project::new();
    let run = project.run_text(
        "// RUN: touch %S/made \\\n// RUN: %amdgpu_arch",
        "--dry-run --amdgpu-arch=gfx90a",
    );
    assert_eq!(run.says("/made gfx90a\n").status, 0);
    assert!(!project.path("made").exists());
}

#[test]
fn keep_going_runs_the_lines_after_a_failure() {
    let run = Project::new().run_text("// RUN: false\n// RUN: echo after", "--keep-going");
    run.is("FAIL")
        .says("t.hip:1: the RUN line failed")
        .says("# | after");
}

#[test]
fn a_failure_can_be_pasted() {
    let project = Project::new();
    project.program("llvm/tool");
    let run = project.run_text(
        "// RUN: tool x > %t\n// RUN: cat %t; exit 7",
        "--keep --toolchain-bin llvm",
    );
    let pasted: Vec<&str> = run
        .is("FAIL")
        .stdout
        .lines()
        .filter(|line| line.starts_with(' '))
        .collect();
    let again = Run::of(isolated("bash").arg("-c").arg(pasted.join("\n")));
    assert_eq!((again.status, again.stdout.as_str()), (7, "llvm/tool x\n"));
}

#[test]
fn a_timeout_ends_the_whole_process_group() {
    let project = Project::new();
    let test = "// XFAIL: *\n// RUN: sleep 300 & echo $! > %S/pid; sleep 300";
    project
        .run_text(test, "--timeout 2")
        .is("FAIL")
        .says("timed out after 2s");
    wait_until(|| has_ended(&project.path("pid")));
    project
        .run_text("// RUN: sleep 0.1", "--timeout 0")
        .is("PASS");
}

#[test]
fn a_background_process_lives_as_long_as_its_test() {
    let project = Project::new();
    project
        .run_text(
            "// RUN: sleep 300 & echo $! > %S/pid\n// RUN: kill -0 $(cat %S/pid)",
            "",
        )
        .is("PASS");
    wait_until(|| has_ended(&project.path("pid")));
}

#[test]
fn ending_the_runner_ends_its_tests() {
    let project = Project::new();
    project.write(
        "t.hip",
        "// RUN: sleep 300 & echo $! > pid; mv pid %S; wait",
    );
    let mut runner = project
        .command(RUNNER, "t.hip")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| project.path("pid").exists());
    Command::new("bash")
        .args(["-c", &format!("kill {}", runner.id())])
        .status()
        .unwrap();
    assert_eq!(runner.wait().unwrap().code(), None);
    wait_until(|| has_ended(&project.path("pid")));
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

#[test]
fn jobs_run_side_by_side_in_directories_of_their_own() {
    let project = Project::new();
    for (this, other) in [("a", "b"), ("b", "a")] {
        let test = format!(
            "// RUN: mkdir %t; touch %S/up; until test -e %S/../{other}/up; do sleep 0.05; done"
        );
        project.write(&format!("{this}/t.hip"), test);
    }
    project.run("-j2 --timeout 60 a b").says("2 passed");
}

#[test]
fn filters_and_shards_divide_the_tests() {
    let project = Project::new();
    for name in ["a1", "a2", "a3", "b1"] {
        project.write(&format!("s/{name}.hip"), "// RUN: true");
    }
    assert_eq!(
        project.run("--shard 1/2 --filter /a s").results(),
        ["PASS: s/a1.hip", "PASS: s/a3.hip"]
    );
    assert_eq!(
        project
            .run("--run-shard 2 --num-shards 2 --filter /a s")
            .results(),
        ["PASS: s/a2.hip"]
    );
    assert_eq!(
        project.run("--filter-out a\\d s").results(),
        ["PASS: s/b1.hip"]
    );
}

#[test]
fn junit_keeps_names_and_output_as_text() {
    let project = Project::new();
    project
        .write("s/a&b.hip", "// RUN: printf '<x>\\t\\033\\377]]>'; false")
        .write("s/pass.hip", "// RUN: true")
        .write("s/skip.hip", "// RUN: true\n// REQUIRES: a && b");
    project.run("--junit out/results.xml s");
    let xml = fs::read_to_string(project.path("out/results.xml")).unwrap();
    for expected in [
        r#"<testsuites name="run_gpu_tests" tests="3" skipped="1" failures="1" errors="0" time=""#,
        r#"<testsuite name="run_gpu_tests" tests="3" skipped="1" errors="0" failures="1" time=""#,
        r#"<testcase name="a&amp;b.hip" classname="s" time=""#,
        "# | &lt;x&gt; \u{fffd}\u{fffd}]]&gt;\n</failure>",
        r#"<skipped message="ruled out by REQUIRES: a &amp;&amp; b"/>"#,
    ] {
        assert!(xml.contains(expected), "no {expected} in {xml}");
    }
}

#[test]
fn a_flood_of_output_is_cut_in_the_middle() {
    let run = Project::new().run_text("// RUN: seq 200000; false", "");
    run.is("FAIL")
        .says("# | 1\n")
        .says("bytes left out]")
        .says("# | 200000\n");
    assert!(run.stdout.len() < 1 << 20);
}
