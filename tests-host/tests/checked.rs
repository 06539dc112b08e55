//! `cargo xtask env --checked`, with which some of the other tests run.

use gpu_pgo_contract::libraries::{EMULATOR, HOOK, RUNTIME};
use gpu_pgo_tests_host::{Sandbox, Toolchain};

#[test]
fn each_library_has_overflow_checks_only_when_asked() {
    for (options, expected) in [("--llvm 23 --checked", 0), ("--llvm 23", 1)] {
        let sandbox = Sandbox::new(Toolchain::with(options));
        sandbox.run("gpu-pgo unpack .");
        for library in [RUNTIME, HOOK, EMULATOR] {
            let search = format!("grep -q 'attempt to subtract with overflow' lib/{library}");
            let status = sandbox.attempt(&search).status;
            assert_eq!(status, expected, "{library} with {options}");
        }
    }
}
