//! The runtime inside programs that we did not write, and on a ROCm that behaves as later ones do.
//! All of it runs on the emulator.

mod faults;
mod late_runtimes;
mod loader;
mod queues;
mod signals;
mod under_run;

use gpu_pgo_tests_host::{Combination, Outcome, Sandbox, Toolchain};
use std::sync::OnceLock;

const GPU: &str = Combination::CURRENT.gpu;

/// A folder with `hip-steps`, `hsa-steps` and their code objects, for ROCm 7.
fn programs() -> &'static Sandbox {
    static BUILT: OnceLock<Sandbox> = OnceLock::new();
    BUILT.get_or_init(|| {
        let toolchain = Toolchain::with(Combination::CURRENT.options);
        let folder = Sandbox::lasting_with(toolchain, "guest", env!("CARGO_TARGET_TMPDIR"));
        folder.run(&format!(
            r#"clang++ -shared -fPIC -DAMD_INTERNAL_BUILD -I"$HIP_INCLUDE_PATH"/hsa "$FIXTURES"/guest/rocm.cpp -o librocm.so
               build="gpu-pgo cc clang++ -O1 -fprofile-instr-generate" hip="-x hip --offload-arch={GPU}"
               link=(-L. -Wl,-rpath,"$PWD" -lrocm -lhsa-runtime64)
               $build $hip "$FIXTURES"/guest/hip-steps.hip "${{link[@]}}" -o hip-steps
               $build "$FIXTURES"/guest/hsa-steps.cpp "${{link[@]}}" -o hsa-steps
               for name in work in_module; do
                 $build $hip {CODE_OBJECT} -DKERNEL=$name -o $name.elf
               done"#
        ));
        folder
    })
}

/// Its kernel is entered 100 times a block.
const CODE_OBJECT: &str = r#"--offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib "$FIXTURES"/released/kernel.hip"#;

/// One run of those programs, in a folder of its own.
struct Run {
    folder: Sandbox,
    outcome: Outcome,
}

impl Run {
    /// `script` finds the programs on its `PATH`, and `emulate` runs one on two GPUs.
    fn of(script: &str) -> Self {
        Self::with(programs(), script)
    }

    fn with(programs: &Sandbox, script: &str) -> Self {
        let folder = Sandbox::new(programs.toolchain);
        let outcome = folder.attempt(&format!(
            r#"ln -s '{}'/* .; PATH=$PWD:$PATH; ulimit -c 0
               emulate() {{ timeout 120 gpu-pgo emulate --gpus {GPU},{GPU} "$@"; }}
               {script}"#,
            programs.root().display()
        ));
        Self { folder, outcome }
    }

    /// The program ended with this status, and we said one line for each of these, or else nothing.
    #[track_caller]
    fn ended(self, status: i32, warnings: &[&str]) -> Self {
        let lines = self.outcome.stderr.lines();
        let ours =
            Vec::from_iter(lines.filter(|line| line.starts_with("LLVM Profile Warning: gpu-pgo")));
        let are_those = ours.len() == warnings.len()
            && ours
                .iter()
                .zip(warnings)
                .all(|(line, words)| line.contains(words));
        assert!(
            self.outcome.status == status && are_those,
            "{:?}",
            self.outcome
        );
        self
    }

    /// How often the function was entered, over all profiles.
    #[track_caller]
    fn entries(&self, function: &str) -> u64 {
        let counts = self.folder.counts("$(find . -name '*.profraw' -size +0)");
        counts.0.get(function).map_or(0, |counters| counters[0])
    }

    /// How many packets the runtime has put into the program's queues.
    fn packets(&self) -> usize {
        self.outcome.stdout.matches("packet").count()
    }
}
