//! The numbers in a report.

use serde_json::json;

use super::*;

/// Checks each "host=N gpu=M" comment of the app's sources, for that many runs on each architecture.
fn assert_counts(report: &Value, runs: &[(&str, u64)], expected: impl Fn(u64) -> u64) {
    let all_runs: u64 = runs.iter().map(|(_, runs)| runs).sum();
    let mut checked = 0;
    for name in ["shared.h", "main.hip", "other.hip"] {
        for (line, text) in (1..).zip(source(name).lines()) {
            let stated = |key| {
                text.split_once(key)?
                    .1
                    .split(' ')
                    .next()?
                    .parse::<u64>()
                    .ok()
            };
            let (host, gpu) = (stated(" host="), stated(" gpu="));
            if host.or(gpu).is_none() {
                continue;
            }
            let mut sides = serde_json::Map::new();
            sides.extend(host.map(|count| ("host".to_owned(), json!(count * all_runs))));
            for &(architecture, runs) in runs {
                sides.extend(
                    gpu.map(|count| (architecture.to_owned(), json!(expected(count * runs)))),
                );
            }
            let count: u64 = sides.values().filter_map(Value::as_u64).sum();
            let entry = json!({ "line": line, "count": count, "sides": sides });
            assert_eq!(
                *on_line(report, name, "lines", line),
                entry,
                "{name}: {text}"
            );
            checked += 1;
        }
    }
    assert_eq!(checked, 18);
}

#[test]
fn sides_units_and_architectures_add_up_exactly_once() {
    let sandbox = with_app();
    let once = report(&sandbox, "app");
    assert_counts(&once, &[("gfx90a", 1), ("gfx1100", 0)], |count| count);
    assert_says(once["notes"][0].as_str().unwrap(), &["gfx1100: no profile"]);
    let comment = line_with("shared.h", "Neither this line");
    assert_eq!(*on_line(&once, "shared.h", "lines", comment), Value::Null);

    sandbox
        .run("gpu-pgo run --emulate gfx90a,gfx1100 -- sh -c './app 0 && ./app 1'; ln -s app again");
    assert_counts(
        &report(&sandbox, "app again"),
        &[("gfx90a", 2), ("gfx1100", 1)],
        |count| count,
    );
}

#[test]
fn clang_22_relocatable_code_in_a_stripped_library() {
    let sandbox = Sandbox::llvm(22);
    sandbox.run(&format!(
        r#"{HIP} --offload-arch=gfx90a {COVERAGE} -fgpu-rdc -fPIC -shared "$FIXTURES"/workflow/{{main,other}}.hip -o libapp.so
        strip libapp.so
        clang++ -L. -lapp -Wl,-rpath,"$PWD" -o app
        gpu-pgo run --emulate gfx90a -- ./app"#
    ));
    let report = report(&sandbox, "libapp.so");
    assert_counts(&report, &[("gfx90a", 1)], |count| count);
    assert_eq!(report["divergent_branches"], json!([]));
    assert_says(
        &report["notes"].to_string(),
        &["gfx90a: divergence is not known", "clang 23"],
    );
    assert_says(
        &sandbox.run("gpu-pgo doctor --emulate gfx90a app").stdout,
        &["the runtime is linked, in /", "libapp.so"],
    );
}

#[test]
fn hit_mode_gives_the_same_verdicts_and_claims_no_divergence() {
    let sandbox = with_app();
    let exact = report(&sandbox, "app --side host,gfx90a");
    sandbox.run(&format!(
        r#"GPU_PGO_COUNTERS=hit {HIP} --offload-arch=gfx90a {COVERAGE} "$FIXTURES"/workflow/{{main,other}}.hip -o hit
        gpu-pgo run --profiles hits --emulate gfx90a -- ./hit"#
    ));
    let hit = report(&sandbox, "hit --profiles hits");
    assert_counts(&hit, &[("gfx90a", 1)], |count| count);
    for metric in ["lines", "functions", "branches"] {
        assert_eq!(hit["totals"][metric], exact["totals"][metric], "{metric}");
    }
    assert_eq!(hit["divergent_branches"], json!([]));
    assert_says(
        &hit["notes"].to_string(),
        &["gfx90a: built with --counters=hit"],
    );
}

#[test]
fn single_byte_counters_are_not_taken_for_counts() {
    let sandbox = with_app();
    sandbox.run(&format!(
        r#"GPU_PGO_COUNTERS=hit {HIP} --offload-arch=gfx90a {COVERAGE} -Xarch_device -Wp,-mllvm,-enable-single-byte-coverage \
            "$FIXTURES"/workflow/{{main,other}}.hip -o marks
        gpu-pgo run --profiles profiles/marks --emulate gfx90a -- ./marks"#
    ));
    let marks = report(&sandbox, "marks --profiles profiles/marks");
    assert_counts(&marks, &[("gfx90a", 1)], |count| count.min(1));
    assert_eq!(marks["hottest_lines"], json!([]));
    assert_says(
        &sandbox.run("gpu-pgo merge").stderr,
        &["hit marks of LLVM 23 or later cannot be mixed"],
    );
}

#[test]
fn a_kernel_that_never_ran_is_at_zero_and_gates_see_it() {
    let sandbox = with_app();
    let report = report(&sandbox, "app --include main.hip");
    let kernel = on_line(
        &report,
        "main.hip",
        "functions",
        line_with("main.hip", "never_launched"),
    );
    assert_eq!(
        (&kernel["name"], &kernel["count"]),
        (&json!("never_launched(int*)"), &json!(0))
    );
    assert_eq!(list(&report["files"]).len(), 1);

    // The device side of main.hip is two kernels.
    let gate = "gpu-pgo report app --side device --exclude 'shared|other' --lcov out/lcov.info --fail-under-functions";
    assert_says(&sandbox.run(&format!("{gate} 50")).stdout, &["50.0% 1/2"]);
    assert_fails(
        &sandbox,
        &format!("rm -r out; {gate} 50.01"),
        &["functions is 50.0% (1 of 2), below"],
    );
    assert!(sandbox.path("out/lcov.info").exists());
    let gates =
        "gpu-pgo report app --fail-under-lines 100 --fail-under-branches 100 --fail-under-mcdc 100";
    assert_fails(
        &sandbox,
        gates,
        &[
            "coverage of lines",
            "coverage of branches",
            "coverage of mcdc",
        ],
    );
}

#[test]
fn branches_and_decisions() {
    let report = report(&with_app(), "app");
    let arms = |name, text| {
        let branch = on_line(&report, name, "branches", line_with(name, text));
        json!([branch["true"], branch["false"]])
    };
    assert_eq!(
        arms("shared.h", "value % 2 == 1"),
        json!([1024 + 5, 1024 + 5])
    );
    assert_eq!(arms("main.hip", "one lane in four"), json!([256, 768]));
    assert_eq!(arms("main.hip", "one arm"), json!([null, 1024]));
    assert_eq!(arms("main.hip", "= AT_MOST"), json!([0, 1024]));
    // No lane is negative, so only the first condition ever decides.
    let decision = on_line(
        &report,
        "other.hip",
        "mcdc",
        line_with("other.hip", "decision"),
    );
    assert_eq!(decision["conditions"], json!([true, false, false]));
}

#[test]
fn hottest_lines_and_the_branches_that_split_waves() {
    let sandbox = with_app();
    let report = report(&sandbox, "app --include main.hip");
    let ragged = line_with("main.hip", "ragged loop");
    // Every 8 lanes loop 0 + 1 + … + 7 = 28 times, and each tests the condition once more.
    let hottest = &report["hottest_lines"][0];
    assert_eq!(
        json!([hottest["line"], hottest["count"], hottest["function"]]),
        json!([ragged, 128 * 28 + 1024, "walk(int*)"])
    );
    let divergent: Vec<_> = list(&report["divergent_branches"])
        .iter()
        .map(|branch| {
            json!([
                branch["line"],
                branch["arm"],
                branch["lanes_in_partial_waves"],
                branch["lanes"]
            ])
        })
        .collect();
    let quarter = line_with("main.hip", "one lane in four");
    assert_eq!(
        divergent,
        [
            json!([ragged, true, 128 * 28, 128 * 28]),
            json!([quarter, true, 256, 256])
        ]
    );
    let table = sandbox.run("gpu-pgo report app").stdout;
    assert_says(
        &table,
        &[
            &format!("4,608 main.hip:{ragged} walk"),
            &format!("3,584 3,584 100.0% true main.hip:{ragged}:"),
        ],
    );
}

#[test]
fn a_condition_that_is_constant_in_each_instance_does_not_diverge() {
    let report = report(&with_app(), "app --include other.hip");
    let functions: Vec<_> = list(&report["divergent_branches"])
        .iter()
        .map(|branch| &branch["function"])
        .collect();
    assert_eq!(functions, ["is_wanted(int)", "pick(int*)"]);
}

#[test]
fn a_code_object_and_a_library_that_embeds_it() {
    let sandbox = with_app();
    sandbox.run(&format!(
        r#"{HIP} --offload-arch=gfx90a {COVERAGE} -fcoverage-mcdc --offload-device-only --no-gpu-bundle-output "$FIXTURES/workflow/main.hip" -o main.hsaco
        printf '.section .rodata\n.byte 1\n.incbin "main.hsaco"\n' | clang -x assembler -shared - -o libdata.so"#
    ));
    for binary in ["main.hsaco", "libdata.so"] {
        let report = report(&sandbox, binary);
        let line = on_line(
            &report,
            "main.hip",
            "lines",
            line_with("main.hip", "sum += step"),
        );
        assert_eq!(line["sides"], json!({ "gfx90a": 128 * 28 }), "{binary}");
    }
}

#[test]
fn cuda_kernels_are_on_the_device_side_only() {
    let sandbox = Sandbox::llvm(23);
    sandbox.run(&format!(
        r#"gpu-pgo cc clang++ -x cuda --offload-arch=sm_90 {COVERAGE} "$FIXTURES/workflow/sides.cu" -o app \
            -L"$CUDA_LIB_PATH" -lcudart_static -ldl -lrt
        gpu-pgo run -- ./app"#
    ));
    let report = report(&sandbox, "app");
    let sides = |text| &on_line(&report, "sides.cu", "lines", line_with("sides.cu", text))["sides"];
    assert_eq!(*sides("2 * value"), json!({ "host": 2, "sm_90": 0 }));
    assert_eq!(*sides("values[threadIdx.x]"), json!({ "sm_90": 0 }));
    sandbox.write(
        "mock/nvidia-smi",
        "#!/bin/sh\necho '8.0, GPU-a, NVIDIA A100'; echo '9.0, GPU-b, NVIDIA H100'\n",
    );
    assert_fails(
        &sandbox,
        "chmod +x mock/*; PATH=mock:$PATH CUDA_VISIBLE_DEVICES=GPU-a gpu-pgo doctor app",
        &[
            "sm_90, 1 image: instrumented, fast counters, not sampled",
            "sm_90, hidden by CUDA_VISIBLE_DEVICES",
            "add --offload-arch=sm_80",
        ],
    );
}

#[test]
fn programs_with_a_function_of_one_name_keep_their_own_counts() {
    let sandbox = with_host_program();
    sandbox.run(&format!(
        "cp host.c twin.c; clang {COVERAGE} -Wl,--build-id twin.c -o twin; gpu-pgo run -- ./host"
    ));
    let report = report(&sandbox, "host twin");
    let steps = |name| &on_line(&report, name, "lines", line_with("host.c", "++steps"))["count"];
    assert_eq!([steps("host.c"), steps("twin.c")], [8, 0]);
}

#[test]
fn line_counts_are_those_of_llvm_cov() {
    for llvm in [22, 23] {
        let sandbox = Sandbox::llvm(llvm);
        let differences = sandbox.run(&format!(
            r#"clang++ {COVERAGE} -mllvm -system-headers-coverage "$FIXTURES/workflow/standard_library.cpp" -o app
            gpu-pgo run -- ./app
            gpu-pgo merge -o app.profdata >&2
            lines() {{ awk -F '[:,]' '/^SF:/ {{ file = $2 }} /^DA:/ {{ print file, $2, $3 }}'; }}
            llvm-cov export -format=lcov -instr-profile app.profdata app | lines > theirs
            gpu-pgo report app --include-system --lcov - | lines > ours
            test "$(wc -l < theirs)" -gt 500; diff <(cut -d' ' -f1,2 theirs) <(cut -d' ' -f1,2 ours)
            grep -vxFf theirs ours | while read file line count; do echo $count $(sed -n "$((line - 1)),$line p" $file); done"#
        ));
        // `llvm-cov` gives the brace after that macro the count of the `try`, though nothing throws.
        assert_eq!(differences.stdout, "0 __catch(...) {\n");
        let report = report(&sandbox, "app");
        assert_eq!(list(&report["files"]).len(), 1);
        assert_says(&report["notes"].to_string(), &["system headers left out"]);
    }
}
