//! GPU code that cannot be measured is named, and passes no gate.

use serde_json::json;

use super::*;

const DOCTOR: &str = "gpu-pgo doctor --emulate gfx90a";
const GATE: &str = "gpu-pgo report app --fail-under-lines 0";
const SHUT_GATE: &str = "no threshold is met while code in app is not measured";

#[test]
fn spirv() {
    let sandbox = Sandbox::llvm(23);
    let cause = "is not measured, as it is SPIR-V";
    for compression in ["", "--offload-compress"] {
        let flags = format!("--offload-arch=amdgcnspirv {compression}");
        sandbox.run(&build_lean("gpu-pgo cc clang++", &flags));
        let outcome = sandbox.run("gpu-pgo run --clean -- ./app; gpu-pgo report app");
        assert_says(
            &outcome.stdout,
            &["Note: amdgcnspirv: GPU code in app", cause],
        );
        assert_says(&outcome.stderr, &[cause, "--offload-arch=gfx942"]);
    }
    assert_fails(&sandbox, GATE, &[SHUT_GATE]);
    assert_eq!(sandbox.run(&format!("{GATE} --side host")).stderr, "");
    assert_fails(
        &sandbox,
        &format!("{DOCTOR} app"),
        &[
            "amdgcnspirv, 1 image: not measured, as it is SPIR-V",
            "Fix: also build for the GPU itself",
        ],
    );

    // Beside code for the GPU itself, the same lines are measured there.
    let both = "--offload-arch=amdgcnspirv --offload-arch=gfx90a";
    sandbox.run(&build_lean("gpu-pgo cc clang++", both));
    sandbox.run(&format!(
        "gpu-pgo run --clean --emulate gfx90a -- ./app launch_work=1; {GATE}; {DOCTOR} app"
    ));
    let report = report(&sandbox, "app");
    assert_eq!(
        lean_counts(&report),
        json!([{ "gfx90a": 100 }, { "gfx90a": 10 }])
    );
    assert_says(&report["notes"].to_string(), &[cause]);

    // One more unit is SPIR-V alone.
    sandbox.run(&format!(
        "{HIP} --offload-arch=amdgcnspirv -nogpuinc -nogpulib -DKERNEL=other {COVERAGE} -c kernel.hip -o other.o
        gpu-pgo cc clang {COVERAGE} -rdynamic kernel.o other.o plugin-host.o -lamdhip64 -o app
        gpu-pgo run --clean -- ./app; {GATE} --side host,gfx90a"
    ));
    assert_fails(&sandbox, GATE, &[SHUT_GATE]);
}

#[test]
fn profile_correlation() {
    let sandbox = Sandbox::llvm(23);
    let cause = "not measured, as it was built with profile correlation";
    let run = |kind: &str| {
        let flags = format!("--offload-arch=gfx90a -g -mllvm -profile-correlate={kind}");
        sandbox.run(&build_lean("gpu-pgo cc clang++", &flags));
        sandbox.run("gpu-pgo run --clean --emulate gfx90a -- ./app launch_work=1 launch_work=1");
        let doctor = format!("{DOCTOR} app");
        assert_fails(&sandbox, &doctor, &[cause, "Fix: build without"]);
        let skipped = ["written with profile correlation", "--binary-file"];
        assert_fails(&sandbox, "gpu-pgo merge", &skipped);
    };

    run("binary");
    let report = report(&sandbox, "app");
    let notes = report["notes"].to_string();
    assert_says(&notes, &["gfx90a: GPU code in app", cause]);
    let launcher = on_line(&report, "kernel.hip", "lines", 20);
    assert_eq!(launcher["sides"], json!({ "host": 2 }));
    assert_fails(&sandbox, GATE, &[SHUT_GATE]);

    run("debug-info");
    let host = "host: code in app is not measured, as llvm-cov cannot map";
    assert_fails(&sandbox, GATE, &[cause, host, "nothing to report"]);
}

#[test]
fn a_unit_without_counters_beside_one_with_them() {
    let sandbox = Sandbox::llvm(23);
    let hip = "--offload-arch=gfx90a -nogpuinc -nogpulib -c";
    sandbox.run(&format!(
        "{}
        clang++ {hip} -DKERNEL=plain kernel.hip -o plain.o
        echo 'int no_kernel_here;' > empty.hip; clang++ {hip} empty.hip
        link() {{ gpu-pgo cc clang {COVERAGE} -rdynamic kernel.o plugin-host.o $1.o -lamdhip64 -o $1; }}
        link plain; link empty
        gpu-pgo run --emulate gfx90a -- ./plain launch_work=1 launch_plain=1",
        build_lean("gpu-pgo cc clang++", "--offload-arch=gfx90a")
    ));
    let note = "gfx90a: GPU code in plain is not measured, as it has no counters.";
    assert_eq!(report(&sandbox, "plain")["notes"], json!([note]));
    sandbox.run("gpu-pgo run --clean --emulate gfx90a -- ./empty launch_work=1");
    assert_eq!(report(&sandbox, "empty")["notes"], json!([]));
}

/// The objects of commit 82d8fd2 do not keep their sections from the linker's garbage collection, so
/// only today's link does.
#[test]
fn sections_that_the_device_link_dropped() {
    let cause = "not measured, as --gc-sections on the device link dropped";
    for (folder, llvm) in [("v10", 22), ("v11", 23)] {
        let sandbox = Sandbox::llvm(llvm);
        sandbox.run(&format!(
            r#"tar -xf "$FIXTURES"/released/stored.tar.xz {folder}; mv {folder}/* .
            clang -c "$FIXTURES"/runtime/plugin-host.c
            link="clang -fprofile-instr-generate -fgpu-rdc --hip-link --offload-arch=gfx90a
              -Xoffload-linker --gc-sections object-rdc.o plugin-host.o -rdynamic -lamdhip64"
            gpu-pgo cc $link -o whole
            $link $(gpu-pgo flags --link -- $link | sed s/nostart-stop-gc/start-stop-gc/) -o app
            gpu-pgo run --emulate gfx90a --profiles kept -- ./whole launch_stored=1
            gpu-pgo run --emulate gfx90a -- ./app launch_stored=1
            for part in data names; do
              llvm-objcopy --rename-section __llvm_prf_$part=.gone wave.hsaco no-$part.hsaco
            done"#
        ));
        for binary in ["app", "no-data.hsaco", "no-names.hsaco"] {
            assert_fails(&sandbox, &format!("{DOCTOR} {binary}"), &[cause]);
        }
        assert_fails(&sandbox, GATE, &[cause, SHUT_GATE]);
        assert_eq!(sandbox.counts("kept/gfx90a.*").of("stored")[..2], [100, 10]);
    }
}
