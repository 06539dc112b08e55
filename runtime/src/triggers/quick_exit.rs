//! Under `gpu-pgo run`, keeps the counts of a process that ends with `_exit`, which runs no exit
//! handler. Python's `multiprocessing` ends its workers so.

use crate::log::fixed_warning;
use crate::os::patch::Redirect;
use crate::os::{process, stack};
use crate::{drain, guest, modules, run_log};
use std::ffi::c_int;
use std::sync::Mutex;

pub fn redirects() -> Vec<Redirect> {
    let names = run_log::folder().map(|_| [c"_exit", c"_Exit"]);
    let redirect = |name| Redirect::around(name, libc::_exit as _, write_and_exit as _);
    names.into_iter().flatten().filter_map(redirect).collect()
}

extern "C" fn write_and_exit(status: c_int) -> ! {
    // A child of `vfork` borrows its parent's memory, and must touch nothing.
    if !guest::is_owner() {
        process::exit_at_once(status);
    }
    if !stack::is_in_signal_handler() {
        guest::enter_to_write(write);
    } else if modules::has_linked_module() {
        // The handler may have interrupted `malloc`, which writing needs.
        process::write_stderr(fixed_warning!(
            "a signal handler has called _exit, where it is not safe to write a profile, so the counts that were not yet written are lost"
        ));
    }
    process::exit_at_once(status)
}

fn write() -> bool {
    /// Keeps a second thread from ending the process in the middle of a write.
    static LEAVING: Mutex<()> = Mutex::new(());
    let _leaving = LEAVING.lock();
    // Inside `exit`, LLVM's handler may have written the host's counts, and a pool would get them twice.
    if !stack::is_in_exit() {
        modules::write_host_counts();
    }
    let succeeded = drain::run_at_exit();
    run_log::ended();
    succeeded
}
