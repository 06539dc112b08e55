//! Debian's Open MPI: 8 ranks of this machine on 4 emulated GPUs, into one pool.

use serde_json::json;

use super::*;

const RUN: &str = "gpu-pgo run --emulate gfx90a,gfx90a,gfx90a,gfx90a";
/// Shared memory and the loopback interface only.
const MPIRUN: &str = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 8 \
    --mca plm isolated --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo";
/// Rank R runs R + 1 blocks.
const BLOCKS: u64 = 8 * 9 / 2;

fn with_ranks() -> Sandbox {
    let sandbox = with_lean_app();
    sandbox.run(&format!(
        r#"gpu-pgo cc clang {COVERAGE} "$FIXTURES"/workflow/ranks.c kernel.o -l:libmpi.so.40 -lamdhip64 -o ranks"#
    ));
    sandbox
}

/// Open MPI keeps its sockets in the sandbox, and its hwloc looks for no display or OpenCL device.
fn job(sandbox: &Sandbox, script: &str) -> Outcome {
    sandbox.run(&format!(
        "export OMPI_MCA_orte_tmpdir_base=$PWD HWLOC_PLUGINS_PATH=$PWD/none\n{script}"
    ))
}

#[track_caller]
fn assert_gpu_counts_are_whole(sandbox: &Sandbox) -> Value {
    let report = report(sandbox, "ranks");
    assert_eq!(
        lean_counts(&report),
        json!([{ "gfx90a": 100 * BLOCKS }, { "gfx90a": 10 * BLOCKS }])
    );
    report
}

#[test]
fn eight_ranks_on_four_gpus_add_up_with_run_outside_or_inside_mpirun() {
    let sandbox = with_ranks();
    for command in [
        format!("{RUN} -- {MPIRUN} ./ranks"),
        format!("{MPIRUN} {RUN} --clean -- ./ranks"),
    ] {
        let said = job(&sandbox, &command).stderr;
        assert!(!said.contains("warning"), "{said}");
        assert_says(&said, &["profiles in profiles", "gfx90a"]);
        let report = assert_gpu_counts_are_whole(&sandbox);
        let start = line_with("ranks.c", "MPI_Init(&argc");
        assert_eq!(on_line(&report, "ranks.c", "lines", start)["count"], 8);
        // At most four files a side, and `jit`.
        let files = sandbox.run("ls -A profiles").stdout;
        assert!(files.lines().count() <= 9, "{files}");
        assert!(!files.contains(".log"), "{files}");
    }
}

/// Starts a job that stays, waits until its drains have brought every count, and then does `ending`.
fn end_early(command: &str, ending: &str) -> Outcome {
    let sandbox = with_ranks();
    let entries = 100 * BLOCKS;
    let outcome = job(
        &sandbox,
        &format!(
            "{command} ./ranks stop & job=$!
            until llvm-profdata merge --text profiles/gfx* -o - 2>&1 | grep -x {entries} >/dev/null; do
              kill -0 $job; sleep 0.3
            done
            {ending}; wait $job || echo $?"
        ),
    );
    assert_gpu_counts_are_whole(&sandbox);
    outcome
}

#[test]
fn a_job_that_ends_by_mpi_abort_keeps_its_gpu_counts() {
    let command = format!("{RUN} --drain-every 0.2 -- {MPIRUN}");
    let outcome = end_early(&command, "touch stop");
    assert_eq!(outcome.stdout, "7\n");
    // The rank that aborts leaves by `_exit`, and so writes its counts.
    assert_says(
        &outcome.stderr,
        &[
            "ranks (7 times) never reached the exit",
            "kept up to the last periodic drain",
        ],
    );
}

#[test]
fn a_job_that_ends_by_sigterm_keeps_its_gpu_counts() {
    let command = format!("{RUN} --drain-every 0.2 -- {MPIRUN}");
    let outcome = end_early(&command, "kill -TERM $job");
    assert_ne!(outcome.stdout, "");
    assert_says(&outcome.stderr, &["ranks (8 times) never reached the exit"]);
}

/// A rank on another node gets only the variables that the launcher is told to pass on.
#[test]
fn the_documented_variables_are_all_that_a_distant_rank_needs() {
    let page =
        std::fs::read_to_string(gpu_pgo_tests_host::workspace().join("docs/mpi.md")).unwrap();
    let recipe = page
        .lines()
        .find(|line| line.contains("mpirun -x"))
        .unwrap();
    let names = recipe
        .split(" -x ")
        .skip(1)
        .filter_map(|rest| rest.split(' ').next());
    let passed = String::from_iter(names.map(|name| format!(r#" {name}="${name}""#)));
    let sandbox = with_lean_app();
    let outcome = sandbox.run(&format!(
        r#"gpu-pgo run --drain-every 9 -- sh -c '
            env -i PATH="$PATH" LD_LIBRARY_PATH="$LD_LIBRARY_PATH" GPU_PGO_CACHE="$GPU_PGO_CACHE" {passed} \
              gpu-pgo emulate -- sh -c "echo \$GPU_PGO_INTERVAL; ./app launch_work=1 quit"'"#
    ));
    assert_eq!(outcome.stdout, "9\n");
    assert_eq!(sandbox.counts("profiles/gfx90a.*").of("work")[0], 100);
}
