//! `gpu-pgo cc` in real builds. Programs run on the emulator.

mod ccache;
mod cmake;
mod compilers;
mod device_jobs;
mod device_links;
mod host_links;
mod installation;
mod plain_compiler;
mod profile_use;
mod sccache;

use gpu_pgo_tests_host::{Sandbox, Toolchain};

/// Shell words that every script of these tests may use.
const PRELUDE: &str = r#"
HIP='-nogpuinc --offload-arch=gfx90a -O2 -Werror'
COUNT=-fprofile-instr-generate
export CCACHE_DIR="$PWD/ccache"
cc() { gpu-pgo cc clang++ "$@"; }
"#;

/// A folder with the sources of `fixtures/wrapper`.
struct Project(Sandbox);

impl Project {
    fn new(llvm: u32) -> Self {
        Self::with(Toolchain::quick(llvm))
    }

    fn with(toolchain: &'static Toolchain) -> Self {
        let sandbox = Sandbox::new(toolchain);
        sandbox.run(r#"cp "$FIXTURES"/wrapper/* ."#);
        Self(sandbox)
    }

    #[track_caller]
    fn run(&self, script: &str) -> gpu_pgo_tests_host::Outcome {
        self.0.run(&format!("{PRELUDE}{script}"))
    }

    fn attempt(&self, script: &str) -> gpu_pgo_tests_host::Outcome {
        self.0.attempt(&format!("{PRELUDE}{script}"))
    }

    /// Builds with `script`, runs `./app`, and checks the counts that kernel.hip describes.
    #[track_caller]
    fn check(&self, script: &str) {
        self.check_on("gfx90a", script, "./app");
    }

    #[track_caller]
    fn check_on(&self, gpu: &str, script: &str, program: &str) {
        self.run(&format!(
            "rm -rf out\n{script}\n\
             LLVM_PROFILE_FILE=out/%m.profraw gpu-pgo emulate --gpus {gpu} -- {program}"
        ));
        let counts = self.0.counts(&format!("out/{gpu}.*"));
        assert_eq!(counts.of("every_fourth"), [200, 50], "{script}");
        assert_eq!(counts.of("grade"), [50, 10], "{script}");
    }
}
