//! A device job that runs in steps still does all that the job was to do.

use gpu_pgo_tests_host::Toolchain;

use crate::Project;

/// One whose driver drops profile flags, one that generates code in the compile, and one that
/// leaves that to the link.
const COMPILERS: [u32; 3] = [19, 22, 23];
const SOURCES: &str = "kernel.hip main.cpp";
const RELOCATABLE: &str = "-fgpu-rdc --hip-link kernel.hip helper.hip -x hip main.cpp";
const IS_FAST: &str = "grep -qa counters=fast app";

#[test]
fn debug_information_and_saved_temporaries() {
    for llvm in COMPILERS {
        let project = Project::new(llvm);
        project.check(&format!("cc $HIP -g $COUNT {SOURCES} -o app; {IS_FAST}"));
        project.run(
            "cc $HIP -g $COUNT --offload-device-only --no-gpu-bundle-output kernel.hip -o a.co
             llvm-dwarfdump --verify a.co; llvm-dwarfdump --name=every_fourth a.co | grep -q DW_TAG_subprogram",
        );
        project.check(&format!("cc $HIP -save-temps -fprofile-generate -c kernel.hip; cc $HIP -save-temps $COUNT {SOURCES} -o app; {IS_FAST}"));
    }
}

#[test]
fn saved_temporaries_keep_the_mapping_and_mcdc() {
    for llvm in [22, 23] {
        let project = Project::new(llvm);
        project.0.write(
            "a.hip",
            "#include \"lean_hip.h\"
             __global__ void kernel(int *p) { int i = __builtin_amdgcn_workitem_id_x(); if (i % 2 && i > 9) *p = 1; }
             int main() { int *p; if (hipMalloc(&p, 4)) return 1; kernel<<<1, 64>>>(p); }",
        );
        let report = project.run(
            "cc $HIP -w -save-temps $COUNT -fcoverage-mapping -fcoverage-mcdc a.hip -o app
             gpu-pgo run --emulate gfx90a -- ./app; gpu-pgo report app --side device --top 0",
        );
        // Among 64 lanes, each of the two conditions decides the branch by itself.
        let total = report.stdout.lines().find(|line| line.contains(".hipi"));
        assert!(
            total.is_some_and(|line| line.contains(" 2/2 ")),
            "{}",
            report.stdout
        );
    }
}

#[test]
fn both_offload_drivers_with_and_without_relocatable_code() {
    for llvm in [22, 23] {
        for driver in ["--offload-new-driver", "--no-offload-new-driver"] {
            for sources in [SOURCES, RELOCATABLE] {
                Project::new(llvm).check(&format!(
                    "cc $HIP {driver} $COUNT {sources} -o app; {IS_FAST}"
                ));
            }
        }
    }
}

#[test]
fn a_dependency_file_is_the_plain_compilers() {
    for llvm in COMPILERS {
        Project::new(llvm).run(
            "flags=\"$HIP -c -MD -MP kernel.hip -o a.o\"
             clang++ $flags -MF plain.d; cc $COUNT $flags -MF counted.d; grep -q helper.hip counted.d; cmp plain.d counted.d",
        );
    }
}

#[test]
fn a_job_that_is_too_long_for_a_command_line() {
    let project = Project::new(23);
    let macros = (0..30_000).map(|index| format!("'-DNAME_{index:0>80}=\"a b\"'\n"));
    project.0.write("long.rsp", String::from_iter(macros));
    project.check(&format!(
        "cc $HIP @long.rsp $COUNT {SOURCES} -o app; {IS_FAST}"
    ));
}

#[test]
fn each_diagnostic_comes_once() {
    for llvm in COMPILERS {
        let project = Project::new(llvm);
        project.0.write(
            "a.hip",
            "#warning from the front end\n\
             __attribute__((global)) void kernel(int *p) {\n\
             #pragma clang loop unroll(full)\n\
               while (*p) p += *p;\n\
               *p = 1;\n\
             }\n",
        );
        let flags = "-nogpuinc --offload-arch=gfx90a -O2 --offload-device-only -S a.hip \
                     -Wnonsense -Rpass-analysis=kernel-resource-usage";
        let (plain, counted) = (
            project.run(&format!("clang++ {flags}")).stderr,
            project.run(&format!("cc $COUNT {flags}")).stderr,
        );
        for words in [
            "warning: from the front end",
            "loop not unrolled",
            "Function Name: ",
            "'-Wnonsense'",
        ] {
            let times = [&plain, &counted].map(|said| said.matches(words).count());
            assert!(times[0] > 0 && times[0] == times[1], "{words}: {counted}");
        }
    }
}

#[test]
fn the_output_is_the_same_every_time_and_no_file_is_left() {
    for llvm in COMPILERS {
        Project::new(llvm).run(
            "mkdir temporary; export TMPDIR=$PWD/temporary
             for product in '-S -emit-llvm' '-c -emit-llvm' -S; do for try in 1 2; do
               cc $HIP $COUNT --offload-device-only $product -x hip - -o - <kernel.hip >$try
             done; cmp 1 2; done; grep -q counters=fast 1
             test -z \"$(ls temporary)\"",
        );
    }
}

#[test]
fn a_device_link_may_drop_unused_sections() {
    for llvm in COMPILERS {
        Project::new(llvm).check(&format!(
            "cc $HIP -Xoffload-linker --gc-sections $COUNT {SOURCES} -o app"
        ));
    }
}

#[test]
fn a_compiler_that_loads_nothing_has_its_jobs_run_for_it() {
    let project = Project::with(Toolchain::with("--compiler static"));
    project.check(&format!("cc $HIP $COUNT {SOURCES} -o app; {IS_FAST}"));
    project.check(&format!("cc $HIP $COUNT {RELOCATABLE} -o app; {IS_FAST}"));
    let failed = project.attempt("cc $HIP $COUNT -c kernel.hip -fnonsense");
    assert_eq!(
        (failed.status, failed.stderr.matches("-fnonsense").count()),
        (1, 1)
    );
    let said = project.run("gpu-pgo flags --compile clang++").stderr;
    assert!(said.contains("it counts with `wave`"), "{said}");
    project.check(&format!(
        "clang++ $HIP $COUNT {SOURCES} $(gpu-pgo flags clang++) -o app"
    ));
}

/// 82d8fd2's `gpu-pgo flags` named the library in an installation as a pass plugin.
#[test]
fn flags_that_name_the_library_as_a_plugin_still_work() {
    Project::new(23).check(&format!(
        "gpu-pgo unpack installed
         clang++ $HIP $COUNT -fprofile-update=atomic -fno-integrated-cc1 -Xclang -mllvm -Xclang -offload-pgo-sampling=0 \
           -Xclang -fpass-plugin=installed/lib/libgpu_pgo_device_ir.so -Xclang -plugin-arg-gpu_pgo -Xclang counters=fast \
           {SOURCES} $(gpu-pgo flags --link) -o app; {IS_FAST}"
    ));
}

#[test]
fn what_cannot_be_counted_is_built_without_counters_and_named() {
    let project = Project::new(23);
    for (flags, cause) in [
        (
            "--offload-arch=amdgcnspirv -nogpulib",
            "amdgcnspirv cannot be counted",
        ),
        (
            "--offload-arch=gfx90a -mllvm -profile-correlate=binary",
            "profile correlation",
        ),
    ] {
        let outcome = project.run(&format!(
            "cc -nogpuinc {flags} $COUNT --offload-device-only -S -emit-llvm kernel.hip -o -"
        ));
        assert!(outcome.stdout.contains("every_fourth"));
        assert!(!outcome.stdout.contains("__profc_") && !outcome.stdout.contains("instrprof"));
        assert_eq!(
            outcome.stderr.matches(cause).count(),
            1,
            "{}",
            outcome.stderr
        );
    }
    project.run(&format!(
        "cc $HIP $COUNT -mllvm -profile-correlate=binary {SOURCES} -o app; gpu-pgo emulate -- ./app"
    ));
    project.check(&format!(
        "cc $HIP $COUNT -Xarch_host -mllvm=-profile-correlate=binary {SOURCES} -o app"
    ));
}

#[test]
fn no_code_calls_the_hosts_recorders_of_values() {
    let project = Project::new(22);
    project.0.write(
        "a.cu",
        "__attribute__((global)) void kernel(void (*call)(), char *to, char *from, long size) {
           call(); __builtin_memcpy(to, from, size);
         }",
    );
    for gpu in ["-x hip --offload-arch=gfx90a", "--offload-arch=sm_90"] {
        for temporaries in ["", "-save-temps"] {
            let assembly = project.run(&format!(
                "cc -w -nogpuinc {gpu} {temporaries} --offload-device-only -O2 -fprofile-generate -S a.cu -o -"
            ));
            assert!(assembly.stdout.contains("__gpu_pgo_"));
            assert!(
                !assembly.stdout.contains("__llvm_profile_instrument_"),
                "{gpu} {temporaries}"
            );
        }
    }
}

#[test]
fn fast_math_goes_with_options_that_only_hip_has() {
    for llvm in [19, 22] {
        let project = Project::new(llvm);
        let flags = "-ffast-math -g -std=c++20 -pedantic --gpu-max-threads-per-block=256 -fgpu-allow-device-init";
        let said = project
            .run(&format!("cc $HIP $COUNT {flags} -c kernel.hip"))
            .stderr;
        assert_eq!(said, "");
        project.check("cc $HIP $COUNT --hip-link kernel.o main.cpp -o app");
    }
}

/// CUDA's back end fuses a multiply and an add even where the IR does not allow it.
#[test]
fn cuda_rounds_as_the_plain_build_does() {
    let project = Project::new(23);
    project.0.write(
        "a.cu",
        "__attribute__((global)) void kernel(float *p) {\n#pragma clang fp contract(off)\n p[0] = p[1] * p[2] + p[3]; }",
    );
    for (contraction, is_fused) in [("", true), ("-ffp-contract=off", false)] {
        for compiler in ["clang++", "cc $COUNT"] {
            let ptx = project.run(&format!(
                "{compiler} -nogpuinc -w --offload-arch=sm_90 --offload-device-only -O2 {contraction} -S a.cu -o -"
            ));
            assert_eq!(
                ptx.stdout.contains("fma.rn.f32"),
                is_fused,
                "{compiler} {contraction}"
            );
        }
    }
}

#[test]
fn reading_and_writing_real_units_changes_nothing() {
    for llvm in 18..=24 {
        let project = Project::new(llvm);
        project.0.write(
            "a.hip",
            "#include <stdexcept>\n#include \"kernel.hip\"\n\
             int guarded() try { return launch(); } catch (std::exception &) { throw std::runtime_error(\"; }\"); }",
        );
        let mut units = vec![
            "--offload-device-only -O0 -g",
            "--offload-device-only -O3 -g -fgpu-rdc -flto",
            "--offload-host-only -g",
        ];
        units.extend((llvm == 23).then_some(
            "--offload-device-only -O3 -Xarch_device -fsanitize=undefined -fsanitize-trap",
        ));
        for flags in units {
            let ir = project.run(&format!(
                "clang++ -w -nogpuinc --offload-arch=gfx90a {flags} -Xclang -fprofile-instrument=clang -S -emit-llvm a.hip -o -"
            ));
            assert!(ir.stdout.contains("@__profc_"));
            let written = gpu_pgo_device_ir::read_and_write(&ir.stdout).unwrap();
            assert!(written == ir.stdout, "clang {llvm} {flags}");
        }
    }
}
