//! The drains at exit and at `dlclose`.
//!
//! Exit handlers run in reverse order of registration. Ours must run before those that unload
//! images and end the GPU runtime, so it is registered when the program uses the GPU.

use crate::drain::{self, Action, Occasion, Request, Scope};
use crate::guest;
use crate::modules;
use crate::os::process;
use std::sync::atomic::{AtomicU8, Ordering};

/// Any may come first, and inside a module's constructor, which is too early.
#[derive(Clone, Copy)]
pub enum Sign {
    CodeLoaded = 1,
    QueueMade = 2,
    CudaStarted = 4,
    CudaCodeUsed = 8,
}

/// The signs that have registered the handler since the last module was opened.
static ARMED_BY: AtomicU8 = AtomicU8::new(0);

pub fn arm(sign: Sign) {
    if ARMED_BY.fetch_or(sign as u8, Ordering::Relaxed) & sign as u8 == 0 {
        process::at_exit(drain_at_exit);
    }
}

/// The new module's destructors will run before every handler registered so far.
pub fn module_opened() {
    ARMED_BY.store(0, Ordering::Relaxed);
}

extern "C" fn drain_at_exit() {
    guest::enter(drain::run_at_exit);
}

/// Catches what the module's own destructors launched. It is also the last moment at which an
/// image that outlives the module can be traced to it.
pub fn module_closing(id: usize) {
    if drain::is_exiting() || modules::module(id).is_some_and(|module| module.is_executable) {
        drain::run_at_exit();
    } else {
        let (occasion, action) = (Occasion::Unload, Action::Write);
        drain::run(&Request {
            occasion,
            action,
            scope: Scope::EmbeddedIn(id),
        });
    }
}
