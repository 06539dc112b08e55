//! The README's first command, which checks its own counts against the CPU's.

use gpu_pgo_testkit::{Sandbox, workspace};

#[test]
fn the_demo_shows_the_kernels_line_counts() {
    for llvm in [23, 22] {
        let sandbox = Sandbox::llvm(llvm);
        let root = shlex::try_quote(workspace().to_str().unwrap()).unwrap();
        let shown = sandbox
            .run(&format!("cd {root}; cargo xtask demo --llvm {llvm}"))
            .stdout;
        // 871 takes 178 steps, and 24 of the 1024 threads have no number.
        assert!(shown.contains("871 takes the most steps: 178"), "{shown}");
        assert!(shown.contains("|     24|    return;"), "{shown}");
        assert!(
            shown.ends_with("equal those worked out on the CPU.\n"),
            "{shown}"
        );
    }
}
