//! The rocThrust example, by the commands of its README.

use std::fs;

use gpu_pgo_tests_host::{Sandbox, Toolchain, workspace};

#[test]
fn each_lambda_has_its_own_counts() {
    let read =
        |name| fs::read_to_string(workspace().join("examples/rocthrust").join(name)).unwrap();
    let (readme, source) = (read("README.md"), read("lambdas.hip"));
    let sandbox = Sandbox::new(Toolchain::with("--llvm 23 --rocm 6.3 --with rocthrust"));
    sandbox.write("lambdas.hip", &source);
    let commands = readme
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("sh")
        .unwrap();
    // rocThrust needs the headers that other tests leave out.
    let output = sandbox.run(&format!("unset CPATH{commands}")).stdout;
    assert!(output.starts_with("as on the CPU\n"));

    let lcov = sandbox.run("gpu-pgo report lambdas --lcov -").stdout;
    for (code, count) in [
        ("if (number % 2 == 0) {", 1000),
        ("return number / 2;", 500),
        ("return 3 * number + 1;", 500),
        ("thrust::transform(", 1),
        ("int surplus", 0),
        ("return number - surplus;", 0),
        ("thrust::transform_if(", 1),
        ("if (results[", 1000),
    ] {
        let line = 1 + source.lines().position(|line| line.contains(code)).unwrap();
        assert!(
            lcov.contains(&format!("\nDA:{line},{count}\n")),
            "{code}\n{lcov}"
        );
    }
}
