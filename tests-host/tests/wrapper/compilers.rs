//! Compilers other than a plain, recent clang.

use gpu_pgo_tests_host::Toolchain;

use crate::Project;

#[test]
fn clang_19() {
    let project = Project::new(19);
    project.check("cc $HIP $COUNT kernel.hip main.cpp -o app");
    project
        .check("cc $HIP $COUNT -fgpu-rdc --hip-link kernel.hip helper.hip -x hip main.cpp -o app");
}

#[test]
fn a_code_object_under_each_spelling_of_the_triple() {
    for (llvm, target) in [
        (18, "amdgcn-amd-amdhsa -mcpu=gfx90a"),
        (24, "amdgcn-amd-amdhsa -mcpu=gfx90a"),
        (24, "amdgpu9.0a-amd-amdhsa"),
    ] {
        let project = Project::new(llvm);
        project
            .0
            .write("a.cl", "kernel void work(global int *out) { *out = 1; }");
        let outcome = project.run(&format!(
            "gpu-pgo cc clang -nogpulib -O2 $COUNT --target={target} a.cl -o a.co; llvm-readelf -S a.co"
        ));
        assert!(outcome.stdout.contains("__gpu_pgo_spread"), "{target}");
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn a_static_clang_only_lists_its_jobs_when_asked_to() {
    let project = Project::with(Toolchain::with("--compiler static --rocm 7.2"));
    let listed = project.run("cc $HIP $COUNT -### -c kernel.hip").stderr;
    assert!(listed.contains(r#""-cc1""#), "{listed}");
    assert!(!project.0.path("kernel.o").exists());
}

#[test]
fn doctor_prints_what_the_probe_found() {
    for (llvm, findings) in [
        (
            19,
            [
                "the driver keeps them from AMD GPUs",
                "own sampling: none",
                "CUDA: cannot be counted",
            ],
        ),
        (
            24,
            [
                "and amdgpu-amd-amdhsa",
                "own sampling: yes",
                "CUDA: can be counted",
            ],
        ),
    ] {
        let said = Project::new(llvm)
            .attempt("gpu-pgo doctor --compiler clang++")
            .stdout;
        assert!(
            findings.iter().all(|finding| said.contains(finding)),
            "{said}"
        );
    }
}

#[test]
fn debians_hipccs() {
    for (hipcc, llvm) in [("$HIPCC_SYSTEM", 19), ("$HIPCC_SID", 23)] {
        let project = Project::with(Toolchain::with(&format!("--llvm {llvm} --hipcc")));
        // Each looks for the clang that Debian built it with, by name.
        let set_up = format!(
            r#"export HIP_PLATFORM=amd HIP_CLANG_PATH="$PWD/llvm/bin" ROCM_PATH="$HIP_INCLUDE_PATH/.."
            export {{,HIP_}}DEVICE_LIB_PATH="$HIP_LIB_PATH/amdgcn/bitcode" HIP_CLANG_INCLUDE_PATH="$PWD/llvm/bin"
            hipcc() {{ gpu-pgo cc "{hipcc}" -nogpuinc --offload-arch=gfx90a $COUNT "$@"; }}"#
        );
        project.run(
            r#"mkdir -p llvm/bin; cp kernel.hip kernel.cpp
            for version in '' $(seq -f -%g 15 25); do ln -s "$TOOLCHAIN_BIN/clang++" "llvm/bin/clang++$version"; done
            mkdir -p llvm/lib/clang; ln -s "$(clang -print-resource-dir)" "llvm/lib/clang/$(clang -dumpversion)""#,
        );
        project.check(&format!("{set_up}; hipcc kernel.cpp main.cpp -o app"));
        project.check(&format!("{set_up}; hipcc -fgpu-rdc -c kernel.cpp helper.hip main.cpp; hipcc -fgpu-rdc kernel.o helper.o main.o -o app"));
        project.check_on("gfx90a", &format!("{set_up}; hipcc --genco kernel.cpp -o kernel.co; cc $COUNT load.cpp --hip-link -o load"), "./load kernel.co");
    }
}

#[test]
fn a_vendors_clang_is_judged_by_what_it_emits() {
    let project = Project::new(23);
    project.0.write("amdclang++", "#!/bin/sh\ncase $1 in --version) echo AMD clang version 7.0; exit ;; esac\nexec clang++ \"$@\"\n");
    project.check(
        "chmod +x amdclang++; gpu-pgo cc ./amdclang++ $HIP $COUNT kernel.hip main.cpp -o app",
    );
}

/// A compiler whose jobs name itself, and whose instrumented output is `ir`.
fn pretend(ir: &str) -> String {
    format!(
        r#"#!/bin/sh
case $1 in
-###) echo " \"$0\" \"-cc1\" \"-triple\" \"x86_64-pc-linux-gnu\" \"-resource-dir\" \"/\"" >&2 ;;
-cc1) for last; do :; done; printf '%s\n' '{ir}' >"$last" ;;
esac
"#
    )
}

#[test]
fn an_unfit_compiler_gets_one_line() {
    let project = Project::new(23);
    let globals = |major, raw| {
        format!(
            "@clang_major = constant i32 {major}, align 4\n@__llvm_profile_raw_version = hidden constant i64 {}, comdat",
            (1u64 << 56) + raw
        )
    };
    project.0.write("old", pretend(&globals(17, 8)));
    project.0.write("new", pretend(&globals(25, 12)));
    project.0.write(
        "odd",
        pretend(
            &(globals(24, 11)
                + "\ndeclare void @__llvm_profile_instrument_gpu(ptr, ptr, i64, ptr)"),
        ),
    );
    for (compiler, fault) in [
        ("g++", "is not clang"),
        (
            "./old",
            "(clang 17) is too old: it writes raw profile version 8",
        ),
        (
            "./new",
            "(clang 25) is too new: it writes raw profile version 12",
        ),
        (
            "./odd",
            "(clang 24) is too new: it counts on the GPU in an unknown way",
        ),
    ] {
        let outcome = project.attempt(&format!(
            "chmod +x old new odd; gpu-pgo cc {compiler} -fprofile-generate -c main.cpp"
        ));
        let line =
            format!("gpu-pgo: error: {compiler} {fault}; gpu-pgo works with clang 18 to 24\n");
        assert_eq!((outcome.status, outcome.stderr), (1, line));
    }
}

#[test]
fn msvc_links_get_the_toolchains_own_collector() {
    const LIBRARY: &str = "resources/lib/x86_64-pc-windows-msvc/clang_rt.profile_rocm.lib";
    const ANCHOR: &str = "\"-include:__llvm_profile_offload_register_dynamic_module\"";
    let project = Project::new(23);
    let commands = [
        "clang++ --target=x86_64-pc-windows-msvc",
        "clang-cl",
        "clang --driver-mode=cl",
    ];
    let link = |compiler: &str| {
        project
            .run(&format!(
                "touch a.obj; gpu-pgo cc {compiler} -### -resource-dir=resources $COUNT a.obj"
            ))
            .stderr
    };
    for jobs in commands.map(link) {
        assert!(
            jobs.starts_with("gpu-pgo: warning: device counts will be missing"),
            "{jobs}"
        );
        assert!(
            !jobs.contains(ANCHOR) && !jobs.contains("gpu_pgo_rt"),
            "{jobs}"
        );
    }
    project.0.write(LIBRARY, "");
    for jobs in commands.map(link) {
        let linker = jobs.lines().last().unwrap();
        assert!(
            linker.contains(ANCHOR) && linker.contains(LIBRARY),
            "{jobs}"
        );
        assert!(
            !jobs.contains("gpu-pgo: ") && !jobs.contains("gpu_pgo_rt"),
            "{jobs}"
        );
    }
}
