//! Random HIP programs in which each line also counts itself. The report must agree with them line by
//! line, on the host and on the emulator.

mod programs;

use gpu_pgo_tests_host::Sandbox;
use programs::{MOST_PLACES, Project, Sides};
use serde_json::Value;

const COMPILE: &str = r#"gpu-pgo cc clang++ -w -x hip --offload-arch=gfx90a -nogpuinc -nogpulib -I"$FIXTURES"/attribution"#;
const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";
const SIDES: [&str; 2] = ["host", "gfx90a"];

/// Builds and runs the programs, and returns what they counted at each place on each side.
fn own_counts(sandbox: &Sandbox, project: &Project, random: &mut fastrand::Rng) -> Vec<[u64; 2]> {
    for (path, lines) in &project.files {
        sandbox.write(path, lines.join("\n") + "\n");
    }
    sandbox.run("ln -s include soft; mkdir hard; ln include/* hard");
    let mut counts = vec![[0; 2]; MOST_PLACES];
    // The first program always runs.
    for (program, runs) in [("one", random.usize(1..3)), ("two", random.usize(0..2))] {
        let (level, build_id) = (random.u8(0..3), ["sha1", "none"][random.usize(..2)]);
        let outcome = sandbox.run(&format!(
            "for unit in a b; do (cd {program}/$unit; {COMPILE} {COVERAGE} -O{level} -cuid=$unit -c unit.hip); done
            gpu-pgo cc clang++ {COVERAGE} {program}/?/unit.o -lamdhip64 -Wl,--build-id={build_id} -o {program}/app
            for run in $(seq {runs}); do gpu-pgo run --emulate gfx90a {program}/app; done"
        ));
        assert_eq!(outcome.stdout.lines().count(), runs * MOST_PLACES);
        for (index, line) in outcome.stdout.lines().enumerate() {
            for (sum, count) in counts[index % MOST_PLACES].iter_mut().zip(line.split(' ')) {
                *sum += count.parse::<u64>().unwrap();
            }
        }
    }
    counts
}

/// Returns how many of the lines ran, and how many did not.
fn check(llvm: u32, seed: u64) -> [usize; 2] {
    let (sandbox, mut random) = (Sandbox::quick(llvm), fastrand::Rng::with_seed(seed));
    let project = Project::generate(&mut random);
    let counts = own_counts(&sandbox, &project, &mut random);
    let report = sandbox.run("gpu-pgo report one two --strict --json -");
    assert_eq!(report.stderr, "", "seed {seed}");
    let report: Value = serde_json::from_str(&report.stdout).unwrap();

    if seed == 1 {
        sandbox.assert_readers_accept("one two");
    }

    let mut verdicts = [0; 2];
    for (place, counts) in project.places.iter().zip(counts) {
        // Of a header's two real paths, the report takes the first in the alphabet.
        let is_it = |file: &&Value| {
            file["path"]
                .as_str()
                .unwrap()
                .replace("/hard/", "/include/")
                .ends_with(&place.path)
        };
        let files = Vec::from_iter(report["files"].as_array().unwrap().iter().filter(is_it));
        let lines = files
            .iter()
            .flat_map(|file| file["lines"].as_array().unwrap());
        let entries = Vec::from_iter(lines.filter(|entry| entry["line"] == place.line));
        let source = project.files[&place.path].join("\n");
        let context = format!(
            "clang {llvm}, seed {seed}, {}:{}\n{source}",
            place.path, place.line
        );
        assert!(
            files.len() <= 1 && (entries.len() == 1 || place.may_be_unmapped),
            "{entries:?} for {context}"
        );

        let entry = entries.first().copied().unwrap_or(&Value::Null);
        let reported = SIDES.map(|side| entry["sides"][side].as_u64().unwrap_or(0));
        let has_run = counts != [0, 0];
        match place.sides {
            Sides::Both => assert_eq!(reported, counts, "{context}"),
            Sides::Host => assert_eq!(reported[0], counts[0], "{context}"),
            Sides::Device => assert_eq!(reported[1], counts[1], "{context}"),
        }
        assert_eq!(reported != [0, 0], has_run, "{context}");
        verdicts[usize::from(!has_run)] += 1;
    }
    verdicts
}

fn check_all(cases: impl Iterator<Item = (u32, u64)>) {
    let sum = |[ran, missed]: [usize; 2], [more, also]: [usize; 2]| [ran + more, missed + also];
    let [ran, missed] = cases
        .map(|(llvm, seed)| check(llvm, seed))
        .fold([0, 0], sum);
    println!("{ran} lines ran and {missed} did not");
    assert!(ran > 50 && missed > 50);
}

#[test]
fn the_report_agrees_with_each_lines_own_count() {
    check_all([(23, 1), (22, 2)].into_iter());
}

#[test]
#[ignore = "takes minutes; run it after a change to report/src/measure"]
fn it_agrees_for_many_seeds() {
    check_all([19, 22, 23].into_iter().cycle().zip(100..145));
}
