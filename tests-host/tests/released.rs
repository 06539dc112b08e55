//! What users made with commit 82d8fd2 still opens whole, links and counts, on the emulator.
//! `fixtures/released/make.sh` says what is stored.

use gpu_pgo_tests_host::Sandbox;
use serde_json::Value;

/// The folder of each raw version, and the LLVM that made it.
const RELEASES: [(&str, u32); 2] = [("v10", 22), ("v11", 23)];
const EMULATE: &str = "gpu-pgo emulate --gpus gfx90a --";
const LINK: &str = "gpu-pgo cc clang -fprofile-instr-generate";
const HOST: &str = r#""$FIXTURES"/runtime/plugin-host.c -rdynamic -Wl,--no-as-needed -lamdhip64"#;
const COMPILE_TODAY: &str = "gpu-pgo cc clang++ --offload-arch=gfx90a -nogpuinc -nogpulib -fPIC -O2 \
    -fprofile-instr-generate -fcoverage-mapping -DKERNEL=today -c kernel.hip -o today.o";
/// The lines of `kernel.hip` at which the kernel starts, and of its branch.
const KERNEL_LINES: [u32; 2] = [14, 16];

fn unpacked(llvm: u32) -> Sandbox {
    let sandbox = Sandbox::llvm(llvm);
    sandbox
        .run(r#"tar -xf "$FIXTURES"/released/stored.tar.xz; cp "$FIXTURES"/released/kernel.* ."#);
    sandbox
}

/// The kernel's entries and its branch, then how often the second condition was tested, and held.
fn counters(blocks: u64) -> [u64; 4] {
    [100, 10, 25, 10].map(|count| count * blocks)
}

/// Runs `gpu-pgo report`, which must have nothing to complain of.
fn report(sandbox: &Sandbox, arguments: &str) -> Value {
    let outcome = sandbox.run(&format!(
        "gpu-pgo report --remap /tmp/stored=$PWD --json - {arguments}"
    ));
    assert_eq!(outcome.stderr, "", "{arguments}");
    serde_json::from_str(&outcome.stdout).unwrap()
}

fn line_counts<const N: usize>(report: &Value, lines: [u32; N]) -> [u64; N] {
    let listed = report["files"][0]["lines"].as_array().unwrap();
    lines.map(|line| {
        let entry = listed.iter().find(|entry| entry["line"] == line);
        entry.unwrap()["count"].as_u64().unwrap()
    })
}

#[test]
fn stored_profiles_are_reported_and_merged() {
    for (folder, llvm) in RELEASES {
        let sandbox = unpacked(llvm);
        for (profiles, binary, expected) in [
            ("raw", "library.so", [100, 10]),
            ("pool", "library.so", [300, 30]),
            ("fast", "fast.hsaco", [100, 10]),
            ("wave", "wave.hsaco", [100, 10]),
            ("hit", "hit.hsaco", [100, 10]),
        ] {
            let arguments = format!("--profiles {folder}/{profiles} {folder}/{binary}");
            let report = report(&sandbox, &arguments);
            assert_eq!(line_counts(&report, KERNEL_LINES), expected, "{arguments}");
            assert_eq!(report["totals"]["mcdc"]["covered"], 2, "{arguments}");
        }
        let merged = sandbox.run(&format!("gpu-pgo merge --profiles {folder}/pool -o sum"));
        assert_eq!(merged.stderr, "");
        assert_eq!(sandbox.counts("gfx90a.sum").of("stored"), counters(3));
        assert_eq!(sandbox.counts("sum").of("launch_stored"), [2]);
    }
}

/// Fields may be added, and none may go or change.
fn assert_keeps(stored: &Value, today: &Value, place: &str) {
    match stored {
        Value::Object(fields) => {
            for (name, field) in fields {
                let place = format!("{place}.{name}");
                assert_keeps(field, today.get(name).expect(&place), &place);
            }
        }
        Value::Array(items) => {
            assert_eq!(today.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (index, item) in items.iter().enumerate() {
                assert_keeps(item, &today[index], &format!("{place}[{index}]"));
            }
        }
        // Notes are for people, and may be reworded.
        _ if place.starts_with(".notes") => assert!(today.is_string(), "{place}"),
        _ => assert_eq!(stored, today, "{place}"),
    }
}

#[test]
fn the_json_report_keeps_every_field() {
    for (folder, llvm) in RELEASES {
        let sandbox = unpacked(llvm);
        let stored = sandbox.run(&format!("sed s,/tmp/stored,$PWD,g {folder}/report.json"));
        let today = report(
            &sandbox,
            &format!("--profiles {folder}/pool {folder}/library.so"),
        );
        assert_keeps(&serde_json::from_str(&stored.stdout).unwrap(), &today, "");
    }
}

#[test]
fn stored_code_objects_count_under_todays_runtime() {
    for (folder, llvm) in RELEASES {
        let sandbox = unpacked(llvm);
        sandbox.run(&format!(
            r#"{LINK} "$FIXTURES"/released/load.c -lamdhip64 -o load"#
        ));
        for mode in ["fast", "wave", "hit"] {
            let image = format!("{folder}/{mode}.hsaco");
            sandbox.run(&format!(
                "LLVM_PROFILE_FILE={mode}/new.profraw {EMULATE} ./load {image} 2"
            ));
            let today = report(&sandbox, &format!("--profiles {mode} {image}"));
            assert_eq!(line_counts(&today, KERNEL_LINES), [200, 20], "{image}");
            let doctor = sandbox.run(&format!("gpu-pgo doctor --emulate gfx90a {image}"));
            let label = format!("{mode} counters, not sampled, with a coverage mapping");
            assert!(doctor.stdout.contains(&label), "{doctor:?}");
        }
    }
}

#[test]
fn stored_objects_link_with_todays() {
    for (folder, llvm) in RELEASES {
        let sandbox = unpacked(llvm);
        for (object, compile, link) in [
            ("object.o", "", ""),
            (
                "object-rdc.o",
                "-fgpu-rdc",
                "-fgpu-rdc --hip-link --offload-arch=gfx90a",
            ),
        ] {
            sandbox.run(&format!(
                "{COMPILE_TODAY} {compile}; clang -c \"$FIXTURES\"/runtime/plugin-host.c"
            ));
            for objects in [
                format!("{folder}/{object} today.o"),
                format!("today.o {folder}/{object}"),
            ] {
                let outcome = sandbox.run(&format!(
                    "{LINK} {link} {objects} plugin-host.o -rdynamic -lamdhip64 -o mixed
                     LLVM_PROFILE_FILE=mixed.profraw {EMULATE} ./mixed launch_stored=1 launch_today=2"
                ));
                assert_eq!(outcome.stderr, "", "{objects}");
                let counts = sandbox.counts("gfx90a.*.mixed.profraw");
                assert_eq!(counts.of("stored"), counters(1), "{objects}");
                assert_eq!(counts.of("today"), counters(2), "{objects}");
            }
        }
    }
}

/// The library that is loaded first brings the core that serves both.
#[test]
fn a_stored_library_shares_a_process_with_todays_and_its_pool_grows() {
    for (folder, llvm) in RELEASES {
        let sandbox = unpacked(llvm);
        sandbox.run(&format!(
            "{COMPILE_TODAY}; {LINK} -shared today.o -o today.so; clang {HOST} -o host"
        ));
        let stored = format!("{folder}/library.so launch_stored=4");
        let today = "./today.so launch_today=2";
        for (runs, steps) in [
            (1, format!("{stored} {today}")),
            (2, format!("{today} {stored} close")),
        ] {
            let outcome = sandbox.run(&format!(
                "LLVM_PROFILE_FILE={folder}/pool/%m.profraw {EMULATE} ./host {steps}
                 ls {folder}/pool"
            ));
            assert_eq!(outcome.stderr, "", "{steps}");
            // For each library, a file of the host and one of the device.
            assert_eq!(outcome.stdout.lines().count(), 4, "{outcome:?}");
            let counts = sandbox.counts(&format!("{folder}/pool/gfx90a.*"));
            assert_eq!(counts.of("stored"), counters(3 + 4 * runs), "{steps}");
            assert_eq!(counts.of("today"), counters(2 * runs), "{steps}");
        }
    }
}

#[test]
fn a_stored_cuda_unit_is_drained_by_the_stand_in_driver_and_reported() {
    let sandbox = unpacked(23);
    sandbox.run(&format!(
        r#"export LD_LIBRARY_PATH=. CPATH=$CUDA_LIB_PATH/../include
        clang++ -shared -fPIC -Wl,-Bsymbolic "$FIXTURES"/cuda/stand-in-driver.cpp -o libcuda.so.1
        {LINK} "$FIXTURES"/../tests-gpu/cuda/Inputs/driver-steps.cpp libcuda.so.1 -lstdc++ -o steps
        LLVM_PROFILE_FILE=new/default.profraw ./steps device=0 module=cuda/unit.cubin launch=2
        {LINK} cuda/unit.o "$FIXTURES"/runtime/plugin-host.c -lcudart_static -lstdc++ -o program"#
    ));
    for (arguments, expected) in [
        ("--profiles cuda/raw cuda/unit.cubin", [100, 25]),
        ("--profiles cuda/raw --side device program", [100, 25]),
        ("--profiles new cuda/unit.cubin", [200, 50]),
    ] {
        let counts = line_counts(&report(&sandbox, arguments), [4, 5]);
        assert_eq!(counts, expected, "{arguments}");
    }
}

#[test]
fn a_stored_jit_folder_is_reported_and_cleaned() {
    let sandbox = unpacked(23);
    // The code object alone holds the source.
    sandbox.run("rm -r hiprtc/jit/*/");
    let shown =
        sandbox.run("gpu-pgo report --profiles hiprtc --remap /tmp/stored=$PWD --show collatz.hip");
    // Each of 100 threads runs this line once.
    let is_store = |line: &&str| line.contains("steps[threadIdx.x] =");
    let line = shown.stdout.lines().find(is_store).unwrap();
    assert_eq!(line.split('|').nth(1).map(str::trim), Some("100"));
    let left =
        sandbox.run("gpu-pgo run --clean --profiles hiprtc -- true; find hiprtc -name 'gfx90a.*'");
    assert_eq!(left.stdout, "");
}

#[test]
fn every_command_keeps_its_options() {
    let sandbox = Sandbox::llvm(23);
    for (command, options) in [
        ("gpu-pgo cc", "--counters --sample --verbose"),
        (
            "gpu-pgo flags",
            "--compile --link --runtime --device-library --counters --sample",
        ),
        (
            "gpu-pgo run",
            "--emulate --profiles --clean --pool-size --no-jit",
        ),
        (
            "gpu-pgo report",
            "--profiles --llvm-bin --show --lcov --cobertura --json --html --top --include --exclude
             --include-system --side --remap --fail-under-lines --fail-under-functions
             --fail-under-regions --fail-under-branches --fail-under-mcdc",
        ),
        ("gpu-pgo merge", "--profiles -o --output --llvm-bin"),
        ("gpu-pgo doctor", "--compiler --emulate"),
        (
            "gpu-pgo emulate",
            "--gpus --large-bar --dispatch-delay --stats",
        ),
        ("gpu-pgo-clang", "-fprofile-instr-generate"),
        ("gpu-pgo-clang++", "-fprofile-instr-generate"),
        (
            "run_gpu_tests",
            "--toolchain-bin --hip-lib-path --cuda-lib-path --amdgpu-arch --cuda-arch --clang --clangxx
             --no-wrapper --builtin-tools --run -D --feature --filter --filter-out --shard -j --jobs
             --timeout --keep-going --dry-run --keep --work-dir --junit -v --verbose",
        ),
    ] {
        let help = sandbox.run(&format!("{command} --help")).stdout;
        let words: Vec<_> = help.split([' ', ',', '\n']).collect();
        for option in options.split_whitespace() {
            assert!(words.contains(&option), "{command} {option}");
        }
    }
}

/// A complaint about a bad value shows that the setting is read.
#[test]
fn every_setting_is_still_read() {
    let sandbox = unpacked(23);
    sandbox.run(&format!("{LINK} v11/object.o {HOST} -o app"));
    let report = "gpu-pgo report --profiles v11/raw v11/library.so";
    for (command, settings) in [
        (COMPILE_TODAY, "GPU_PGO_COUNTERS GPU_PGO_SAMPLE"),
        (report, "GPU_PGO_LLVM_BIN LLVM_PROFDATA LLVM_COV"),
        (
            "./app",
            "GPU_PGO_WAIT GPU_PGO_LOCK_WAIT GPU_PGO_INTERVAL GPU_PGO_PASS",
        ),
    ] {
        for setting in settings.split(' ') {
            let outcome = sandbox.attempt(&format!("{setting}=nonsense {command}"));
            assert!(
                outcome.stderr.contains("nonsense"),
                "{setting}: {outcome:?}"
            );
        }
    }
    let shown = sandbox.run(&format!(
        "GPU_PGO_CC_VERBOSE=1 GPU_PGO_CACHE=$PWD/elsewhere {LINK} v11/object.o {HOST}"
    ));
    assert!(shown.stderr.contains("/elsewhere/"), "{shown:?}");
}

#[test]
fn the_unpacked_files_keep_their_names_and_the_c_api_its_types() {
    let sandbox = unpacked(23);
    sandbox.run(&format!(
        r#"gpu-pgo unpack prefix; test -f prefix/lib/libgpu_pgo_rt.a
        {LINK} -Werror -Iprefix/include "$FIXTURES"/released/api.c v11/object.o -lamdhip64 -o api
        LLVM_PROFILE_FILE=api.profraw {EMULATE} ./api"#
    ));
    let counts = sandbox.counts("gfx90a.????????????????.api.profraw");
    assert_eq!(counts.of("stored"), counters(3));
}

#[test]
fn the_cmake_function_keeps_its_keywords() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)
         project(old C)
         find_package(GpuPgo REQUIRED)
         foreach(name covered trained tuned)
           add_executable(${name} ${name}.c)
         endforeach()
         gpu_pgo_target(covered COVERAGE MCDC COUNTERS hit SAMPLE 8)
         gpu_pgo_target(trained GENERATE)
         gpu_pgo_target(tuned USE default.profdata)",
    );
    let log = sandbox.run(
        "echo 'int main(void) { return 0; }' | tee covered.c trained.c tuned.c
        gpu-pgo unpack prefix; CC=clang cmake -B build -DCMAKE_PREFIX_PATH=$PWD/prefix
        make -C build VERBOSE=1 covered trained
        gpu-pgo run build/trained; gpu-pgo merge; make -C build VERBOSE=1 tuned",
    );
    for (source, flags) in [
        (
            "covered.c",
            "--counters=hit --sample=8 -fcoverage-mapping -fcoverage-mcdc",
        ),
        ("trained.c", "-fprofile-generate"),
        ("tuned.c", "-fprofile-use="),
    ] {
        let compiles = |line: &&str| line.contains("gpu-pgo cc") && line.ends_with(source);
        let command = log.stdout.lines().find(compiles).expect(source);
        for flag in flags.split(' ') {
            assert!(command.contains(flag), "{flag}: {command}");
        }
    }
}
