//! Set-up, demo, tests, benchmarks and packaging.

mod bench;
mod choice;
mod cuda_bundle;
mod demo;
mod dist;
mod environment;
mod fetch;
mod folders;
mod matrix;
mod process;
mod scenarios;
mod setup;
mod test;

use anyhow::Result;
use clap::Parser;
use std::process::ExitCode;

/// Set-up, demo, tests, benchmarks and packaging.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", args_override_self = true)]
enum Task {
    /// Build and run a HIP program, and show its kernel's line counts
    Demo(choice::Options),
    /// Set everything up, then run `cargo test` with these arguments
    Test(test::Options),
    /// Print the `export` lines of a working environment
    Env(environment::Options),
    /// Set up every toolchain that the tests need
    Fetch,
    /// Test every compiler, and remake the table in docs/compilers.md
    Matrix(matrix::Options),
    /// Run one benchmark, or all that need no GPU
    Bench {
        #[command(subcommand)]
        benchmark: Option<bench::Benchmark>,
    },
    /// Remake the table that compares us with LLVM's profile_rocm
    Scenarios,
    /// Build the CUDA tests for a GPU host that has no clang
    Bundle(cuda_bundle::Options),
    /// Build a relocatable archive, and print its path
    Dist(dist::Options),
}

impl Task {
    fn run(self) -> Result<()> {
        match self {
            Self::Demo(options) => demo::run(options),
            Self::Test(options) => test::run(options),
            Self::Env(options) => environment::run(options),
            Self::Fetch => fetch::run(),
            Self::Matrix(options) => matrix::run(options),
            Self::Bench { benchmark } => bench::run(benchmark),
            Self::Scenarios => scenarios::run(),
            Self::Bundle(options) => cuda_bundle::run(options),
            Self::Dist(options) => dist::run(options),
        }
    }
}

fn main() -> ExitCode {
    let task = match Task::try_parse() {
        Ok(task) => task,
        Err(message) => {
            let _ = message.print();
            // Every failure is status 1, where clap would give 2.
            return u8::from(message.use_stderr()).into();
        }
    };
    match task.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Task, clap::Error> {
        Task::try_parse_from(["xtask"].into_iter().chain(line.split_whitespace()))
    }

    #[test]
    fn the_documented_lines_are_understood_and_wrong_ones_are_not() {
        for line in [
            "demo --llvm 22 --rocm 7.2",
            "env --hipcc --compiler=amd-10.0 --rocm=6.3",
            "matrix --depth short --only llvm-19,amd-7.2",
            "bench wrapper --llvm 22",
            "bench isa --test",
            "bench kernels build BUNDLE none pgo-fast",
            "bench kernels report RESULTS chart.svg",
            "bundle --llvm 22 units --arch sm_80 --multi-device coverage",
            "bundle --cuda 13 --pytorch --judge results.tar.gz",
            "dist --debug",
        ] {
            assert!(parse(line).is_ok(), "{line}");
        }
        for line in [
            "",
            "env --llvm 17",
            "env --rocm 5",
            "env --cuda 11",
            "fetch all",
            "bench all",
        ] {
            assert!(parse(line).is_err_and(|error| error.use_stderr()), "{line}");
        }
    }

    #[test]
    fn the_last_compiler_that_is_named_counts() {
        for (line, name) in [
            ("demo", "llvm-23"),
            ("demo --llvm 18 --llvm 19", "llvm-19"),
            ("demo --llvm 18 --compiler static", "static"),
            ("demo --compiler static --llvm 18", "llvm-18"),
        ] {
            let Ok(Task::Demo(options)) = parse(line) else {
                panic!("{line}")
            };
            assert_eq!(options.choice().compiler.name(), name);
        }
    }

    #[test]
    fn cargo_test_gets_its_arguments_as_they_are() {
        for words in [
            "",
            "--help",
            "-- --nocapture",
            "--test cuda name -- --exact",
        ] {
            let Ok(Task::Test(options)) = parse(&format!("test {words}")) else {
                panic!("{words}")
            };
            assert_eq!(options.for_cargo().join(" "), words);
        }
    }
}
