//! The runtime beside the dynamic loader, and in a process with many modules.

use crate::{CODE_OBJECT, GPU, Run};

#[test]
fn a_library_is_not_patched_while_it_is_being_loaded() {
    let script = r#"clang -shared -fPIC -DLIBRARY -Wl,-z,now,-z,relro "$FIXTURES"/guest/loader.c -o slow.so
        gpu-pgo cc clang -fprofile-instr-generate "$FIXTURES"/guest/loader.c -o loader
        loader ./slow.so"#;
    Run::of(script).ended(0, &[]);
}

#[test]
fn more_modules_do_not_make_more_reads_at_exit() {
    let copies = |plugins: u64| {
        let run = Run::of(&format!(
            "echo 'void unused(void) {{}}' | gpu-pgo cc clang -fprofile-instr-generate -shared -fPIC -x c - -o plugin.so
             for n in $(seq {plugins}); do cp plugin.so plugin$n.so; done
             emulate -- hip-steps repeat={plugins} plugin load=in_module.elf unload end launch=2 show_copies"
        ));
        assert_eq!(run.entries("work"), 200);
        run.ended(0, &[]).outcome.stdout.matches("copy").count()
    };
    let few = copies(2);
    assert!(few > 0 && copies(12) == few, "{few}");
}

#[test]
fn counters_that_cannot_be_found_are_named() {
    let script = format!(
        "clang++ -fprofile-instr-generate --offload-arch={GPU} {CODE_OBJECT} -DKERNEL=in_module -o bare.elf
         emulate -- hip-steps load=bare.elf launch_module=1 collect launch=2"
    );
    let run = Run::of(&script).ended(0, &["has counters but no table"]);
    assert_eq!(run.entries("work"), 200);
}
