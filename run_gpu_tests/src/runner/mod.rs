//! A run, from the command line to the exit status.

mod compiler;
mod discover;
mod execute;
mod gpus;
mod junit;
mod options;
pub mod probe;
mod process;
mod report;
mod setting;
mod work_dir;

use anyhow::{Context, Result, ensure};
use discover::Test;
use execute::{Executor, Outcome, Verdict};
use gpu_pgo_toolchain::overwrite;
use options::{Options, Request};
use setting::Setting;
use std::ffi::OsString;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use work_dir::WorkDir;

pub fn main(arguments: impl Iterator<Item = OsString>) -> Result<u8> {
    let options = match options::parse(arguments)? {
        Request::Run(options) => options,
        Request::Print(text) => {
            report::print(&text);
            return Ok(0);
        }
    };
    if let Some(path) = &options.junit {
        overwrite::check(path, overwrite::Output::Text)?;
    }
    let tests = discover::all(&options.paths)?;
    ensure!(!tests.is_empty(), "no tests: found no .hip or .cu file");
    let tests = discover::filter(tests, &options)?;
    ensure!(!tests.is_empty(), "no tests pass the filter");
    let tests = discover::shard(tests, &options);
    ensure!(!tests.is_empty(), "no tests fall in this shard");

    let work_dir = WorkDir::create(&options)?;
    let interrupted = work_dir.clone();
    process::end_groups_on_interrupt(move || interrupted.remove_unless_kept())?;
    let status = run(&tests, &work_dir, &options);
    work_dir.remove_unless_kept();
    status
}

fn run(tests: &[Test], work_dir: &WorkDir, options: &Options) -> Result<u8> {
    let setting = Setting::new(options, &work_dir.tools())?;
    report::print(&setting.description);
    if setting.uses_builtin_tools {
        report::print("# built-in FileCheck or not is in use");
    }
    let results = run_all(tests, work_dir, &setting, options);
    let has_failures = report::count(&results, Verdict::Fail) > 0;
    if work_dir.is_kept {
        report::print(&format!(
            "# the tests' directories are kept in {}",
            work_dir.root().display()
        ));
    } else if has_failures {
        report::print("# run again with --keep to keep the files that these commands use");
    }
    report::print(&report::summary(&results));
    if let Some(path) = &options.junit {
        junit::write(&results, path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(has_failures.into())
}

/// Prints each result as it comes, and returns them in the tests' order.
fn run_all<'a>(
    tests: &'a [Test],
    work_dir: &WorkDir,
    setting: &Setting,
    options: &Options,
) -> Vec<(&'a Test, Outcome)> {
    let bar = report::progress_bar(tests.len());
    let next = AtomicUsize::new(0);
    let (sender, receiver) = mpsc::channel();
    let work = |sender: mpsc::Sender<_>| {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(test) = tests.get(index) else { break };
            bar.set_message(test.path.display().to_string());
            let dir = work_dir.of(test);
            if !options.dry_run {
                let _ = fs::remove_dir_all(&dir);
            }
            let outcome = Executor {
                test,
                dir: &dir,
                setting,
                options,
            }
            .run();
            if !work_dir.is_kept {
                let _ = fs::remove_dir_all(&dir);
            }
            bar.suspend(|| report::print(&report::result(test, &outcome, options)));
            bar.inc(1);
            let _ = sender.send((index, outcome));
        }
    };
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, options.jobs.min(tests.len())) {
            scope.spawn(|| work(sender));
        }
    });
    bar.finish_and_clear();
    let mut outcomes: Vec<(usize, Outcome)> = receiver.into_iter().collect();
    outcomes.sort_by_key(|&(index, _)| index);
    outcomes
        .into_iter()
        .map(|(index, outcome)| (&tests[index], outcome))
        .collect()
}
