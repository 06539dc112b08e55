//! Generate, merge, use.

use crate::Project;

/// The weights of each branch in a function of the device IR, smaller first.
fn weights(ir: &str, function: &str) -> Vec<[u64; 2]> {
    let body = ir.split("\ndefine ").find(|text| {
        text.lines()
            .next()
            .is_some_and(|line| line.contains(function))
    });
    let body = body
        .unwrap_or_else(|| panic!("no {function} in {ir}"))
        .split("\n}")
        .next()
        .unwrap();
    let nodes = body
        .lines()
        .skip(1)
        .filter_map(|line| line.split("!prof ").nth(1)?.split(',').next());
    let read = |node: &str| {
        let line = ir
            .lines()
            .find(|line| line.starts_with(&format!("{node} = !{{!\"branch_weights\"")))?;
        let numbers = line
            .trim_end_matches('}')
            .split(", i32 ")
            .skip(1)
            .map(|number| number.parse().unwrap());
        let mut pair: [u64; 2] = numbers.collect::<Vec<_>>().try_into().ok()?;
        pair.sort();
        Some(pair)
    };
    nodes.filter_map(read).collect()
}

const DEVICE_IR: &str = "-nogpuinc -O2 -Werror --offload-device-only -S -emit-llvm kernel.hip -o -";

pub const COLLECT: &str = "
    gpu-pgo emulate -- ./app
    llvm-profdata merge raw/gfx90a.* -o gfx90a.app.profdata
    llvm-profdata merge raw/default* -o app.profdata";

#[test]
fn branch_weights_reach_the_device_code() {
    for llvm in [23, 22] {
        for mode in ["fast", "wave"] {
            let project = Project::new(llvm);
            project.run(&format!("gpu-pgo cc --counters={mode} clang++ $HIP -fprofile-generate=raw kernel.hip main.cpp -o app {COLLECT}"));
            let ir = project.run(&format!(
                "cc --offload-arch=gfx90a -fprofile-use=app.profdata {DEVICE_IR}"
            ));
            assert_eq!(ir.stderr, "");
            assert_eq!(
                weights(&ir.stdout, "@every_fourth"),
                [[50, 150]],
                "{llvm} {mode}"
            );
            assert_eq!(weights(&ir.stdout, "grade"), [[10, 40]], "{llvm} {mode}");
            project.run("cc $HIP -fprofile-use=app.profdata kernel.hip main.cpp -o app && gpu-pgo emulate -- ./app");
        }
    }
}

#[test]
fn front_end_counts_become_weights_too() {
    let project = Project::new(23);
    project.run(&format!(
        "cc $HIP $COUNT=raw/default.profraw kernel.hip main.cpp -o app {COLLECT}"
    ));
    let ir = project.run(&format!(
        "cc --offload-arch=gfx90a:xnack- -fprofile-instr-use=app.profdata {DEVICE_IR}"
    ));
    // The front end adds one to each count.
    assert_eq!(weights(&ir.stdout, "@every_fourth"), [[51, 151]]);
}

#[test]
fn context_sensitive_counts_are_exact() {
    for llvm in [23, 22] {
        let project = Project::new(llvm);
        project.run(&format!(
            "cc $HIP -fcs-profile-generate=raw kernel.hip main.cpp -o app {COLLECT}"
        ));
        let mut counts = project
            .0
            .counts("gfx90a.app.profdata")
            .of("every_fourth")
            .to_vec();
        counts.sort();
        assert!(
            counts == [50, 150] || counts == [50, 200],
            "{llvm}: {counts:?}"
        );
    }
}

#[test]
fn each_side_has_its_own_profile_and_a_bad_one_is_named() {
    for llvm in [23, 22] {
        let project = Project::new(llvm);
        project.run(&format!(
            "cc $HIP --offload-arch=gfx1100 -fprofile-generate=raw kernel.hip main.cpp -o app {COLLECT}
             for run in 1 2 3; do gpu-pgo emulate --gpus gfx1100 -- ./app; done
             llvm-profdata merge raw/gfx1100.* -o other.profdata"
        ));
        let flags = "-nogpuinc -O2 --offload-arch=gfx90a,gfx1100 -fprofile-use=app.profdata -Xarch_gfx1100 -fprofile-use=other.profdata";
        let read = |file: &str| project.run(&format!("cat kernel-*{file}.ll")).stdout;
        project.run(&format!("cc {flags} -Werror --offload-device-only --no-gpu-bundle-output -S -emit-llvm kernel.hip"));
        assert_eq!(weights(&read("gfx90a"), "@every_fourth"), [[50, 150]]);
        assert_eq!(weights(&read("gfx1100"), "@every_fourth"), [[150, 450]]);
        project.run(&format!("cc {flags} --offload-host-only -S -emit-llvm kernel.hip -o - | grep 'function_entry_count\", i64 1'"));

        let missing = project.run(&format!(
            "rm other.profdata; cc {flags} -Werror -c kernel.hip"
        ));
        assert_eq!(
            missing.stderr,
            "gpu-pgo: warning: the profile other.profdata is missing; compiling for gfx1100 without it\n"
        );

        let stale = project.run(
            "sed -i 's/if (index % 4 == 0)/while (results[index]-- > 0) if (index % 4 == 0)/' kernel.hip
             cc $HIP -Wno-error -fprofile-use=app.profdata -c kernel.hip",
        );
        let ours: Vec<&str> = stale
            .stderr
            .lines()
            .filter(|line| line.starts_with("gpu-pgo"))
            .collect();
        assert!(
            matches!(ours[..], [line] if line.contains("the profile gfx90a.app.profdata is stale")),
            "{}",
            stale.stderr
        );
    }
}

#[test]
fn a_static_kernel_keeps_its_name_in_relocatable_code() {
    let project = Project::new(23);
    project.run(&format!(
        "sed -i 's/^extern \"C\" __global__/static __global__/' kernel.hip
         cc $HIP -fgpu-rdc -fprofile-generate=raw -c helper.hip main.cpp
         cc $HIP -fgpu-rdc -fprofile-generate=raw -c kernel.hip
         cc $HIP -fgpu-rdc -fprofile-generate=raw --hip-link kernel.o helper.o main.o -o app {COLLECT}"
    ));
    let built =
        project.run("GPU_PGO_EXPLAIN=1 cc $HIP -fgpu-rdc -fprofile-use=app.profdata -c kernel.hip");
    let verdict = built.stderr;
    assert!(
        verdict.contains("profile: matches; threads: 200\n"),
        "{verdict}"
    );
}
