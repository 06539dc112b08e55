//! The counter modes, on the emulator: against the CPU, against arithmetic and against each other.

mod cost;
mod example;
mod limits;
mod profile;
mod random;
mod rewrite;

use gpu_pgo_tests_host::Sandbox;
use profile::Profile;

const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";
const PGO: &str = "-fprofile-generate";

/// Builds the program `name`. `options` are the wrapper's, and `flags` the compiler's.
fn build(sandbox: &Sandbox, name: &str, options: &str, gpu: &str, flags: &str) {
    sandbox.run(&format!(
        "gpu-pgo cc {options} clang++ --offload-arch={gpu} -w {flags} -o {name}"
    ));
}

/// Leaves the profiles in `name.out/`.
fn run(sandbox: &Sandbox, name: &str, gpu: &str, arguments: &str) {
    let outcome = sandbox.run(&format!(
        "rm -rf {name}.out; LLVM_PROFILE_FILE={name}.out/host.profraw \
         gpu-pgo emulate --gpus {gpu} -- ./{name} {arguments}"
    ));
    assert_eq!(outcome.stderr, "");
}

/// What the GPU counted in the last [`run`] of that program.
fn profile(sandbox: &Sandbox, name: &str) -> Profile {
    Profile::of_devices(&sandbox.path(&format!("{name}.out")))
}
