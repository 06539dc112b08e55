//! The drains at exit and at `dlclose`.
//!
//! Exit handlers run in reverse order of registration. Ours must run before those that unload
//! images and end the GPU runtime, so it is registered after them: when the program uses the GPU.

use crate::life_cycle::{Event, GpuUse, PROCESS};
use crate::os::process;
use crate::request::{Action, Occasion, Request, Scope};
use crate::{drain, guest, modules, run_log};

/// Registers the handler once for each kind of use. The first use alone would not do: it may lie
/// inside a module's constructor, which goes on to register the handler that unloads its images.
pub fn arm(sign: GpuUse) {
    let before = PROCESS.apply(Event::GpuUsed(sign));
    // HSA's hooks give every image a last read. CUDA's driver ends without a call that we hook, in
    // a handler that runs just after the first of ours to have been registered.
    let is_last_chance =
        matches!(sign, GpuUse::CudaStarted | GpuUse::CudaCodeUsed) && !before.has_seen(sign);
    if is_last_chance {
        process::at_exit(drain_at_exit);
    } else if !before.is_armed_by(sign) {
        process::at_exit(drain_if_first);
    }
}

/// The new module's destructors will run before every handler registered so far, so the next use
/// of a GPU must register ours again.
pub fn module_opened() {
    PROCESS.apply(Event::ModuleOpened);
}

extern "C" fn drain_at_exit() {
    guest::enter_to_write(drain::run_at_exit);
}

/// Each module may have registered this, and one drain serves for all.
extern "C" fn drain_if_first() {
    if !PROCESS.get().is_exiting() {
        drain_at_exit();
    }
}

/// Drains what the module's own destructors launched. It is also the last moment at which an
/// image that outlives the module can be traced to it. Says whether all went well.
pub fn module_closing(id: usize) -> bool {
    let is_executable = modules::module(id).is_some_and(|module| module.is_executable);
    let is_last = modules::is_last_to_close(id);
    let succeeded = match is_executable {
        true => drain::run_at_exit(),
        false => drain::run(&Request {
            occasion: match PROCESS.get().is_exiting() {
                true => Occasion::Exit,
                false => Occasion::Unload,
            },
            action: Action::Write,
            scope: match is_last {
                true => Scope::Everything,
                false => Scope::EmbeddedIn(id),
            },
        }),
    };
    if is_executable || is_last {
        run_log::ended();
    }
    succeeded
}
