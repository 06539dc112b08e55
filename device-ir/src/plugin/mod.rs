//! The entry points that clang calls.
//!
//! Joining the optimiser's pipeline takes LLVM's C++ interface, which differs between releases
//! and builds. So the rewrite runs right after the optimiser: from the callback before code
//! generation, or on the output file when the job ends in IR and that callback never comes.
#![allow(unsafe_code)]

mod job;
mod output;

pub(crate) use job::{Job, Mode, Product};

use crate::llvm::{self, Machine, Module};
use crate::{Vendor, rewrite};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

/// `llvm::PassPluginLibraryInfo` as of LLVM 22.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register_passes: extern "C" fn(pass_builder: *mut c_void),
    before_codegen: extern "C" fn(*mut c_void, *mut c_void, c_int, *mut c_void) -> bool,
}

/// Absent in a process that has nothing to rewrite, such as a linker.
static JOB: OnceLock<Option<Job>> = OnceLock::new();

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    if JOB.get().is_none() {
        or_fail(start);
    }
    PluginInfo {
        api_version: 2,
        name: c"gpu-pgo".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register_passes,
        before_codegen,
    }
}

extern "C" fn register_passes(_pass_builder: *mut c_void) {}

extern "C" fn before_codegen(
    module: *mut c_void,
    machine: *mut c_void,
    _file_type: c_int,
    _stream: *mut c_void,
) -> bool {
    if let Some(Some(job)) = JOB.get() {
        or_fail(|| rewrite(Module { raw: module }, Some(Machine { raw: machine }), job));
    }
    // Code generation stays the compiler's.
    false
}

fn start() -> Result<(), String> {
    let mut job = Job::of_this_process()?;
    if let Some(unserved) = job.take_if(|_| llvm::major_version().is_none()) {
        const CAUSE: &str = "this compiler does not export LLVM's C API";
        match unserved.vendor {
            Vendor::Nvidia => return Err(format!("{CAUSE}, which CUDA profiling needs")),
            Vendor::Amd if unserved.host || (unserved.mode, unserved.sample) == (Mode::Wave, 1) => {
            }
            Vendor::Amd => say(&format!(
                "note: {CAUSE}, so device code counts with `wave`, in every block"
            )),
        }
    }
    let Some(job) = JOB.get_or_init(|| job) else {
        return Ok(());
    };
    if !job.host {
        llvm::set_options(&device_options(job));
    }
    match job.product {
        Product::Bitcode | Product::Text => output::rewrite_after_compile(job),
        Product::Code => Ok(()),
    }
}

/// LLVM's options that the driver has no way to give to the device's compile alone.
fn device_options(job: &Job) -> Vec<&'static CStr> {
    let mut options = Vec::new();
    if job.mode == Mode::Hit {
        // clang's own single-byte coverage is not used: it cannot tell whether a `case` was ever
        // passed over.
        options.push(c"-pgo-block-coverage");
    }
    if job.vendor == Vendor::Nvidia && job.front_end && job.mode != Mode::Wave {
        // The updates make a loop look three times its size. If it then stays rolled, the arrays
        // that it indexes move from registers to memory.
        options.extend([
            c"-unroll-threshold-default=450",
            c"-unroll-threshold-aggressive=900",
        ]);
    }
    options
}

/// A unit that was not rewritten as asked must not pass for one that was.
fn or_fail(work: impl FnOnce() -> Result<(), String>) {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    if let Err(message) = outcome.unwrap_or_else(|_| Err("the device IR rewrite broke".into())) {
        say(&format!("error: {message}"));
        exit(1);
    }
}

pub(crate) fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "gpu-pgo: {line}");
}

/// Ends the process without running the compiler's exit handlers in the middle of its work.
fn exit(status: c_int) -> ! {
    // SAFETY: always allowed.
    unsafe { libc::_exit(status) }
}
