//! Sorts the arguments of `clang -cc1` by the step that they belong to.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gpu_pgo_toolchain::job::Job;

pub const NO_UNKNOWN_WARNINGS: &str = "-Wno-unknown-warning-option";
/// The order of a value's uses sways the optimiser and the back end, and is lost in a file without this.
pub(crate) const KEEP_USE_ORDER: &str = "-emit-llvm-uselists";
pub(crate) const NO_PASSES: &str = "-disable-llvm-passes";

/// An option with its value, or an argument that stands alone.
pub(crate) type Group = [OsString];

/// Options whose value is the next argument: those that we remove, and those whose value may look
/// like an option.
#[rustfmt::skip]
const TAKES_VALUE: &[&str] = &[
    "-D", "-I", "-MT", "-U", "-add-plugin", "-default-function-attr", "-dependency-dot", "-dependency-file",
    "-diagnostic-log-file", "-dwarf-debug-flags", "-header-include-file", "-imacros", "-include", "-include-pch", "-load",
    "-main-file-name", "-mlink-bitcode-file", "-mlink-builtin-bitcode", "-mllvm", "-o", "-opt-record-file",
    "-opt-record-format", "-opt-record-passes", "-record-command-line", "-serialize-diagnostic-file", "-target-feature", "-x",
];

/// The starts of the options that instrument.
const INSTRUMENTING: &[&str] = &["-fprofile-", "-fcoverage-"];

/// The starts of the options whose work is done, or whose output is written, once the front end has run.
#[rustfmt::skip]
const DONE_BY_THE_FRONT_END: &[&str] = &[
    // They would add to the module a second time.
    "-mlink-",
    // They are about the source.
    "-add-plugin", "-imacros", "-include", "-fmodule-file=", "-fgpu-allow-device-init", "--gpu-max-threads-per-block=",
    // They write files or lines.
    "-H", "-MG", "-MP", "-MT", "-MV", "-dependency-", "-diagnostic-log-file", "-header-include-",
    "-module-file-deps", "-serialize-diagnostic-file", "-sys-header-deps",
    // Text IR has names.
    "-discard-value-names",
];

/// The same once the optimiser has run.
#[rustfmt::skip]
const DONE_BY_THE_OPTIMISER: &[&str] = &[
    // They would add to the module a second time.
    "-fembed-", "-fmemory-profile", "-fpass-plugin=", "-fpseudo-probe-for-profiling", "-fsanitize", "-fno-sanitize",
    "-coverage-",
    // They write files.
    "-ftime-trace", "-opt-record-",
    // What we wrote is to be checked.
    "-disable-llvm-verifier",
];

/// The starts of the options that the compile of an empty C file would complain of, or that would
/// have it add to the module.
const FOR_THE_LANGUAGE: &[&str] = &[
    "-std=",
    "-cl-",
    "-debug-info-kind=",
    "-finclude-default-header",
];

/// What a job makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Product {
    Object,
    Assembly,
    Bitcode,
    Text,
}

impl Product {
    /// The driver may name several, and the last holds.
    pub(crate) fn of(job: &Job) -> Option<Self> {
        let is_other = |group: &&Group| {
            ["-E", "-Eonly", "-fsyntax-only", "-emit-pch"]
                .iter()
                .any(|flag| group[0] == *flag)
        };
        let actions =
            groups(job).filter(|group| Self::named(&group[0]).is_some() || is_other(group));
        Self::named(&actions.last().filter(|_| job.is_cc1())?[0])
    }

    fn named(flag: &OsStr) -> Option<Self> {
        let all = [Self::Object, Self::Assembly, Self::Bitcode, Self::Text];
        all.into_iter().find(|product| flag == product.flag())
    }

    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Object => "-emit-obj",
            Self::Assembly => "-S",
            Self::Bitcode => "-emit-llvm-bc",
            Self::Text => "-emit-llvm",
        }
    }

    pub(crate) fn is_code(self) -> bool {
        matches!(self, Self::Object | Self::Assembly)
    }
}

fn groups(job: &Job) -> impl Iterator<Item = &Group> {
    let mut rest = &job.args[..];
    std::iter::from_fn(move || {
        let first = rest.first()?;
        let takes_value =
            TAKES_VALUE.iter().any(|option| first == option) || starts(first, &["-plugin-arg-"]);
        rest.split_off(..rest.len().min(1 + usize::from(takes_value)))
    })
}

fn starts(word: &OsStr, any_of: &[&str]) -> bool {
    any_of
        .iter()
        .any(|start| word.as_bytes().starts_with(start.as_bytes()))
}

pub(crate) fn without(job: &Job, is_unwanted: impl Fn(&Group) -> bool) -> Job {
    Job {
        program: job.program.clone(),
        args: groups(job)
            .filter(|group| !is_unwanted(group))
            .flatten()
            .cloned()
            .collect(),
    }
}

pub(crate) fn is_plugin(word: &OsStr, file_name: &str) -> bool {
    let path = word.as_bytes().strip_prefix(b"-fpass-plugin=");
    path.is_some_and(|path| Path::new(OsStr::from_bytes(path)).ends_with(file_name))
}

/// The option that follows `-mllvm`, without its dashes.
pub(crate) fn llvm_option(group: &Group) -> Option<&str> {
    match group {
        [flag, option] if flag == "-mllvm" => Some(option.to_str()?.trim_start_matches('-')),
        _ => None,
    }
}

pub(crate) fn llvm_options(job: &Job) -> impl Iterator<Item = &str> {
    groups(job).filter_map(llvm_option)
}

/// Leaves out those that the job has: LLVM refuses some the second time, and the user's word holds.
pub(crate) fn add_llvm_options(job: &mut Job, options: &[&str]) {
    for option in options {
        let name = option.split('=').next();
        if !llvm_options(job).any(|given| given.split('=').next() == name) {
            job.args
                .extend(["-mllvm".into(), format!("-{option}").into()]);
        }
    }
}

/// Whether it asks for remarks or files about the optimiser's work.
pub(crate) fn reports(group: &Group) -> bool {
    starts(&group[0], &["-R", "-opt-record-", "-ftime-trace"])
}

pub(crate) fn vectorises(group: &Group) -> bool {
    starts(&group[0], &["-vectorize-"])
}

pub(crate) fn formats_diagnostics(group: &Group) -> bool {
    starts(&group[0], &["-fcolor-diagnostics", "-fmessage-length="])
}

pub(crate) fn instruments(group: &Group) -> bool {
    starts(&group[0], INSTRUMENTING)
}

/// Whether it says what to make, or where to put it.
pub(crate) fn names_output(group: &Group) -> bool {
    group[0] == "-o" || group[0] == KEEP_USE_ORDER || Product::named(&group[0]).is_some()
}

pub(crate) fn is_for_the_language(group: &Group) -> bool {
    starts(&group[0], FOR_THE_LANGUAGE)
}

/// The job as it applies to what its own front end has made, with no input.
pub(crate) fn after_the_front_end(job: &Job) -> Job {
    let mut job = job.clone();
    // The driver names the input last.
    job.args.pop();
    without(&job, |group| {
        starts(&group[0], DONE_BY_THE_FRONT_END) || group[0] == "-x" || group[0] == "-v"
    })
}

/// The job as it applies to IR that it has optimised, with no input and no output.
pub(crate) fn after_the_source(job: &Job) -> Job {
    without(&after_the_front_end(job), |group| {
        names_output(group)
            || instruments(group)
            || starts(&group[0], DONE_BY_THE_OPTIMISER)
            // It has had its turn, and would now hide what the rewrite exports.
            || llvm_option(group).is_some_and(|option| option.starts_with("amdgpu-internalize-symbols"))
    })
}

/// Whether it takes from the IR what shows its source: the names of blocks, or the columns of instructions.
pub(crate) fn hides_source(group: &Group) -> bool {
    group[0] == "-discard-value-names" || group[0] == "-gno-column-info"
}

/// Whether it tracks where in the source each instruction is, for debuggers or for remarks.
pub(crate) fn wants_locations(job: &Job) -> bool {
    groups(job).any(|group| {
        starts(
            &group[0],
            &["-debug-info-kind=", "-Rpass", "-opt-record-file"],
        )
    })
}

pub(crate) fn is_optimised(job: &Job) -> bool {
    let levels = groups(job).filter(|group| starts(&group[0], &["-O"]));
    levels.last().is_some_and(|level| level[0] != "-O0")
}

pub(crate) fn reads_ir(job: &Job) -> bool {
    job.text_of("-x") == Some("ir")
}

/// Whether the back end may fuse a multiply and an add that the IR does not mark. It learns that
/// from the source's language options, which a job that reads IR has none of.
pub(crate) fn fuses_freely(job: &Job) -> bool {
    let is_cuda = job
        .text_of("-x")
        .is_some_and(|language| language.starts_with("cuda"));
    !reads_ir(job)
        && job
            .joined_to("-ffp-contract=")
            .map_or(is_cuda, |mode| mode == "fast")
}
