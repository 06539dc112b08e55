//! The runtime reaches every kind of host link.

use crate::Project;

#[test]
fn a_library_linked_from_objects_alone_with_each_linker() {
    for llvm in [23, 22] {
        let project = Project::new(llvm);
        project.run("cc $HIP $COUNT -fPIC -ffunction-sections -fdata-sections -c kernel.hip; clang++ -c main.cpp");
        for linker in ["bfd", "gold", "lld"] {
            project.check(&format!(
                "cc -Wl,--as-needed,--gc-sections,-z,defs -fuse-ld={linker} $COUNT -Werror -shared kernel.o -lamdhip64 -o libk.so
                 clang++ main.o ./libk.so -o app"
            ));
        }
    }
}

#[test]
fn link_time_optimisation() {
    for (llvm, lto, linker) in [
        (23, "full", "lld"),
        (23, "thin", "lld"),
        (22, "full", "bfd"),
        (22, "thin", "gold"),
    ] {
        // The plugin of bfd and gold finds libLLVM only if that is installed system-wide.
        let library = if linker == "lld" {
            ""
        } else {
            "LD_LIBRARY_PATH=$(clang -print-resource-dir)/../../../../x86_64-linux-gnu"
        };
        Project::new(llvm).check(&format!(
            "cc $HIP $COUNT -flto={lto} -c kernel.hip
             {library} cc $COUNT -flto={lto} -fuse-ld={linker} -O2 -Wl,--gc-sections kernel.o main.cpp -lamdhip64 -o app"
        ));
    }
}

#[test]
fn device_only_instrumentation_gets_the_runtime_and_no_host_profile() {
    for llvm in [23, 22] {
        let project = Project::new(llvm);
        project.check("cc $HIP -Xarch_device $COUNT -c kernel.hip; cc -Werror -Xarch_device $COUNT kernel.o main.cpp -lamdhip64 -o app");
        assert_eq!(
            project.run("ls out | grep -vc gfx90a || true").stdout,
            "0\n"
        );
    }
}

#[test]
fn a_partial_link_leaves_the_runtime_to_the_final_one() {
    Project::new(23).check(
        "cc $HIP $COUNT -c kernel.hip; cc $COUNT -c main.cpp
         cc $COUNT -noprofilelib -r kernel.o -o first.o; cc $COUNT -noprofilelib -r main.o -o second.o
         cc $COUNT first.o second.o -lamdhip64 -o app",
    );
}

#[test]
fn a_program_without_gpu_code_is_unharmed() {
    let project = Project::new(23);
    project.0.write(
        "plain.c",
        "int puts(const char *); int main(void) { puts(\"plain\"); return 7; }",
    );
    for options in ["", "-static"] {
        project.run(&format!("rm -f *.profraw; gpu-pgo-clang $COUNT -Werror -Wl,--fatal-warnings {options} plain.c -o plain"));
        let outcome = project.attempt("./plain");
        assert_eq!(
            (outcome.status, &*outcome.stdout, &*outcome.stderr),
            (7, "plain\n", "")
        );
        assert_eq!(project.run("echo *.profraw").stdout, "default.profraw\n");
        assert_eq!(project.0.counts("default.profraw").of("main"), [1]);
    }
}

#[test]
fn the_printed_flags_do_without_the_wrapper() {
    for llvm in [23, 22] {
        let project = Project::new(llvm);
        project.check("clang++ $HIP $COUNT kernel.hip main.cpp $(gpu-pgo flags) -o app");
        project.check(
            "clang++ $HIP $COUNT -fgpu-rdc -c kernel.hip helper.hip $(gpu-pgo flags --compile clang++)
             clang++ $COUNT -c main.cpp
             clang++ $COUNT -fgpu-rdc --hip-link --offload-arch=gfx90a kernel.o helper.o main.o $(gpu-pgo flags --link clang++) -o app",
        );
    }
}

#[test]
fn the_header_is_found() {
    let project = Project::new(23);
    project.0.write(
        "early.c",
        "#include <gpu_pgo.h>\nint main(void) { return __llvm_profile_hip_collect_device_data(); }",
    );
    project.run("gpu-pgo-clang $COUNT -Werror early.c -o early && ./early");
}
