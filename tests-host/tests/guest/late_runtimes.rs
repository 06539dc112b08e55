//! Python through ctypes: it does not matter what is loaded or started first, nor whether HSA loads tools.

use crate::{CODE_OBJECT, GPU, Run};
use gpu_pgo_tests_host::Sandbox;
use std::sync::OnceLock;

/// An HSA that looks for tools under a misspelt name, and so loads none, as AMD's does beside a profiler.
const DEAF: &str = "open_library=./deaf/libhsa-runtime64.so.1";

/// For ROCm 6.3, which runs with the system's C library, as Python needs.
fn python_programs() -> &'static Sandbox {
    static BUILT: OnceLock<Sandbox> = OnceLock::new();
    BUILT.get_or_init(|| {
        let folder = Sandbox::lasting(23, "guest-python", env!("CARGO_TARGET_TMPDIR"));
        folder.run(&format!(
            r#"build="gpu-pgo cc clang++ -O1 -fprofile-instr-generate -x hip --offload-arch={GPU}"
               $build -shared -fPIC "$FIXTURES"/guest/extension.hip -o extension.so
               $build {CODE_OBJECT} -DKERNEL=work -o work.elf
               clang -shared -fPIC -DLIBRARY "$FIXTURES"/guest/unseen.c -lamdhip64 -o unseen.so
               gpu-pgo cc clang -fprofile-instr-generate "$FIXTURES"/guest/unseen.c -o unseen
               mkdir deaf; hsa=libhsa-runtime64.so.1
               LC_ALL=C sed s/HSA_AMD_TOOL_PRIORITY/HSA_AMD_TOOL_PRIORITZ/g "$HIP_LIB_PATH"/$hsa > deaf/$hsa
               if cmp -s "$HIP_LIB_PATH"/$hsa deaf/$hsa; then exit 1; fi
               cp "$FIXTURES"/guest/steps.py ."#
        ));
        folder
    })
}

fn run(launcher: &str, command: &str) -> Run {
    let script = format!(
        r#"export HIP_LIBRARY=$HIP_LIB_PATH/libamdhip64.so LD_LIBRARY_PATH=$HIP_LIB_PATH
           emulate --dispatch-delay 200 -- {launcher} {command}"#
    );
    Run::with(python_programs(), &script)
}

fn python(launcher: &str, steps: &str) -> Run {
    run(launcher, &format!("/usr/bin/python3 steps.py {steps}"))
}

#[test]
fn an_extension_may_come_before_or_after_the_start_of_the_gpu_runtime() {
    for launcher in ["", "gpu-pgo run --"] {
        for hsa in ["", DEAF] {
            for order in ["load start", "start load"] {
                let run =
                    python(launcher, &format!("{hsa} {order} launch=1 launch=2")).ended(0, &[]);
                let entries = (run.entries("launch"), run.entries("work"));
                assert_eq!(entries, (2, 300), "{launcher} {hsa} {order}");
            }
        }
    }
}

#[test]
fn a_gpu_runtime_that_comes_after_every_module_is_found() {
    for hsa in ["", DEAF] {
        let run = python("gpu-pgo run --", &format!("{hsa} module=1 module=2")).ended(0, &[]);
        assert_eq!(run.entries("work"), 300, "{hsa}");
    }
    let run = run("", "unseen ./deaf/libhsa-runtime64.so.1 ./unseen.so").ended(0, &[]);
    assert_eq!(run.entries("work"), 100);
}

#[test]
fn the_temporary_folder_is_the_one_at_the_start() {
    let launcher = "gpu-pgo run -- env TMPDIR=. LLVM_PROFILE_FILE=%t/a.profraw";
    let run = python(launcher, "setenv=TMPDIR=profiles module=1").ended(0, &[]);
    assert_eq!(run.folder.counts("gfx*").of("work")[0], 100);
}

#[test]
fn a_second_hsa_is_named() {
    let steps = "load launch=1 init=./deaf/libhsa-runtime64.so.1";
    let run = python("", steps).ended(0, &["a second copy of HSA, ./deaf/"]);
    assert_eq!(run.entries("work"), 100);
}

#[test]
fn multiprocessing_workers_keep_their_counts_under_run() {
    for (steps, calls, blocks) in [
        ("launch=0 workers=fork:2 launch=1", 4, 5),
        ("workers=fork:2", 2, 4),
        ("workers=forkserver:2", 2, 4),
        ("launch=1 workers=spawn:2", 3, 5),
        // As a data loader's do, these stay on the host.
        ("launch=1 workers=fork:0", 3, 1),
    ] {
        let run = python("gpu-pgo run --", steps).ended(0, &[]);
        assert_eq!(
            (run.entries("launch"), run.entries("work")),
            (calls, 100 * blocks),
            "{steps}"
        );
    }
}
