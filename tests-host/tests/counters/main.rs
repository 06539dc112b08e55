//! The counter modes, on the emulator: against the CPU, against arithmetic and against each other.

mod limits;
mod random;
mod rewrite;

use gpu_pgo_tests_host::Sandbox;
use std::collections::BTreeMap;

const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";
const PGO: &str = "-fprofile-generate";

/// Totals and uniform counts, by the hash of each function's name.
type Raw = BTreeMap<u64, (Vec<u64>, Option<Vec<u64>>)>;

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

fn raw(sandbox: &Sandbox, name: &str) -> Raw {
    sandbox.run(&format!("cat {name}.out/gfx*.profraw > {name}.raw"));
    let file = std::fs::read(sandbox.path(&format!("{name}.raw"))).unwrap();
    let mut functions = Raw::new();
    for profile in gpu_pgo_profraw::decode(&file) {
        let (_, profile) = profile.unwrap();
        for function in profile.functions() {
            let counts = (profile.counts(&function), profile.uniform_counts(&function));
            functions.insert(function.name_ref, counts);
        }
    }
    functions
}
