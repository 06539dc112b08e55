//! No line, function or kernel takes the counts of another.

use serde_json::json;

use super::*;

const LEAN: &str = r#"gpu-pgo cc clang++ -w -O1 -x hip --offload-arch=gfx90a -nogpuinc -nogpulib -I"$FIXTURES"/attribution"#;
const RUN: &str = "gpu-pgo run --emulate gfx90a";
const GATE: &str = "--fail-under-lines 0";

/// A unit whose static kernel has its body on line 3. `launcher` runs 4 lanes of it.
fn twin(launcher: &str) -> String {
    format!(
        "#include \"lean.h\"\nstatic __global__ void fill() {{\n  lane();\n}}\n\
         int {launcher}() {{\n  fill<<<1, 4>>>();\n  return hipDeviceSynchronize();\n}}\n"
    )
}

#[track_caller]
pub fn count_on(report: &Value, name: &str, line: u64) -> Option<u64> {
    on_line(report, name, "lines", line)["count"].as_u64()
}

/// Checks each comment `=> HOST GPU` of a source.
fn assert_stated_counts(report: &Value, name: &str, text: &str, gpu: &str) {
    let stated = (1..)
        .zip(text.lines())
        .filter_map(|(line, text)| Some((line, text.split_once(" => ")?.1)));
    for (line, counts) in stated {
        let sides = ["host", gpu].into_iter().zip(counts.split(' '));
        let sides = Value::from_iter(
            sides.filter_map(|(side, count)| Some((side, count.parse::<u64>().ok()?))),
        );
        let found = on_line(report, name, "lines", line).get("sides");
        assert_eq!(*found.unwrap_or(&json!({})), sides, "{name}:{line}");
    }
}

#[test]
fn nested_functions_macros_templates_and_included_files() {
    let sandbox = Sandbox::quick(23);
    sandbox.run(&format!(
        r#"{LEAN} {COVERAGE} "$FIXTURES"/attribution/nested.hip -o app -lamdhip64; {RUN} ./app"#
    ));
    let text = std::fs::read_to_string(fixture("attribution/nested.hip")).unwrap();
    let line_of =
        |code: &str| text.lines().position(|line| line.contains(code)).unwrap() as u64 + 1;
    let both = report(&sandbox, "app --strict --fail-under-lines 0");
    assert_stated_counts(&both, "nested.hip", &text, "gfx90a");
    assert_eq!(
        [1, 2, 3].map(|line| count_on(&both, "rows.inc", line)),
        [Some(4), Some(0), None]
    );
    let in_macro = format!(
        "2 blocks have no count (nested.hip:{}, nested.hip:{})",
        line_of("CHECK(each"),
        line_of("ONLY_IF(count")
    );
    assert_says(
        &both["notes"].to_string(),
        &[&in_macro, "5 kernels left out"],
    );

    let on = |entries: &str, code: &str, fields: [&str; 2]| {
        let all = list(&file(&both, "nested.hip")[entries]).iter();
        Value::from_iter(
            all.filter(|entry| entry["line"] == line_of(code))
                .map(|entry| json!(fields.map(|field| &entry[field]))),
        )
    };
    let functions = |code| on("functions", code, ["name", "count"]);
    assert_eq!(
        functions("#define MAKE"),
        json!([["called(int)", 4], ["uncalled(int)", 0]])
    );
    assert_eq!(
        on("branches", "#define MAKE", ["true", "false"]),
        json!([[4, 0], [0, 0]])
    );
    assert_eq!(functions("void fill"), json!([["void fill<int>()", 4]]));
    assert_eq!(functions("Range(int"), json!([["Range::Range(int)", 1]]));
    assert_eq!(functions("auto stored"), json!([["main::{lambda}", 0]]));
    assert_eq!(
        both["totals"]["kernels"],
        json!({ "covered": 1, "total": 2, "percent": 50.0 })
    );

    let host = report(&sandbox, "app --side host");
    assert_eq!(count_on(&host, "nested.hip", line_of("called(i);")), None);
}

#[test]
fn what_follows_a_jump_out_of_an_if_constexpr() {
    let text = std::fs::read_to_string(fixture("attribution/early_exits.cpp")).unwrap();
    for llvm in [18, 24] {
        let sandbox = Sandbox::llvm(llvm);
        sandbox.run(&format!(
            r#"clang++ {COVERAGE} "$FIXTURES"/attribution/early_exits.cpp -o app; gpu-pgo run ./app"#
        ));
        let report = report(&sandbox, "app");
        assert_stated_counts(&report, "early_exits.cpp", &text, "none");
        for (code, arms) in [("if (v > 1)  ", [0, 0]), ("i < 4", [15, 0])] {
            let line = text.lines().position(|line| line.contains(code)).unwrap() as u64 + 1;
            let branch = on_line(&report, "early_exits.cpp", "branches", line);
            assert_eq!([&branch["true"], &branch["false"]], arms, "{llvm}: {code}");
        }
    }
}

/// Nothing runs a CUDA kernel here, so its side has only zeros.
#[test]
fn cuda_lambdas_kernels_and_the_two_halves_of_a_function() {
    let text = "#define ON(side) __attribute__((side))
        struct dim3 { dim3(unsigned) {} unsigned x = 1, y = 1, z = 1; };
        extern \"C\" int __cudaPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = nullptr);
        extern \"C\" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
        ON(host) ON(device) inline int half() {
        #ifdef __CUDA_ARCH__
          return 1; // => - 0
        #else
          return 2; // => 1 -
        #endif
        }
        template <class Body> ON(global) void each(Body body) { body(); }
        static ON(global) void plain() {}
        int other();
        int main() {
          plain<<<1, 1>>>();
          each<<<1, 1>>>([] ON(device) {
            half(); // => - 0
          });
          return other() - 2;
        }\n";
    for llvm in [21, 23] {
        let sandbox = Sandbox::llvm(llvm);
        sandbox.write("app.cu", text);
        sandbox.run(&format!(
            r#"{{ head -11 app.cu; echo 'int other() {{ return half(); }}'; }} > other.cu
            head -11 app.cu > both.h; sed -i '1,11s/.*//; 1s/^/#include "both.h"/' app.cu other.cu
            echo '__attribute__((global)) void vendors() {{}}' | cat <(head -4 both.h) - > vendor.cu
            cuda="clang++ -w -O1 --offload-arch=sm_90 -nocudainc -nocudalib -Xclang -target-sdk-version=12.0 -c"
            gpu-pgo cc $cuda {COVERAGE} app.cu; gpu-pgo cc $cuda {COVERAGE} other.cu; $cuda vendor.cu
            link="gpu-pgo cc clang++ {COVERAGE} app.o other.o"; libraries="-L$CUDA_LIB_PATH -lcudart_static -ldl -lrt"
            $link $libraries -o app; $link vendor.o $libraries -o mixed; gpu-pgo run sh -c './app; ./mixed'"#
        ));
        let report = report(&sandbox, &format!("app {GATE}"));
        let (header, source) = text.split_at(text.find("        template").unwrap());
        assert_stated_counts(&report, "both.h", header, "sm_90");
        assert_stated_counts(&report, "app.cu", &("\n".repeat(11) + source), "sm_90");
        assert_eq!(report["totals"]["kernels"]["total"], 2, "{llvm}");
        let gate = format!("gpu-pgo report mixed {GATE}");
        assert_fails(
            &sandbox,
            &gate,
            &["sm_90: GPU code in mixed is not measured"],
        );
    }
}

#[test]
fn kernels_of_one_name_in_two_units_or_programs() {
    let sandbox = Sandbox::quick(23);
    sandbox.write("a/fill.hip", twin("first"));
    sandbox.write("b/fill.hip", twin("other"));
    sandbox.write("main.cpp", "int CALL();\nint main() { return CALL(); }\n");
    sandbox.run(&format!(
        r#"for unit in a b; do (cd $unit; {LEAN} {COVERAGE} -cuid=$unit -c fill.hip); done
        link() {{ gpu-pgo cc clang++ {COVERAGE} main.cpp "$@" -lamdhip64; }}
        link -DCALL=first a/fill.o b/fill.o -o both
        link -DCALL=first a/fill.o -Wl,--build-id=none -o one
        link -DCALL=other b/fill.o -Wl,--build-id=none -o two
        {RUN} --profiles units ./both; {RUN} ./one"#
    ));
    for arguments in ["both --profiles units", "one two", "two one"] {
        let report = report(&sandbox, &format!("{arguments} --strict {GATE}"));
        let counts = ["a/fill.hip", "b/fill.hip"].map(|name| count_on(&report, name, 3));
        assert_eq!(counts, [Some(4), Some(0)], "{arguments}");
    }
    assert_fails(&sandbox, "gpu-pgo report two", &["another build"]);
}

/// They have the same names and control flow, so their profiles are equal to the byte.
#[test]
fn host_programs_of_one_shape() {
    let sandbox = Sandbox::quick(23);
    sandbox.run(&format!(
        r#"echo 'int main(void) {{ return 0; }}' | tee one.c two.c
        for name in one two; do
          gpu-pgo cc clang {COVERAGE} $name.c -o $name
          gpu-pgo cc clang {COVERAGE} $name.c -Wl,--build-id=none -o bare-$name
        done
        gpu-pgo run ./one; gpu-pgo run --profiles bare ./bare-two"#
    ));
    assert_fails(&sandbox, "gpu-pgo report two", &["another build"]);
    let bare = report(&sandbox, "bare-one bare-two --profiles bare");
    assert_eq!(
        ["one.c", "two.c"].map(|name| count_on(&bare, name, 1)),
        [Some(0), Some(1)]
    );
    // Without a build id, a program is known by its name, size and date.
    let copied = "touch bare-two; gpu-pgo report bare-one bare-two --profiles bare";
    assert_fails(
        &sandbox,
        copied,
        &["fits the code of two sources, in bare-one, bare-two"],
    );
}

#[test]
fn static_functions_of_one_name_in_one_link() {
    let sandbox = Sandbox::quick(23);
    sandbox.write("shared.h", "static inline int shared(void) { return 0; }\n");
    sandbox.run(&format!(
        r#"for unit in a b; do
          mkdir $unit
          printf '#include "../shared.h"\nstatic int OWN(void) {{ return shared(); }}\nint %s(void) {{ return OWN(); }}\n' $unit > $unit/util.c
        done
        echo 'int a(void), b(void); int main(void) {{ return a() + b() + b(); }}' > main.c
        gpu-pgo cc clang {COVERAGE} main.c a/util.c b/util.c -o twins
        sed -i s/OWN/own/g b/util.c; touch -r a/util.c b/util.c
        gpu-pgo cc clang {COVERAGE} main.c a/util.c b/util.c -o renamed
        gpu-pgo run ./twins; gpu-pgo run --profiles other ./renamed"#
    ));
    let counts = |report: &Value| {
        [("a/util.c", 2), ("b/util.c", 2), ("shared.h", 1)]
            .map(|(name, line)| count_on(report, name, line))
    };
    assert_eq!(counts(&report(&sandbox, "twins")), [Some(1), None, Some(3)]);
    let gate = format!("gpu-pgo report twins {GATE}");
    assert_fails(
        &sandbox,
        &gate,
        &["code from util.c in twins is not measured", "rename"],
    );
    let renamed = report(&sandbox, &format!("renamed --profiles other {GATE}"));
    assert_eq!(counts(&renamed), [Some(1), Some(2), Some(3)]);
}

/// `first` runs the static function of `a` in 4 lanes, and `other` that of `b` in 4 lanes twice.
#[test]
fn static_device_functions_of_one_name_in_relocatable_code() {
    let sandbox = Sandbox::quick(23);
    for (unit, launcher) in [("a", "first"), ("b", "other")] {
        let own = "static __device__ void own() {}\nstatic __global__ void fill() { own();";
        sandbox.write(
            &format!("{unit}/fill.hip"),
            twin(launcher).replace("static __global__ void fill() {", own),
        );
    }
    sandbox.write(
        "main.cpp",
        "int first(), other();\nint main() { return first() + other() + other(); }\n",
    );
    sandbox.run(&format!(
        "for unit in a b; do {LEAN} {COVERAGE} -fgpu-rdc -c $unit/fill.hip -o $unit.o; done; clang++ -c main.cpp
        gpu-pgo cc clang++ {COVERAGE} -fgpu-rdc --hip-link --offload-arch=gfx90a main.o a.o b.o -o app; {RUN} ./app"
    ));
    let report = report(&sandbox, "app");
    let counts = |name| [2, 4].map(|line| count_on(&report, name, line));
    assert_eq!(
        ["a/fill.hip", "b/fill.hip"].map(counts),
        [[Some(4), Some(4)], [None, Some(8)]]
    );
    assert_says(
        &report["notes"].to_string(),
        &["GPU code from fill.hip in app is not measured"],
    );
}

#[test]
fn gpu_code_without_a_mapping_fails_a_gate_unless_it_is_a_system_headers() {
    let sandbox = Sandbox::quick(23);
    sandbox.write("fill.hip", twin("main"));
    sandbox.write("other.hip", twin("other"));
    sandbox.write(
        "library.hip",
        "#include \"lean.h\"\nint main() { each(1, Nothing()); }\n",
    );
    sandbox.write(
        "nothing.h",
        "#pragma clang system_header\nstruct Nothing { constexpr void operator()(int) {} };\n",
    );
    sandbox.run(&format!(
        r#"{LEAN} -Xarch_host -fprofile-instr-generate -Xarch_host -fcoverage-mapping fill.hip -lamdhip64 -o host-only
        {LEAN} -fprofile-instr-generate -Xarch_host -fcoverage-mapping fill.hip -lamdhip64 -o unmapped
        {LEAN} {COVERAGE} -include nothing.h library.hip -lamdhip64 -o library
        {LEAN} {COVERAGE} -fgpu-rdc -c fill.hip; {LEAN} -fgpu-rdc -c other.hip
        gpu-pgo cc clang++ {COVERAGE} -fgpu-rdc --hip-link --offload-arch=gfx90a fill.o other.o -o half
        for app in host-only unmapped library half; do {RUN} --profiles $app.d ./$app; done"#
    ));
    for (binary, cause) in [
        ("host-only", "no counters"),
        ("unmapped", "no coverage mapping"),
        ("half", "no coverage mapping"),
    ] {
        let gate = format!("gpu-pgo report {binary} --profiles {binary}.d --strict {GATE}");
        assert_fails(
            &sandbox,
            &gate,
            &[
                &format!("in {binary} is not measured, as it has {cause}"),
                "no threshold is met",
            ],
        );
        sandbox.run(&format!("{gate} --side host"));
    }
    let library = sandbox.run(&format!(
        "gpu-pgo report library --profiles library.d --strict {GATE}"
    ));
    assert_says(&library.stdout, &["1 kernel left out"]);
    assert_eq!(library.stderr, "");
}

#[test]
fn markers_take_code_out_of_every_ratio() {
    let sandbox = Sandbox::quick(23);
    sandbox.run(&format!(
        r#"{{ printf '\xef\xbb\xbf'; sed 's/$/\r/' "$FIXTURES"/attribution/excluded.hip; }} > app.hip
        {LEAN} {COVERAGE} -fcoverage-mcdc app.hip -o app -lamdhip64; {RUN} ./app"#
    ));
    let totals = |report: Value| {
        let metrics = [
            "lines",
            "functions",
            "regions",
            "branches",
            "mcdc",
            "kernels",
        ];
        metrics.map(|metric| {
            ["covered", "total"].map(|key| report["totals"][metric][key].as_u64().unwrap())
        })
    };
    // `work` keeps its first and last line, two `if`s and two statements, and the branch without a marker.
    let device = totals(report(&sandbox, "app --side device"));
    assert_eq!(
        [0, 1, 3, 4, 5].map(|metric| device[metric]),
        [[6, 6], [1, 1], [2, 2], [0, 0], [1, 1]]
    );
    assert_eq!(device[2][0], device[2][1]);
    assert_eq!(
        sandbox
            .run("gpu-pgo report app --fail-under-lines 100 --fail-under-regions 100")
            .stderr,
        ""
    );

    sandbox.run("sed -i 's,// LCOV_EXCL_STOP,,' app.hip; touch -r app app.hip");
    let warning = "app.hip:19: LCOV_EXCL_START has no LCOV_EXCL_STOP, and excludes nothing";
    assert_fails(
        &sandbox,
        "gpu-pgo report app --fail-under-lines 100",
        &[warning, "below"],
    );
}
