//! The rocPRIM example, by the commands of its README.

use std::collections::BTreeMap;
use std::fs;

use gpu_pgo_testkit::{Sandbox, workspace};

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

fn example_on(gpu: &str) {
    let read = |name| fs::read_to_string(workspace().join("examples/rocprim").join(name)).unwrap();
    let (readme, source) = (read("README.md"), read("primitives.hip"));
    let commands = readme
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("sh")
        .unwrap();
    let sandbox = Sandbox::llvm(23);
    sandbox.write("primitives.hip", &source);
    let output = sandbox.run(&commands.replace("gfx90a", gpu)).stdout;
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
}

#[test]
fn gfx90a() {
    example_on("gfx90a");
}

#[test]
fn gfx1100() {
    example_on("gfx1100");
}
