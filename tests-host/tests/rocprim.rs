//! The rocPRIM example, by the commands of its README.

use std::collections::BTreeMap;
use std::fs;

use gpu_pgo_tests_host::{Combination, Sandbox, workspace};

/// The count of each line of the one file whose path ends in `name`.
fn lines(lcov: &str, name: &str) -> BTreeMap<usize, u64> {
    let record = lcov.split("SF:").find(|record| {
        record
            .lines()
            .next()
            .is_some_and(|path| path.ends_with(name))
    });
    let counts = record
        .unwrap_or_else(|| panic!("no {name} in the report"))
        .lines();
    let counts = counts.filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    counts
        .map(|(line, count)| (line.parse().unwrap(), count.parse().unwrap()))
        .collect()
}

/// Checks the results and some counts, and returns the sandbox with the program and its profiles.
fn example(combination: Combination, mode: &str) -> Sandbox {
    let gpu = combination.gpu;
    let read = |name| fs::read_to_string(workspace().join("examples/rocprim").join(name)).unwrap();
    let (readme, source) = (read("README.md"), read("primitives.hip"));
    let commands = readme
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("sh")
        .unwrap();
    let sandbox = combination.sandbox();
    sandbox.write("primitives.hip", &source);
    // One at a time, since the compile alone may take much of a script's time limit.
    let commands = commands.replace("gfx90a", gpu).replace("\\\n", "");
    let run = |command| sandbox.run(&format!("unset CPATH; GPU_PGO_COUNTERS={mode} {command}"));
    let output = String::from_iter(commands.trim().lines().map(|line| run(line).stdout));
    let is_fast = sandbox.attempt("grep -q counters=fast primitives").status == 0;
    assert_eq!(is_fast, mode == "fast");
    assert_eq!(output.matches("as on the CPU").count(), 9, "{output}");
    assert!(output.contains("device_radix_sort.hpp"), "{output}");

    let side = |side| {
        sandbox
            .run(&format!(
                "gpu-pgo report primitives --include . --side {side} --lcov -"
            ))
            .stdout
    };
    let (host, device) = (side("host"), side(gpu));
    let count = |lcov, code: &str| {
        lines(lcov, "primitives.hip")
            [&(1 + source.lines().position(|line| line.contains(code)).unwrap())]
    };
    assert_eq!(count(&device, "number % 2"), 200 + 50_000 + 1_100_000);
    assert_eq!(
        count(&device, "return number;"),
        count(&host, "return number;")
    );
    for header in [
        "detail/device_reduce.hpp",
        "lookback_scan_state.hpp",
        "detail/device_merge_sort.hpp",
        "detail/device_radix_sort.hpp",
    ] {
        let counts = lines(&device, header);
        assert!(
            2 * counts.values().filter(|&&count| count > 0).count() > counts.len(),
            "{header}: {counts:?}"
        );
    }
    sandbox
}

#[test]
fn fast_reports_what_wave_reports_on_gfx942() {
    let [fast, wave] = std::thread::scope(|scope| {
        let report = |mode| {
            let sandbox = example(Combination::CURRENT, mode);
            let lcov = sandbox.run("gpu-pgo report primitives --include . --side gfx942 --lcov -");
            (lcov.stdout).replace(&*sandbox.root().to_string_lossy(), "")
        };
        (["fast", "wave"].map(|mode| scope.spawn(move || report(mode))))
            .map(|thread| thread.join().unwrap())
    });
    let (mut file, mut differences) = ("", Vec::new());
    for (fast, wave) in fast.lines().zip(wave.lines()) {
        file = fast.strip_prefix("SF:").unwrap_or(file);
        if fast != wave {
            differences.push(format!("{file}: {fast} and {wave}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(fast.len(), wave.len());
}

#[test]
fn gfx1100() {
    example(Combination::new("--llvm 23", "gfx1100"), "fast")
        .assert_readers_accept("primitives --include 'rocprim/|primitives'");
}

#[test]
#[ignore = "`cargo xtask matrix` runs it"]
fn chosen() {
    example(Combination::chosen(), "fast");
}
