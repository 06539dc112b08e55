//! `gpu-pgo run`, `merge`, `report` and `doctor`, from the command line. GPU code runs on the emulator.

mod advice;
mod attribution;
mod clean;
mod doctor;
mod errors;
mod extract;
mod formats;
mod gaps;
mod inputs;
mod merge;
mod mpi;
mod overwrites;
mod pull_requests;
mod readers;
mod releases;
mod report;
mod run;
mod transparency;

use std::path::Path;
use std::sync::OnceLock;

use gpu_pgo_tests_host::{Outcome, Sandbox, fixture};
use serde_json::Value;

const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";
const HIP: &str = "gpu-pgo cc clang++ -O1 -x hip";

/// A sandbox with `app`, built once by clang 23 for two architectures, and the `profiles` of one run
/// on gfx90a. Its two units make a plain and a compressed bundle, of the version that ROCm 6.3 loads.
fn with_app() -> Sandbox {
    static BUILT: OnceLock<()> = OnceLock::new();
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("workflow");
    let shared = shlex::try_quote(shared.to_str().unwrap()).unwrap();
    let sandbox = Sandbox::llvm(23);
    BUILT.get_or_init(|| {
        let compile = format!(
            "{HIP} --offload-arch=gfx90a --offload-arch=gfx1100 {COVERAGE} -fcoverage-mcdc -c"
        );
        sandbox.run(&format!(
            r#"rm -rf {shared}; mkdir -p {shared}; cd {shared}
            {compile} "$FIXTURES/workflow/main.hip"
            COMPRESSED_BUNDLE_FORMAT_VERSION=2 {compile} "$FIXTURES/workflow/other.hip" --offload-compress
            gpu-pgo cc clang++ --hip-link {COVERAGE} main.o other.o -o app
            gpu-pgo run --emulate gfx90a -- ./app"#
        ));
    });
    sandbox.run(&format!("cp -r {shared}/app {shared}/profiles ."));
    sandbox
}

/// Builds `app` from a kernel that needs no headers. `./app launch_work=N` runs N blocks of it.
fn build_lean(compiler: &str, flags: &str) -> String {
    format!(
        r#"cp "$FIXTURES"/released/kernel.hip .
        {compiler} -O1 -nogpuinc -nogpulib -DKERNEL=work {COVERAGE} {flags} -c kernel.hip
        clang -c "$FIXTURES"/runtime/plugin-host.c
        gpu-pgo cc clang -fprofile-instr-generate -Wl,--build-id -rdynamic kernel.o plugin-host.o -lamdhip64 -o app"#
    )
}

/// A sandbox with that `app` for gfx90a, and the objects that it is made of. They are built once.
fn with_lean_app() -> Sandbox {
    static BUILT: OnceLock<Sandbox> = OnceLock::new();
    let built = BUILT.get_or_init(|| {
        let built = Sandbox::lasting(23, "workflow-lean", env!("CARGO_TARGET_TMPDIR"));
        built.run(&build_lean("gpu-pgo cc clang++", "--offload-arch=gfx90a"));
        built
    });
    let sandbox = Sandbox::llvm(23);
    let folder = shlex::try_quote(built.root().to_str().unwrap()).unwrap();
    sandbox.run(&format!("cp {folder}/* ."));
    sandbox
}

/// The counts on each side of that kernel's first line and of its branch: 100 and 10 for each block.
#[track_caller]
fn lean_counts(report: &Value) -> Value {
    let sides = |line| on_line(report, "kernel.hip", "lines", line)["sides"].clone();
    Value::from([14, 16].map(sides))
}

/// A sandbox with `host`, a program without GPU code that exits with its argument.
fn with_host_program() -> Sandbox {
    let sandbox = Sandbox::llvm(23);
    sandbox.run(&format!(
        r#"cp "$FIXTURES/workflow/host.c" .; clang {COVERAGE} -Wl,--build-id host.c -o host"#
    ));
    sandbox
}

#[track_caller]
fn report(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(
        &sandbox
            .run(&format!("gpu-pgo report --json - {arguments}"))
            .stdout,
    )
    .unwrap()
}

fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("{value} is not a list"))
}

#[track_caller]
fn file<'a>(report: &'a Value, name: &str) -> &'a Value {
    let is_it = |file: &&Value| file["path"].as_str().unwrap().ends_with(name);
    list(&report["files"])
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("the report has no {name}"))
}

/// The first entry of a file's `lines`, `branches`, `functions` or `mcdc` on a line, or null.
#[track_caller]
fn on_line<'a>(report: &'a Value, name: &str, entries: &str, line: u64) -> &'a Value {
    list(&file(report, name)[entries])
        .iter()
        .find(|entry| entry["line"] == line)
        .unwrap_or(&Value::Null)
}

fn source(name: &str) -> String {
    std::fs::read_to_string(fixture("workflow").join(name)).unwrap()
}

fn line_with(name: &str, text: &str) -> u64 {
    source(name)
        .lines()
        .position(|line| line.contains(text))
        .expect(text) as u64
        + 1
}

#[track_caller]
fn assert_says(output: &str, phrases: &[&str]) {
    let squeezed = output.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(squeezed.contains(phrase), "`{phrase}` is not in:\n{output}");
    }
}

#[track_caller]
fn assert_fails(sandbox: &Sandbox, script: &str, phrases: &[&str]) {
    let outcome = sandbox.attempt(script);
    assert_eq!(outcome.status, 1, "{script}\n{outcome:#?}");
    assert_says(&(outcome.stdout + &outcome.stderr), phrases);
}
