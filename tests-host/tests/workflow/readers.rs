//! What the readers of lcov and Cobertura need, and the lists of what never ran.

use std::sync::LazyLock;

use gpu_pgo_tests_host::reader;
use serde_json::json;

use super::*;

/// A checkout with its sources in `src`, built and run once in `build`.
static AWKWARD: LazyLock<Sandbox> = LazyLock::new(|| {
    let sandbox = Sandbox::lasting(23, "awkward", env!("CARGO_TARGET_TMPDIR"));
    sandbox.run(&format!(
        r#"git init -q; cp -r "$FIXTURES"/formats src; mkdir build; cd build
        {HIP} -O2 --offload-arch=gfx90a -nogpuinc -nogpulib {COVERAGE} ../src/awkward.hip -lamdhip64 -o app
        gpu-pgo run --emulate gfx90a -- ./app"#
    ));
    sandbox
});
const REPORT: &str = "cd build; gpu-pgo report app";

fn line(text: &str) -> usize {
    let source = std::fs::read_to_string(fixture("formats/awkward.hpp")).unwrap();
    1 + source
        .lines()
        .position(|line| line.contains(text))
        .expect(text)
}

#[test]
fn every_reader_accepts_awkward_code() {
    AWKWARD.assert_readers_accept("build/app --profiles build/profiles");
    AWKWARD.run(&format!(
        "{} --branch-coverage --demangle-cpp -o accepted/html accepted/lcov.info",
        reader("GENHTML_2")
    ));

    let lcov = AWKWARD.run(&format!("{REPORT} --lcov -")).stdout;
    let (case, inner) = (line("case 1:"), line("} else if"));
    assert_says(
        &lcov,
        &[
            "FNDA:1,_Z4picki FNDA:64,_Z4picki.2 ",
            &format!(" DA:{case},0 "),
            &format!(" BRDA:{case},0,0,0 "),
            &format!(" DA:{inner},64 "),
            &format!(" BRDA:{0},0,0,- BRDA:{0},0,1,- ", inner + 1),
            &format!(" DA:{},{} ", line("sum += 3"), 256 * 10_000_000u64),
        ],
    );
    assert_says(
        &AWKWARD.run(&format!("{REPORT} --cobertura -")).stdout,
        &[
            r#"<method name="pick(int) #2""#,
            &format!(r#"<line number="{}" hits="2147483647""#, line("sum += 3")),
        ],
    );
}

#[test]
fn every_reader_accepts_two_architectures_and_mcdc() {
    with_app().assert_readers_accept("app");
}

/// No line is left to take the missed arms, and no function that ran stands before the unused one.
/// The symbols of the static functions start with the file's name, comma and all.
#[test]
fn genhtml_accepts_files_with_no_line_to_spare() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write(
        "a.h",
        "inline int unused() { return 1; }\n#define ZERO(n) (n ? 0 : 1)\n",
    );
    sandbox.write(
        "b.h",
        "inline int one(int n) { return 1; return n ? 2 : 3; }\n",
    );
    sandbox.write(
        "c,d.cpp",
        "#include \"a.h\"\n#include \"b.h\"\nstatic int f() { return 0; }\nstatic int g() { return 0; }\n\
         int main(int n, char **) { return ZERO(one(n)) + f() + g(); }\n",
    );
    sandbox.run(&format!(
        "clang++ {COVERAGE} c,d.cpp -o app; gpu-pgo run ./app"
    ));
    sandbox.assert_readers_accept("app");
}

#[test]
fn cobertura_names_files_from_the_root() {
    let root = AWKWARD.root().canonicalize().unwrap().display().to_string();
    let elsewhere =
        format!("cd /; gpu-pgo report '{root}/build/app' --profiles '{root}/build/profiles'");
    for (command, source, name) in [
        (REPORT, "", "src/awkward.hpp"),
        (&elsewhere, "", "src/awkward.hpp"),
        (
            &format!("ln -sfn ../src build/link; {REPORT} --root link/"),
            "src/",
            "awkward.hpp",
        ),
    ] {
        assert_says(
            &AWKWARD.run(&format!("{command} --cobertura -")).stdout,
            &[
                &format!("<source>{root}/{source}</source>"),
                &format!("filename=\"{name}\""),
            ],
        );
    }
    assert_fails(
        &AWKWARD,
        &format!("{REPORT} --root absent"),
        &["--root absent: No such file"],
    );
    assert_fails(
        &AWKWARD,
        &format!("{REPORT} --root app"),
        &["--root app is not a directory"],
    );
}

/// Of `work`, `idle`, `spin` and the two instances of `scale`, three ran.
#[test]
fn kernels_and_instances_that_never_ran_are_listed() {
    let [scale, idle, twice] = ["void scale", "void idle", "T twice"].map(line);
    assert_says(
        &AWKWARD.run(REPORT).stdout,
        &[
            &format!(
                "Kernels that never ran: 2 of 5 Place Name \
                 awkward.hpp:{scale} lib::scale<float, Box<char>> awkward.hpp:{idle} idle "
            ),
            &format!(
                "Template instances that never ran: 1 of 2 Place Name awkward.hpp:{twice} lib::twice<float>"
            ),
        ],
    );
    assert_says(
        &AWKWARD
            .run(&format!("{REPORT} --markdown - --max-rows 1"))
            .stdout,
        &[&format!(
            "| `src/awkward.hpp:{scale}` | `lib::scale<float, Box<char>>` | … and 1 more"
        )],
    );
    let report = report(&AWKWARD, "build/app --profiles build/profiles");
    let unrun = list(&report["never_ran"])
        .iter()
        .map(|entry| json!([entry["line"], entry["is_kernel"]]));
    assert_eq!(
        Value::from_iter(unrun),
        json!([[twice, false], [scale, true], [idle, true]])
    );

    AWKWARD.run(&format!("{REPORT} --fail-under-kernels 60"));
    assert_fails(
        &AWKWARD,
        &format!("{REPORT} --fail-under-kernels 61"),
        &["kernels is 60.0% (3 of 5), below"],
    );
    assert_fails(
        &AWKWARD,
        &format!("{REPORT} --side host --fail-under-kernels 0"),
        &["found no kernel"],
    );
}

#[test]
fn the_percentage_of_branches_says_what_it_leaves_out() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write(
        "a.cpp",
        "inline int sign(int v) { return v < 0 ? -1 : 1; }\n\
         inline int low(int v) { return v < 9 ? v : 9; }\n\
         int main(int n, char **) { return n > 1 ? 1 : 0; }\n",
    );
    sandbox.run(&format!(
        "clang++ {COVERAGE} a.cpp -o app; gpu-pgo run ./app"
    ));
    let caveat = "the percentage of branches leaves out 2 functions with no branch data";
    let outcome = sandbox.attempt("gpu-pgo report app --fail-under-branches 51 --markdown summary");
    assert_says(&outcome.stdout, &[&format!("Note: {caveat}")]);
    assert_says(
        &outcome.stderr,
        &[&format!(
            "(1 of 2), below --fail-under-branches 51; {caveat}"
        )],
    );
    assert_says(
        &sandbox.run("cat summary").stdout,
        &[&format!("**Note:** {caveat}")],
    );
    let report = report(&sandbox, "app");
    for totals in [
        &report["totals"],
        &report["sides"]["host"],
        &report["files"][0]["totals"],
    ] {
        assert_eq!(totals["branches"]["functions_without_data"], 2);
    }
}
