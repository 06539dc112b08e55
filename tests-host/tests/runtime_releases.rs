//! The runtime with what differs between releases of LLVM and ROCm, on the emulator.

use gpu_pgo_tests_host::{Sandbox, Toolchain};

const EMULATE: &str = "gpu-pgo emulate --gpus gfx90a --";
const INPUTS: &str = r#""$FIXTURES"/../tests-gpu/Inputs"#;
/// Its kernel counts 100, 10, 25 and 10 for each block.
const KERNEL: &str = r#"--offload-arch=gfx90a -nogpuinc -nogpulib -O2 -DKERNEL=work "$FIXTURES"/released/kernel.hip"#;
const CODE_OBJECT: &str = "--offload-device-only --no-gpu-bundle-output";
const HOST: &str = r#""$FIXTURES"/runtime/plugin-host.c"#;

fn counters(blocks: u64) -> [u64; 4] {
    [100, 10, 25, 10].map(|count| count * blocks)
}

/// With `steps`, a program that runs the kernel `work` of a code object through HSA alone.
fn with_hsa_program(options: &str) -> Sandbox {
    let sandbox = Sandbox::new(Toolchain::with(options));
    sandbox.run(&format!(
        "gpu-pgo cc clang++ -fprofile-instr-generate {INPUTS}/hsa-dispatch.cpp -lhsa-runtime64 -o steps"
    ));
    sandbox
}

#[test]
fn an_executable_that_is_alive_at_the_last_shut_down_keeps_its_counts() {
    for rocm in ["6.3", "7.2"] {
        let sandbox = with_hsa_program(&format!("--rocm {rocm}"));
        sandbox.run(&format!(
            "gpu-pgo cc clang++ -fprofile-instr-generate {KERNEL} {CODE_OBJECT} -o work.elf"
        ));
        // `_exit` leaves no later drain to make up for it.
        for (steps, blocks) in [
            ("init load=work.elf dispatch=1 shut_down _exit", 1),
            (
                "init init load=work.elf dispatch=1 shut_down dispatch=2 shut_down _exit",
                3,
            ),
        ] {
            let outcome = sandbox.run(&format!("{EMULATE} ./steps {steps}"));
            assert!(!outcome.stderr.contains("gpu-pgo"), "{outcome:?}");
            let counts = sandbox.counts("gfx90a.*");
            assert_eq!(counts.of("work"), counters(blocks), "{rocm}: {steps}");
        }
        // One that is not the last must not wait for the program's kernels, nor write.
        let steps = "init init load=work.elf dispatch=1 shut_down _exit";
        let files = sandbox.run(&format!("{EMULATE} ./steps {steps}; ls"));
        assert!(!files.stdout.contains("gfx90a."), "{rocm}: {files:?}");
    }
}

/// clang 22 has ROCm 10.0's records, and the fixture gives them its table.
#[test]
fn a_table_without_uniform_counters_is_known_by_its_size() {
    let sandbox = with_hsa_program("--llvm 22");
    let run = |table: &str| {
        sandbox.run(&format!(
            r#"clang++ -fprofile-instr-generate -fprofile-update=atomic {KERNEL} {CODE_OBJECT} \
                 -include "$FIXTURES"/runtime/short-table.h {table} -o work.elf
               {EMULATE} ./steps init load=work.elf dispatch=2"#
        ))
    };
    for name in ["__llvm_profile_sections", "__llvm_profile_sections_1f"] {
        assert_eq!(run(&format!("-DTABLE={name}")).stderr, "");
        assert_eq!(sandbox.counts("gfx90a.*").of("work"), counters(2), "{name}");
    }
    let refused = run("-DTABLE=__llvm_profile_sections -DPOINTERS=11").stderr;
    assert!(refused.contains("its table has 88 bytes"), "{refused}");
}

#[test]
fn profile_rocm_may_stand_anywhere_on_the_link_line() {
    let sandbox = Sandbox::llvm(23);
    let prelude = r#"archive=$(find "$(clang -print-resource-dir)/" -name 'libclang_rt.profile_rocm*' ! -name '*i386*')
        folder=${archive%/*} file=${archive##*/}; name=${file#lib}; name=${name%.a}"#;
    sandbox.run(&format!(
        r#"{prelude}
        gpu-pgo cc clang++ -fprofile-instr-generate {KERNEL} -c -o 'a "kernel".o'; cp a\ * kernel.o
        clang -c {HOST} -o main.o
        mkdir alone; cp "$archive" alone
        echo "'a \"kernel\".o' @inner.rsp" > outer.rsp; echo "$archive" > inner.rsp"#
    ));
    let lines = [
        r#"kernel.o "$archive" -lamdhip64"#,
        r#"-L"$folder" -l$name kernel.o -lamdhip64"#,
        r#"kernel.o -Wl,--whole-archive,"$archive",--no-whole-archive -lamdhip64"#,
        r#"kernel.o -L"$folder" -l :$file -lamdhip64"#,
        r#"kernel.o -Xlinker "$archive" --hip-link"#,
        r#"kernel.o -lamdhip64 "$archive" -noprofilelib -u __llvm_profile_runtime"#,
        "kernel.o alone/$file -lamdhip64",
        "@outer.rsp -lamdhip64",
        "-Wl,@outer.rsp -lamdhip64",
    ];
    for linker in ["bfd", "gold", "lld"] {
        for line in lines {
            let outcome = sandbox.run(&format!(
                "{prelude}
                 gpu-pgo cc clang -fprofile-instr-generate -fuse-ld={linker} -rdynamic main.o {line} -o app
                 rm -rf out; LLVM_PROFILE_FILE=out/a.profraw {EMULATE} ./app launch_work=2; ls out/*.profraw"
            ));
            assert_eq!(
                outcome.stdout.lines().count(),
                2,
                "{linker} {line}: {outcome:?}"
            );
            let counts = sandbox.counts("out/*");
            assert_eq!(counts.0["work"], counters(2), "{linker} {line}");
            assert_eq!(counts.0["launch_work"], [1], "{linker} {line}");
        }
    }
}
