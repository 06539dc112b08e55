//! The command line.

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgMatches, CommandFactory, FromArgMatches, Parser};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const TOOLCHAIN: &str = "Toolchain";
const CHOOSING: &str = "Choosing tests";
const RUNNING: &str = "Running";

/// Runs LLVM-style GPU tests against an installed toolchain.
#[derive(Parser)]
#[command(
    name = "run_gpu_tests",
    version,
    no_binary_name = true,
    args_override_self = true,
    mut_args = takes_the_next_word_as_it_is,
    after_help = "Exit status: 0, 1 if a test failed, 2 if there are no tests or the command line is wrong."
)]
pub struct Options {
    /// Directories are searched for .hip and .cu files, but for folders named Inputs
    #[arg(value_name = "FILES_OR_DIRS")]
    pub paths: Vec<PathBuf>,

    /// clang and the llvm-* tools [default: $TOOLCHAIN_BIN, else PATH]
    #[arg(long, value_name = "DIR", value_parser = path_or_nothing(), help_heading = TOOLCHAIN)]
    pub toolchain_bin: Option<PathBuf>,
    /// libamdhip64.so [default: $HIP_LIB_PATH, else where it is found]
    #[arg(long, value_name = "DIR", value_parser = path_or_nothing(), help_heading = TOOLCHAIN)]
    pub hip_lib_path: Option<PathBuf>,
    /// libcudart_static.a [default: $CUDA_LIB_PATH]
    #[arg(long, value_name = "DIR", value_parser = path_or_nothing(), help_heading = TOOLCHAIN)]
    pub cuda_lib_path: Option<PathBuf>,
    /// %amdgpu_arch
    #[arg(long, value_name = "ARCH", default_value = NATIVE, help_heading = TOOLCHAIN)]
    pub amdgpu_arch: String,
    /// %cuda_arch
    #[arg(long, value_name = "ARCH", default_value = NATIVE, help_heading = TOOLCHAIN)]
    pub cuda_arch: String,
    /// %clang, as given [default: the toolchain's clang through gpu-pgo cc]
    #[arg(long, value_name = "PROGRAM", help_heading = TOOLCHAIN)]
    pub clang: Option<OsString>,
    /// %clangxx, as given [default: the same with clang++]
    #[arg(long, value_name = "PROGRAM", help_heading = TOOLCHAIN)]
    pub clangxx: Option<OsString>,
    /// Do not put gpu-pgo cc before the toolchain's compilers
    #[arg(long, help_heading = TOOLCHAIN)]
    pub no_wrapper: bool,
    /// Use the built-in FileCheck and not, even if real ones are there
    #[arg(long, help_heading = TOOLCHAIN)]
    pub builtin_tools: bool,
    /// %run [default: nothing]
    #[arg(long = "run", value_name = "COMMAND", help_heading = TOOLCHAIN)]
    pub launcher: Option<OsString>,
    /// Define %{NAME}
    #[arg(short = 'D', value_name = "NAME=TEXT", value_parser = definition, help_heading = TOOLCHAIN)]
    pub definitions: Vec<(String, String)>,
    /// Add a feature; may be repeated
    #[arg(long = "feature", value_name = "NAME", help_heading = TOOLCHAIN)]
    pub features: Vec<String>,

    /// Only tests whose path matches
    #[arg(long, value_name = "REGEX", help_heading = CHOOSING)]
    pub filter: Option<String>,
    /// Only tests whose path does not match
    #[arg(long, value_name = "REGEX", help_heading = CHOOSING)]
    pub filter_out: Option<String>,
    /// Only the Kth of N shares
    #[arg(long = "shard", value_name = "K/N", value_parser = share, help_heading = CHOOSING)]
    share: Option<(usize, usize)>,
    /// lit's name for K
    #[arg(long = "run-shard", value_name = "K", value_parser = positive, default_value = "1", help_heading = CHOOSING)]
    pub shard: usize,
    /// lit's name for N
    #[arg(long = "num-shards", value_name = "N", value_parser = positive, default_value = "1", help_heading = CHOOSING)]
    pub shard_count: usize,

    /// Tests at a time
    #[arg(short, long, value_name = "N", value_parser = positive, default_value = "1", help_heading = RUNNING)]
    pub jobs: usize,
    /// For each RUN line; 0 for none
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "600", help_heading = RUNNING)]
    pub timeout: Option<Duration>,
    /// Run a test's other RUN lines after one has failed
    #[arg(long, help_heading = RUNNING)]
    pub keep_going: bool,
    /// Print the commands and run nothing
    #[arg(long, help_heading = RUNNING)]
    pub dry_run: bool,
    /// Keep the tests' directories
    #[arg(long, help_heading = RUNNING)]
    pub keep: bool,
    /// Put the tests' directories in DIR, and keep them
    #[arg(long, value_name = "DIR", value_parser = path_or_nothing(), help_heading = RUNNING)]
    pub work_dir: Option<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, alias = "xunit-xml-output", value_name = "FILE", help_heading = RUNNING)]
    pub junit: Option<PathBuf>,
    /// Show the commands and output of passing tests too
    #[arg(short, long, help_heading = RUNNING)]
    pub verbose: bool,
}

/// As an architecture, it stands for those of the GPUs that are found.
pub const NATIVE: &str = "native";

pub enum Request {
    Run(Box<Options>),
    /// The help or the version.
    Print(String),
}

pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Request> {
    let matches = match Options::command().try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => {
            return Err(anyhow!("{}", error.to_string().trim_end()));
        }
        Err(text) => return Ok(Request::Print(text.to_string())),
    };
    let mut options = Options::from_arg_matches(&matches)?;
    ensure!(
        !options.paths.is_empty(),
        "no tests: name files or directories (see --help)"
    );
    options.settle_shard(&matches)?;
    options.settle_directories();
    options.timeout.take_if(|time| time.is_zero());
    Ok(Request::Run(Box::new(options)))
}

impl Options {
    /// Of the two ways to give each number, the later one on the command line counts.
    fn settle_shard(&mut self, matches: &ArgMatches) -> Result<()> {
        let comes_later = |name| {
            matches.value_source(name) == Some(clap::parser::ValueSource::CommandLine)
                && matches.index_of(name) > matches.index_of("share")
        };
        if let Some((shard, count)) = self.share {
            if !comes_later("shard") {
                self.shard = shard;
            }
            if !comes_later("shard_count") {
                self.shard_count = count;
            }
        }
        let (shard, count) = (self.shard, self.shard_count);
        ensure!(shard <= count, "there is no shard {shard} of {count}");
        Ok(())
    }

    /// Directories are made absolute, since tests run elsewhere. An empty name means none.
    fn settle_directories(&mut self) {
        for (directory, variable) in [
            (&mut self.toolchain_bin, Some("TOOLCHAIN_BIN")),
            (&mut self.hip_lib_path, Some("HIP_LIB_PATH")),
            (&mut self.cuda_lib_path, Some("CUDA_LIB_PATH")),
            (&mut self.work_dir, None),
        ] {
            let name = (directory.take()).or_else(|| Some(std::env::var_os(variable?)?.into()));
            *directory = name.and_then(|name| std::path::absolute(name).ok());
        }
    }
}

/// So `--filter -rdc` is a filter, and not two options.
fn takes_the_next_word_as_it_is(option: Arg) -> Arg {
    let has_value = !option.is_positional() && option.get_action().takes_values();
    option.allow_hyphen_values(has_value)
}

/// clap's own parser of paths refuses an empty one.
fn path_or_nothing() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().map(PathBuf::from)
}

fn definition(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("it takes NAME=TEXT")?;
    Ok((name.into(), value.into()))
}

fn share(text: &str) -> Result<(usize, usize)> {
    let (shard, count) = text.split_once('/').context("it takes K/N, such as 1/4")?;
    Ok((positive(shard)?, positive(count)?))
}

fn positive(text: &str) -> Result<usize> {
    let number = text.parse().ok().map(NonZeroUsize::get);
    number.with_context(|| format!("'{text}' is not a whole number above 0"))
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = text
        .parse()
        .ok()
        .and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.with_context(|| format!("'{text}' is not a number of seconds"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(line: &str) -> Options {
        match parse(line.split(' ').map(OsString::from)).unwrap() {
            Request::Run(options) => *options,
            Request::Print(text) => panic!("{text}"),
        }
    }

    #[test]
    fn the_last_of_an_option_counts() {
        let options = options("-j2 --jobs=3 -v a -v --junit x --xunit-xml-output y b --timeout 0");
        assert_eq!((options.jobs, options.verbose), (3, true));
        assert_eq!((options.junit, options.timeout), (Some("y".into()), None));
        assert_eq!(options.paths, ["a", "b"].map(PathBuf::from));
    }

    #[test]
    fn a_value_may_be_empty_or_look_like_an_option() {
        let options = options("--toolchain-bin= --filter --keep -Da=-b=c -D d= --feature -v -- -t");
        assert_eq!((options.toolchain_bin, options.keep), (None, false));
        assert_eq!(options.filter.unwrap(), "--keep");
        let definitions = [("a", "-b=c"), ("d", "")].map(|(name, text)| (name.into(), text.into()));
        assert_eq!(options.definitions, definitions);
        assert_eq!(options.features, ["-v"]);
        assert_eq!(options.paths, [PathBuf::from("-t")]);
    }

    #[test]
    fn the_two_ways_to_name_a_shard_mix() {
        for (line, expected) in [
            ("t", (1, 1)),
            ("--shard 2/4 t", (2, 4)),
            ("--shard 2/4 --run-shard 3 t", (3, 4)),
            ("--run-shard 3 --shard 2/4 --num-shards 5 t", (2, 5)),
        ] {
            let options = options(line);
            assert_eq!((options.shard, options.shard_count), expected, "{line}");
        }
    }
}
