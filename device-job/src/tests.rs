use std::ffi::OsString;

use gpu_pgo_contract::counting::{Counting, Mode};

use super::*;

const AMD: &str = "-cc1 -triple amdgcn-amd-amdhsa -fprofile-instrument=clang";
const USE: &str =
    "-cc1 -triple amdgcn-amd-amdhsa -fcuda-is-device -O2 -fprofile-instrument-use-path=p";
const HIP_HOST: &str =
    "-cc1 -triple x86_64-pc-linux-gnu -aux-triple amdgcn-amd-amdhsa -fprofile-instrument=llvm";

fn job(line: &str) -> Job {
    Job {
        program: "clang".into(),
        args: line.split(' ').map(OsString::from).collect(),
    }
}

fn line(job: &Job) -> String {
    job.args.join(" ".as_ref()).into_string().unwrap()
}

#[test]
fn each_kind_of_job_gets_its_task() {
    let (amd, nvidia) = (
        || Some(Task::Count(Vendor::Amd)),
        Some(Task::Count(Vendor::Nvidia)),
    );
    let uncounted = |obstacle| Some(Task::LeaveUncounted(obstacle));
    for (line, expected) in [
        (format!("{AMD} -emit-obj"), amd()),
        (format!("{AMD} -S -triple amdgpu9.0a-amd-amdhsa"), amd()),
        (format!("{AMD} -S -triple nvptx64-nvidia-cuda"), nvidia),
        (
            format!("{AMD} -S -mllvm -debug-info-correlate=false"),
            amd(),
        ),
        (format!("{AMD} -S -fprofile-instrument=none"), None),
        (format!("{AMD} -emit-llvm-bc -disable-llvm-passes"), None),
        (
            format!("{AMD} -emit-llvm-bc -disable-llvm-passes -plugin-arg-gpu_pgo updates=invalid"),
            amd(),
        ),
        (format!("{AMD} -E"), None),
        (
            format!("{USE} -emit-obj"),
            Some(Task::UseProfile(Vendor::Amd)),
        ),
        (format!("{USE} -emit-obj -O0"), None),
        (format!("{USE} -S -emit-llvm"), None),
        (
            format!("{USE} -emit-obj -fprofile-instrument=csllvm"),
            amd(),
        ),
        (format!("{AMD} -emit-obj -fsyntax-only"), None),
        (format!("{AMD} -D -S"), None),
        (
            format!("{AMD} -S -mllvm --profile-correlate=binary"),
            uncounted(Obstacle::Correlation),
        ),
        (
            format!("{AMD} -emit-llvm-bc -disable-llvm-passes -triple spirv64-amd-amdhsa"),
            uncounted(Obstacle::Spirv),
        ),
        (
            "-cc1 -triple nvptx64-nvidia-cuda -S -fopenmp-is-target-device".into(),
            uncounted(Obstacle::OpenMpTarget),
        ),
        (format!("{HIP_HOST} -emit-obj"), None),
        (
            format!("{HIP_HOST} -emit-obj -mllvm -profile-correlate=binary"),
            None,
        ),
        (
            format!("{HIP_HOST} -emit-obj -fgpu-rdc"),
            Some(Task::MendHost),
        ),
        (
            format!("{HIP_HOST} -emit-obj -fgpu-rdc -plugin-arg-gpu_pgo constructors=whole"),
            None,
        ),
        (
            "-cc1as -triple amdgcn-amd-amdhsa -fprofile-instrument=clang -S".into(),
            None,
        ),
    ] {
        let job = job(&line);
        let found = Product::of(&job).and_then(|_| task(&job, &Options::of(&job).unwrap()));
        assert_eq!(found, expected, "{line}");
    }
}

#[test]
fn options_read_back_and_bad_ones_are_named() {
    for (mode, period, splits_constructors) in [(Mode::Hit, "8", false), (Mode::Fast, "1", true)] {
        let counting = Counting {
            mode,
            sample: period.parse().unwrap(),
        };
        let options = Options {
            counting,
            has_values: splits_constructors,
            explains: !splits_constructors,
            splits_constructors,
            saves_invalid_updates: !splits_constructors,
        };
        let mut job = job(AMD);
        job.args.extend(options.arguments());
        assert_eq!(Options::of(&job).unwrap(), options);
    }
    for (setting, named) in [("counters=quick", "`quick`"), ("sample=6", "`6`")] {
        let error = Options::of(&job(&format!("{AMD} -plugin-arg-gpu_pgo {setting}"))).unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
    }
}

#[test]
fn only_our_library_is_taken_out() {
    let given = job(&format!(
        "-cc1 -load /a/{HOOK} -load /a/theirs.so -fpass-plugin=/a/{HOOK} -fpass-plugin=x.so"
    ));
    assert!(names_hook_as_plugin(&given));
    assert_eq!(
        line(&without_hook(&given)),
        "-cc1 -load /a/theirs.so -fpass-plugin=x.so"
    );
}

#[test]
fn later_steps_repeat_nothing_that_the_first_has_done() {
    let given = job(
        "-cc1 -emit-obj -O3 -mlink-builtin-bitcode ocml.bc -target-feature -xnack -include a.h -D -fprofile-x \
         -dependency-file a.d -MT a.o -sys-header-deps -fprofile-instrument=clang -fcoverage-mapping -fsanitize=address \
         -mllvm -amdgpu-internalize-symbols -mllvm -other -debug-info-kind=constructor -o a.o -x hip a.hip",
    );
    assert_eq!(
        line(&arguments::after_the_source(&given)),
        "-cc1 -O3 -target-feature -xnack -D -fprofile-x -mllvm -other -debug-info-kind=constructor"
    );
}

#[test]
fn cuda_fuses_freely_unless_told_otherwise() {
    for (flags, expected) in [
        ("-x cuda", true),
        ("-ffp-contract=off -x cuda", false),
        ("-ffp-contract=fast-honor-pragmas -x hip", false),
        ("-ffp-contract=on -ffp-contract=fast -x hip", true),
        ("-ffp-contract=fast -x ir", false),
    ] {
        assert_eq!(arguments::fuses_freely(&job(flags)), expected, "{flags}");
    }
}
