//! The likely reason why a run left no GPU profile.

use std::path::PathBuf;

use gpu_pgo_report::binaries::Binary;
use gpu_pgo_report::text::a_few;
use gpu_pgo_toolchain::process;

use super::outcome::{Outcome, short_name};
use crate::doctor::build::Build;
use crate::doctor::findings::Problem;
use crate::doctor::{gpus, libraries};

/// Opening a binary up takes time, and the tests of a suite are built alike.
const MOST_EXAMINED: usize = 8;

/// The binaries that the log names, and the programs among the command's words, as in `mpirun ./app`.
fn suspects(run: &Outcome) -> impl Iterator<Item = Binary> {
    let named = (run.command.iter().take(1).filter_map(process::find_program)).chain(
        (run.command.iter().skip(1).map(PathBuf::from)).filter(|word| process::is_program(word)),
    );
    let paths = run.processes.binaries.iter().cloned().chain(named);
    paths
        .filter_map(|path| Binary::open(&path).ok())
        .take(MOST_EXAMINED)
}

/// A reason that lies in the build or the machine, and so would spoil any run.
pub fn before_the_run(run: &Outcome) -> Option<Problem> {
    let mut first = None;
    for binary in suspects(run) {
        let dependencies = libraries::needed_by(&binary);
        let libraries = libraries::with_gpu_code(&dependencies);
        let Some(build) = Build::of(&binary, &libraries)
            .ok()
            .filter(Build::has_gpu_code)
        else {
            continue;
        };
        // The command may have given it a search path that we do not know.
        let may_not_have_loaded =
            run.status.code() == Some(127) && run.processes.binaries.is_empty();
        let problem = (libraries::missing(&dependencies).find(|_| may_not_have_loaded))
            .or_else(|| build.lack_of_counters())
            .or_else(|| lack_of_gpu(run, &build))
            .or_else(|| {
                let has_runtime = run.preloads_runtime || build.holder_of_runtime().is_some();
                (!has_runtime).then(|| build.lack_of_runtime())
            });
        // One binary that could have counted shows that the reason lies in the run.
        let Problem { cause, fix } = problem?;
        let cause = format!("in {}, {cause}", short_name(&binary.path));
        first.get_or_insert(Problem { cause, fix });
    }
    first
}

/// We see only this machine's GPUs, and not an emulator that the command starts by itself.
fn lack_of_gpu(run: &Outcome, build: &Build) -> Option<Problem> {
    let system = rustix::system::uname();
    if (run.processes.hosts.iter()).any(|host| *host != system.nodename().to_string_lossy()) {
        return None;
    }
    let gpus = gpus::find(run.emulated);
    let out_of_reach = gpus::problems(&gpus).next();
    if run.processes.used_gpu && (gpus.is_empty() || out_of_reach.is_some()) {
        return None;
    }
    out_of_reach.or_else(|| build.lack_of_gpu(&gpus))
}

/// The reason, where there is none before the run and the log tells of no early end.
pub fn in_the_run(run: &Outcome) -> Problem {
    let processes = &run.processes;
    let binaries = Vec::from_iter(suspects(run));
    let builds = binaries
        .iter()
        .filter_map(|binary| Build::of(binary, &[]).ok());
    let builds = Vec::from_iter(builds);
    let first_with = |test: fn(&Build) -> bool| {
        let build = builds.iter().find(|build| test(build))?;
        Some(short_name(&build.modules[0].0.path))
    };
    let with_gpu_counters = first_with(|build| build.has_gpu_counters());
    let with_host_counters = first_with(|build| build.has_host_counters());
    let logged = a_few(processes.binaries.iter().map(|binary| short_name(binary)));
    // A program of release 0.1 keeps no log, but it writes its host profile.
    let has_news = !processes.binaries.is_empty() || !run.written.is_empty();

    if let Some(signal) = run.signal().filter(|_| !has_news) {
        return Problem::new(
            format_args!("{signal}, and counts are written only at exit"),
            run.fix_for_early_end(with_gpu_counters.is_some()),
        );
    }
    if processes.used_gpu && !processes.warnings.is_empty() {
        return Problem::new("the runtime had trouble", "see its warnings above");
    }
    let has_ended = |build: &&Build| processes.binaries.contains(&build.modules[0].0.path);
    if run.written.is_empty()
        && builds
            .iter()
            .filter(has_ended)
            .any(Build::has_host_counters)
    {
        return Problem::new(
            format_args!("{logged} reached the exit, and even the host's profile is missing"),
            "look for LLVM's own errors above, and check that the command neither deletes the profiles nor sends them to /dev/null",
        );
    }
    match (with_gpu_counters, with_host_counters) {
        (Some(binary), _) if processes.used_gpu => Problem::new(
            format_args!(
                "{binary} is instrumented and used a GPU, but none of its instrumented kernels ran"
            ),
            "check that its launches succeed; LLVM_PROFILE_VERBOSE=1 lists the code that the runtime finds",
        ),
        (None, _) if processes.used_gpu => Problem::new(
            format_args!("{logged} used a GPU, but ran no instrumented code on it"),
            match run.preloads_runtime {
                true => "give the library or code object with the kernels to `gpu-pgo doctor`",
                false => {
                    "drop --no-jit if it compiles its kernels as it runs, or else give the library or code object with them to `gpu-pgo doctor`"
                }
            },
        ),
        (Some(binary), _) if has_news => Problem::new(
            format_args!("{binary} is instrumented, but launched no kernel"),
            match run.status.success() {
                true => "run it with an input that uses the GPU, and check that it finds one",
                false => "the command failed, so see its own messages first",
            },
        ),
        (None, Some(binary)) if has_news => Problem::new(
            format_args!("{binary} has only host code, and used no GPU"),
            "if it should load GPU code, give that library or code object to `gpu-pgo doctor`",
        ),
        _ if has_news => Problem::new(
            "its programs counted only on the host",
            "`gpu-pgo doctor BINARY` tells whether one has instrumented GPU code",
        ),
        (Some(binary), _) | (_, Some(binary)) => Problem::new(
            format_args!(
                "{binary} is instrumented, but it did not start, or not with this run's environment"
            ),
            match run.status.success() {
                true => {
                    "check that the command starts it, and passes LLVM_PROFILE_FILE on; or put `gpu-pgo run --` directly before it"
                }
                false => "the command failed, so see its own messages first",
            },
        ),
        (None, None) => Problem::new(
            "it started no instrumented program, or none that got this run's environment",
            "`gpu-pgo doctor BINARY` tells whether a program is instrumented, and how to build it if not",
        ),
    }
}
