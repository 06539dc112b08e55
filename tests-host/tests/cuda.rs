//! CUDA, as far as a machine without an NVIDIA GPU can tell. With one, `tests-gpu/cuda` runs too.

use gpu_pgo_tests_host::{Sandbox, Toolchain, workspace, xtask};
use std::io::Write;
use std::sync::LazyLock;

const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";
const CUDA: &str = "gpu-pgo cc clang++ --offload-arch=sm_90";
const CUDART: &str = "-lcudart_static -ldl -lrt -pthread";
const TESTS: &str = r#""$FIXTURES"/../tests-gpu/cuda"#;

/// Holds a stand-in `libcuda.so.1`, a stand-in CUDA runtime in `runtime/`, and `steps`, a program on
/// the driver's API.
static STAND_IN: LazyLock<Sandbox> = LazyLock::new(|| {
    let sandbox = Sandbox::lasting(23, "stand-in-driver", env!("CARGO_TARGET_TMPDIR"));
    sandbox.run(&format!(
        r#"headers=-I$CUDA_LIB_PATH/../include
        clang++ "$headers" -shared -fPIC -Wl,-soname,libcuda.so.1,-Bsymbolic "$FIXTURES"/cuda/stand-in-driver.cpp -o libcuda.so.1
        mkdir runtime
        clang++ "$headers" -fPIC -c "$FIXTURES"/cuda/stand-in-runtime.cpp -o runtime.o
        llvm-ar rc runtime/libcudart_static.a runtime.o
        for version in 12 13; do
          name=libcudart.so.$version
          echo "$name {{ global: *; }};" > versions
          clang++ -shared runtime.o -Wl,-soname,$name,-Bsymbolic,--version-script=versions -o runtime/$name
        done
        ln -s libcudart.so.12 runtime/libcudart.so
        gpu-pgo cc clang++ "$headers" -fprofile-instr-generate {TESTS}/Inputs/driver-steps.cpp libcuda.so.1 -o steps
        {CUDA} --offload-device-only -O1 -fprofile-instr-generate -c {TESTS}/driver-api.cu -o work.cubin"#
    ));
    sandbox
});

/// The start of a script that uses the stand-in, whose folder is then `$STAND_IN`.
fn with_stand_in() -> String {
    let folder = shlex::try_quote(STAND_IN.root().to_str().unwrap()).unwrap();
    format!("STAND_IN={folder}; export LD_LIBRARY_PATH=$STAND_IN;")
}

/// Asks Linux, not the runner, whose "unsupported" may also mean a broken probe or an unfit compiler.
fn has_nvidia_gpu() -> bool {
    let is_gpu = |name: &str| {
        name.strip_prefix("nvidia")
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let mut devices = std::fs::read_dir("/dev").unwrap().flatten();
    devices.any(|device| is_gpu(&device.file_name().to_string_lossy()))
}

#[test]
fn the_hardware_tests_build_and_run_where_there_is_a_gpu() {
    let sandbox = Sandbox::llvm(23);
    let pytorch = "python3 -c 'import torch; assert torch.cuda.is_available()'";
    let has_pytorch = has_nvidia_gpu() && sandbox.attempt(pytorch).status == 0;
    let features = if has_pytorch { "--feature pytorch" } else { "" };
    let report = sandbox
        .run(&format!("run_gpu_tests {features} {TESTS}"))
        .stdout;
    if has_nvidia_gpu() {
        let expected = format!(" 0 failed, {} unsupported ", u8::from(!has_pytorch));
        assert!(report.contains(&expected), "{report}");
        if !has_pytorch {
            say("SKIPPED: tests-gpu/cuda/python.cu needs PyTorch for CUDA\n");
        }
        return;
    }
    assert!(report.contains(" 0 passed, 0 failed, "), "{report}");
    let bundle = xtask().args(["bundle", "--pytorch"]).output();
    let bundle = bundle.expect("cargo starts");
    let errors = String::from_utf8_lossy(&bundle.stderr);
    assert!(bundle.status.success(), "{errors}");
    assert!(workspace().join("target/cuda-bundle.tar.gz").exists());
    let summary = report.lines().last().unwrap();
    say(&format!(
        "SKIPPED: tests-gpu/cuda is built, and needs an NVIDIA GPU to run, and for python.cu, PyTorch\n{summary}\n"
    ));
}

/// Writes past the harness, which hides what a passing test prints.
fn say(message: &str) {
    std::io::stderr().write_all(message.as_bytes()).unwrap();
}

#[test]
fn a_program_builds_with_cuda_13() {
    Sandbox::new(Toolchain::with("--cuda 13")).run(&format!(
        "{CUDA} {COVERAGE} {TESTS}/coverage.cu -lcudart -o program
        grep -qa __gpu_pgo_unit program
        readelf -d program | grep -F '[libcudart.so.13]'"
    ));
}

#[test]
fn ptxas_takes_the_ptx_of_every_mode_and_level() {
    let script = format!(
        r#"ptxas=$(dirname "$CUDA_LIB_PATH")/bin/ptxas
        for build in 'wave -O0 {COVERAGE}' 'fast -O3 -fprofile-generate' 'hit -O2 -g {COVERAGE} -fcoverage-mcdc'; do
          GPU_PGO_COUNTERS=${{build%% *}} {CUDA} ${{build#* }} --offload-device-only -S {TESTS}/units.cu -o units.ptx
          grep -q __gpu_pgo_unit units.ptx
          "$ptxas" --warning-as-error -arch=sm_90 units.ptx -o units.cubin
        done"#
    );
    for llvm in 21..=24 {
        Sandbox::llvm(llvm).run(&script);
    }
}

#[test]
fn no_cycle_keeps_two_entries() {
    let sandbox = Sandbox::llvm(23);
    let cycles_with_two_entries = |flags: &str| {
        let cycles = sandbox.run(&format!(
            "{CUDA} -O3 {flags} --offload-device-only -c -emit-llvm {TESTS}/two-entry-cycles.cu -o - |
             opt -passes='print<cycles>' -disable-output"
        ));
        let entries = cycles.stderr.split("entries(").skip(1);
        entries
            .filter(|rest| rest.split(')').next().unwrap().contains(' '))
            .count()
    };
    assert_ne!(cycles_with_two_entries(""), 0);
    assert_eq!(cycles_with_two_entries(COVERAGE), 0);
}

#[test]
fn an_image_recorded_on_an_h100_drains_to_the_cpus_counts() {
    let sandbox = Sandbox::llvm(23);
    sandbox.run(&format!(
        r#"{} gunzip < "$FIXTURES"/cuda/same-counts.h100.gz > recording
        "$STAND_IN"/steps device=0 module_only=recording collect collect
        clang++ -x c++ -fprofile-instr-generate=cpu.profraw {TESTS}/same-counts.cu -o cpu && ./cpu"#,
        with_stand_in()
    ));
    let device = sandbox.counts("sm_90.*.default.profraw");
    let cpu = sandbox.counts("cpu.profraw");
    assert_eq!(device.of("everyIndex"), [7 * 150]);
    for function in ["visit", "visit_digits"] {
        assert_eq!(device.0[function], cpu.0[function], "{function}");
    }
}

#[test]
fn modules_and_libraries_are_drained_on_a_stand_in_with_two_devices() {
    let report = Sandbox::llvm(23).run(&format!(
        "{} run_gpu_tests --keep-going --feature stand-in --feature multi-device {TESTS}/driver-api.cu",
        with_stand_in()
    ));
    assert!(report.stdout.contains(" 1 passed,"), "{report:?}");
}

#[test]
fn a_runtime_that_started_before_us_is_reached_on_the_stand_in() {
    let report = Sandbox::llvm(23).run(&format!(
        r#"{} run_gpu_tests --keep-going --feature stand-in --cuda-lib-path "$STAND_IN"/runtime {TESTS}/late-library.cu"#,
        with_stand_in()
    ));
    assert!(report.stdout.contains(" 1 passed,"), "{report:?}");
}

#[test]
fn faults_hangs_and_forks_leave_the_program_alone_on_the_stand_in() {
    Sandbox::llvm(23).run(&format!(
        r#"{} scenario() {{ bash {TESTS}/../Inputs/scenario.sh "$@"; }}
        start=("$STAND_IN"/steps device=0 "module=$STAND_IN/work.cubin" launch=1)
        scenario 'A copy never returns' work=300,75 status=3 'warning=not answered in 5s' -- \
          env STAND_IN_BLOCK_AT=4 GPU_PGO_WAIT=1 "${{start[@]}}" collect launch=4 try_collect \
          device=1 "module=$STAND_IN/work.cubin" launch=2 exit=3 &
        for error in 700 226 721 810 911; do
          scenario "Fault $error" work=100,25 status=3 "warning=faulted .CUDA error $error.* are lost" -- \
            env STAND_IN_FAULT_AT=2 STAND_IN_FAULT_IS=$error "${{start[@]}}" collect launch=2 exit=3
        done
        scenario 'A drain waits for a kernel that waits for another thread' work=700,175 -- \
          env STAND_IN_HANG_AT=2 STAND_IN_WAKE_AT=4 "${{start[@]}}" launch=2 \
          meanwhile=3 device=0 "module=$STAND_IN/work.cubin" launch=4 collect _exit
        scenario Hang work=300,75 'warning=still running' -- \
          env STAND_IN_HANG_AT=2 GPU_PGO_WAIT=0.05 "${{start[@]}}" launch=2
        scenario Fork work=300,75 -- "${{start[@]}}" fork=1 try_collect launch=2
        wait $!"#,
        with_stand_in()
    ));
}

#[test]
fn without_a_gpu_the_program_behaves_as_it_would_and_writes_its_host_profile() {
    let sandbox = Sandbox::llvm(23);
    sandbox.run(&format!(
        "{CUDA} {TESTS}/coverage.cu {CUDART} -o plain
        {CUDA} {COVERAGE} {TESTS}/coverage.cu {CUDART} -o counted"
    ));
    let [plain, counted] = ["plain", "counted"]
        .map(|program| sandbox.attempt(&format!("CUDA_VISIBLE_DEVICES= ./{program}")));
    assert_eq!(
        (counted.status, &*counted.stdout, &*counted.stderr),
        (plain.status, "sum 0\n", "")
    );
    assert_eq!(sandbox.run("ls *.profraw").stdout, "default.profraw\n");
    assert_eq!(sandbox.counts("default.profraw").of("main")[0], 1);
}

#[test]
fn clang_20_is_told_what_it_lacks() {
    let outcome = Sandbox::llvm(20).attempt(&format!("{CUDA} {COVERAGE} -c {TESTS}/coverage.cu"));
    assert_ne!(outcome.status, 0);
    assert!(
        outcome
            .stderr
            .contains("need clang 21 or later, and this is clang 20"),
        "{outcome:?}"
    );
}
