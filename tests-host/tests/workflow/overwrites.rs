//! No option writes over a program, a profile or a source.

use super::*;

#[test]
fn an_output_spares_every_input() {
    let sandbox = with_host_program();
    sandbox.run(&format!(
        "cp host.c table.def; clang {COVERAGE} -x c table.def -o other; ln -s host link; cp host.c test.hip
        gpu-pgo run -- sh -c './host; ./other'; gpu-pgo merge; gpu-pgo report host --json base.json
        mkdir pages; ln -s ../host pages/index.html
        find . -type f -exec sha256sum {{}} + > sums.new; grep -v sums.new sums.new > sums"
    ));
    let refused = |command: &str, kind: &str| {
        let outcome = sandbox.attempt(command);
        assert_ne!(outcome.status, 0, "{command}");
        assert_says(&outcome.stderr, &["will not write over", kind]);
    };
    let raw = "$(ls profiles/*.profraw | head -1)";
    for (file, kind) in [
        ("host", "a binary"),
        ("link", "a binary"),
        ("test.hip", "a source file"),
        (raw, "a raw profile"),
    ] {
        for option in ["lcov", "cobertura", "json", "markdown"] {
            refused(&format!("gpu-pgo report --{option} {file} other"), kind);
        }
        refused(
            &format!("gpu-pgo report --html {file} other"),
            "not a directory",
        );
        refused(&format!("gpu-pgo merge -o {file}"), kind);
        refused(&format!("gpu-pgo emulate --stats {file} -- true"), kind);
        refused(&format!("run_gpu_tests --junit {file} test.hip"), kind);
    }
    refused("gpu-pgo report --json host", "a binary");
    refused("gpu-pgo report host --html pages", "a binary");
    refused("gpu-pgo report host --lcov default.profdata", "a profile");
    refused(
        "gpu-pgo report other --lcov first --json table.def",
        "an input",
    );
    refused(
        "gpu-pgo report host --baseline base.json --json ./base.json",
        "an input",
    );
    assert_fails(
        &sandbox,
        "gpu-pgo report host --lcov first --json ./first",
        &["two options write to"],
    );
    sandbox.run("sha256sum --check --quiet sums; test ! -e first");

    sandbox.run("gpu-pgo merge; gpu-pgo report host --json base.json --lcov /dev/null --cobertura /dev/null");
}
