//! The sealed archive as a library: what it exports, what it links beside, and what it mirrors.

#[allow(dead_code, unsafe_code)]
#[path = "../../runtime/src/amd/bindings/hsa/abi.rs"]
mod abi;

use gpu_pgo_tests_host::{Sandbox, workspace};
use std::fmt::Write;
use std::mem::offset_of;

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
    assert!((1..=500 << 10).contains(&(size("with") - size("without"))));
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

/// `(C expression, our value)` for a structure's size and fields.
macro_rules! layout {
    ($ours:ident as $theirs:literal: $($field:ident),*) => {
        [$((
            format!("offsetof({}, {})", $theirs, stringify!($field).trim_start_matches("r#")),
            offset_of!(abi::$ours, $field) as u64,
        )),*]
    };
}

#[test]
fn the_mirrored_types_and_constants_match_the_headers() {
    let mut facts = Vec::from_iter(
        abi::CONSTANTS
            .iter()
            .map(|&(name, value)| (name.to_owned(), value)),
    );
    facts.extend(layout!(LoaderTable as "hsa_ven_amd_loader_1_03_pfn_t":
        hsa_ven_amd_loader_executable_iterate_loaded_code_objects,
        hsa_ven_amd_loader_loaded_code_object_get_info, hsa_ven_amd_loader_iterate_executables));
    facts.extend(layout!(Queue as "hsa_queue_t": r#type, base_address, doorbell_signal, size, id));
    facts.extend(layout!(BarrierPacket as "hsa_barrier_and_packet_t":
        header, reserved1, dep_signal, reserved2, completion_signal));
    facts.extend(layout!(ApiTable as "HsaApiTable": core_));
    facts.extend(
        layout!(CoreApiTable as "CoreApiTable": hsa_init_fn, hsa_shut_down_fn,
        hsa_queue_create_fn, hsa_queue_destroy_fn, hsa_executable_destroy_fn, hsa_executable_freeze_fn),
    );
    let sizes = [
        (
            "hsa_ven_amd_loader_1_03_pfn_t",
            size_of::<abi::LoaderTable>(),
        ),
        ("hsa_queue_t", size_of::<abi::Queue>()),
        ("hsa_barrier_and_packet_t", size_of::<abi::BarrierPacket>()),
    ];
    facts.extend(sizes.map(|(name, size)| (format!("sizeof({name})"), size as u64)));

    let mut source = include_str!("../../fixtures/runtime/signatures.h").to_owned();
    for (expression, value) in facts {
        writeln!(source, "static_assert({expression} == {value});").unwrap();
    }
    source += &signature_checks(include_str!("../../runtime/src/amd/bindings/hsa/mod.rs"));
    let hip = include_str!("../../runtime/src/amd/bindings/hip/mod.rs");
    source += &signature_checks(hip);
    for (theirs, ours) in [
        ("hipSuccess", "SUCCESS"),
        ("hipMemcpyDeviceToHost", "DEVICE_TO_HOST"),
    ] {
        let (_, rest) = hip.split_once(&format!("const {ours}: c_int = ")).unwrap();
        writeln!(
            source,
            "static_assert({theirs} == {});",
            rest.split(';').next().unwrap()
        )
        .unwrap();
    }
    let sandbox = Sandbox::llvm(23);
    sandbox.write("check.cpp", source);
    sandbox.run("clang++ -fsyntax-only -I$HIP_INCLUDE_PATH/hsa check.cpp");
}

/// Compares the size of each result and argument in a `functions!` table with the header's.
fn signature_checks(bindings: &str) -> String {
    let size = |rust_type: &str| match rust_type.trim() {
        "" => "0",
        "u16" => "2",
        "u32" | "c_int" | "Status" => "4",
        _ => "8",
    };
    let (_, table) = bindings.split_once("functions! {").unwrap();
    let declarations = table.split("\n}").next().unwrap().lines();
    let checks = declarations.filter_map(|line| {
        let (name, signature) = line.trim().trim_end_matches(',').split_once(": fn(")?;
        let (arguments, result) = signature.split_once(')')?;
        let mut sizes = vec![size(result.trim_start_matches(" -> "))];
        sizes.extend(arguments.split_terminator(',').map(size));
        Some(format!(
            "static_assert(Sizes<{}>::match({name}));\n",
            sizes.join(", ")
        ))
    });
    let checks: String = checks.collect();
    assert!(checks.lines().count() >= 6);
    checks
}
