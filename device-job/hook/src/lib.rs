//! The library that `clang -cc1` loads with `-load`. Before the compiler has read anything, the
//! library's constructor does the whole job, if it is one that needs us, and ends the process.
//!
//! It uses no symbol of the compiler, so it works with every release and every build.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::panic::catch_unwind;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use gpu_pgo_device_job as device_job;
use gpu_pgo_toolchain::job::Job;
use gpu_pgo_toolchain::process::{self, Failed};
use gpu_pgo_toolchain::response_file::{self, Quoting};

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = on_load;

extern "C" fn on_load() {
    // A unit that was not rewritten as asked must not pass for one that was.
    let outcome =
        catch_unwind(take_over).unwrap_or_else(|_| Err(anyhow!("the device IR rewrite broke")));
    let status = match outcome {
        Ok(false) => return,
        Ok(true) => 0,
        Err(error) => match error.downcast_ref::<Failed>() {
            Some(failed) => process::share_fate(failed.0),
            None => {
                process::say(format_args!("error: {error:#}"));
                1
            }
        },
    };
    // SAFETY: always allowed. The compiler's exit handlers are not meant for the middle of a load.
    unsafe { libc::_exit(status.into()) }
}

fn take_over() -> Result<bool> {
    let mut job = this_job()?;
    // This process has read the options, and warned of those that it does not know.
    job.args.insert(
        job.args.len().min(1),
        device_job::NO_UNKNOWN_WARNINGS.into(),
    );
    // SAFETY: a plain call. An inherited "ignore" would make a child's status unobtainable.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    if device_job::take_over(&job)? {
        return Ok(true);
    }
    let must_leave = job.is_cc1() && device_job::names_hook_as_plugin(&job);
    if must_leave {
        device_job::pass_on(&job)?;
    }
    Ok(must_leave)
}

fn this_job() -> Result<Job> {
    let mut args = std::env::args_os();
    let (name, file) = (
        PathBuf::from(args.next().unwrap_or_default()),
        std::env::current_exe()?,
    );
    // A program may go by its name, as `llvm` does under the name `clang`.
    let is_same = name.is_absolute() && name.canonicalize().is_ok_and(|found| found == file);
    // The driver moves a long command line into a file.
    let words = response_file::expand(&Vec::<OsString>::from_iter(args), Quoting::Posix)?;
    Ok(Job {
        program: if is_same { name } else { file },
        args: words.into_iter().map(|word| word.text).collect(),
    })
}
