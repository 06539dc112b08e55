//! The drains at exit and at `dlclose`.
//!
//! Exit handlers run in reverse order of registration. Ours must run before those that unload
//! images and end the GPU runtime, so it is registered after them: when the program uses the GPU.

use crate::life_cycle::{Event, GpuUse, PROCESS};
use crate::os::process;
use crate::request::{Action, Occasion, Request, Scope};
use crate::{drain, guest, modules};

/// Registers the handler once for each kind of use. The first use alone would not do: it may lie
/// inside a module's constructor, which goes on to register the handler that unloads its images.
pub fn arm(sign: GpuUse) {
    if !PROCESS.apply(Event::GpuUsed(sign)).is_armed_by(sign) {
        process::at_exit(drain_at_exit);
    }
}

/// The new module's destructors will run before every handler registered so far, so the next use
/// of a GPU must register ours again.
pub fn module_opened() {
    PROCESS.apply(Event::ModuleOpened);
}

extern "C" fn drain_at_exit() {
    guest::enter(drain::run_at_exit);
}

/// Drains what the module's own destructors launched. It is also the last moment at which an
/// image that outlives the module can be traced to it.
pub fn module_closing(id: usize) {
    let is_executable = || modules::module(id).is_some_and(|module| module.is_executable);
    if PROCESS.get().is_exiting() || is_executable() {
        drain::run_at_exit();
    } else {
        drain::run(&Request {
            occasion: Occasion::Unload,
            action: Action::Write,
            scope: Scope::EmbeddedIn(id),
        });
    }
}
