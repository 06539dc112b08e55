//! Launch values, and the builds that use them. Programs run on the emulator.

mod recording;
mod specialising;

use gpu_pgo_tests_host::{Outcome, Sandbox, Toolchain};
use std::sync::OnceLock;

const PRELUDE: &str = r#"
HIP='-nogpuinc --offload-arch=gfx942 -O3 -Werror'
cc() { gpu-pgo cc "$@"; }
emulate() { gpu-pgo emulate --gpus gfx942 "$@"; }
VALUES=launch-values.gfx942.app.profdata.txt
"#;

/// A folder with `fixtures/pgo/app.hip`, its builds `plain` and `training`, and `app.profdata`, which
/// is of a run with the divisor 7.
struct Trained(Sandbox);

impl Trained {
    fn new() -> Self {
        static BUILT: OnceLock<Trained> = OnceLock::new();
        let toolchain = Toolchain::quick(22);
        let built = BUILT.get_or_init(|| {
            let built = Self(Sandbox::lasting_with(toolchain, "pgo", env!("CARGO_TARGET_TMPDIR")));
            built.run(
                r#"cp "$FIXTURES"/{pgo/app.hip,wrapper/lean_hip.h} .
                   clang++ $HIP app.hip -o plain
                   cc clang++ $HIP -fprofile-generate -Wl,-u,__llvm_profile_reset_counters app.hip -o training
                   gpu-pgo run --emulate gfx942 -- ./training 7
                   gpu-pgo merge -o app.profdata"#,
            );
            built
        });
        let copy = Self(Sandbox::new(toolchain));
        let folder = shlex::try_quote(built.0.root().to_str().unwrap()).unwrap();
        copy.run(&format!("cp -a {folder}/. ."));
        copy
    }

    #[track_caller]
    fn run(&self, script: &str) -> Outcome {
        self.0.run(&format!("{PRELUDE}{script}"))
    }
}

/// What the program prints.
fn sum(divisor: i32) -> String {
    let of_thread = |index: i32| (0..3).map(move |round| (index * index + round) % divisor);
    format!("{}\n", 2 * (0..250).flat_map(of_thread).sum::<i32>())
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
