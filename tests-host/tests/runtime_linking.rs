//! The sealed archive as a library: what it exports, and what it links beside.

use gpu_pgo_tests_host::{Sandbox, workspace};

const C_API: [&str; 5] = [
    "__llvm_profile_hip_collect_device_data",
    "__llvm_profile_offload_register_dynamic_module",
    "__llvm_profile_offload_register_section_shadow_variable",
    "__llvm_profile_offload_register_shadow_variable",
    "__llvm_profile_offload_unregister_dynamic_module",
];

const LINK: &str = r#""$(gpu-pgo flags --runtime)" @link-flags.txt"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::llvm(23);
    for (name, source) in [
        ("link-flags.txt", "link-flags.txt"),
        ("gpu_pgo.h", "include/gpu_pgo.h"),
    ] {
        sandbox.write(
            name,
            std::fs::read(workspace().join("runtime").join(source)).unwrap(),
        );
    }
    sandbox.write("empty.c", "int main(void) { return 0; }");
    sandbox
}

#[test]
fn a_library_exports_the_c_api_and_nothing_else() {
    let sandbox = sandbox();
    for linker in ["bfd", "gold", "lld"] {
        let script = format!(
            "clang -shared -fuse-ld={linker} {LINK} -o lib.so
             llvm-nm -D --defined-only -j lib.so | grep -vxE '_edata|_end|__bss_start' | LC_ALL=C sort"
        );
        assert_eq!(
            Vec::from_iter(sandbox.run(&script).stdout.lines()),
            C_API,
            "{linker}"
        );
    }
}

#[test]
fn it_links_beside_another_rust_staticlib() {
    let sandbox = sandbox();
    sandbox.write(
        "other.rs",
        r#"#[no_mangle] extern "C" fn other_library_catches_a_panic() -> i32 {
            std::panic::catch_unwind(|| panic!()).is_err().into()
        }"#,
    );
    sandbox.run(
        "rustc --crate-type staticlib other.rs
         clang -std=c89 -Wall -Werror -Wno-comment -I. -c $FIXTURES/runtime/api.c",
    );
    for linker in ["bfd", "gold", "lld"] {
        for libraries in [format!("{LINK} libother.a"), format!("libother.a {LINK}")] {
            let script =
                format!("clang -fuse-ld={linker} -Wl,--gc-sections api.o {libraries}; ./a.out");
            assert_eq!(sandbox.run(&script).stdout, "0 1\n", "{script}");
        }
    }
}

#[test]
fn it_adds_at_most_500_kib_to_a_stripped_program() {
    let sandbox = sandbox();
    sandbox.run(&format!(
        "clang -s empty.c -o without; clang -s empty.c {LINK} -o with"
    ));
    let size = |name| sandbox.path(name).metadata().unwrap().len();
    let added = size("with") - size("without");
    assert!((1..=500 << 10).contains(&added), "{added} bytes");
}

#[test]
fn without_memory_files_it_loads_from_a_temporary_one_or_says_why_not() {
    let sandbox = sandbox();
    sandbox.write("no-proc.c", "long readlink(void) { return -1; }");
    sandbox.run(&format!("clang -w empty.c no-proc.c {LINK}; mkdir tmp"));
    let loaded = sandbox.run("TMPDIR=$PWD/tmp LLVM_PROFILE_VERBOSE=1 ./a.out; ls tmp");
    assert_eq!(loaded.stdout, "");
    assert_eq!(
        loaded.stderr,
        "LLVM Profile Note: HSA walk complete: agents=0 pairs=0 found=0 drained=0\n"
    );
    let refused = sandbox.run("ulimit -f 1; ./a.out").stderr;
    assert!(
        refused.contains("there will be no device profiles") && refused.lines().count() == 1,
        "{refused}"
    );
}
