//! One drain: wait for kernels, then let every source bring its images to the ledger.

use crate::modules::Module;
use crate::settings;
use crate::source;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The program called us.
    Asked,
    Periodic,
    /// Images are about to die. The caller may hold the dynamic loader's lock.
    Unload,
    /// The process, or a GPU runtime, is ending.
    Exit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Write,
    /// Forget the counts so far, as `__llvm_profile_reset_counters` does.
    Discard,
}

/// Modules are named by the address of their `HostModule`.
#[derive(Clone, Copy)]
pub enum Scope {
    Everything,
    EmbeddedIn(usize),
    /// The images of that module, and of all that have no host profile runtime to call.
    GovernedBy(usize),
}

pub struct Request {
    pub occasion: Occasion,
    pub action: Action,
    pub scope: Scope,
}

impl Request {
    pub fn write_all(occasion: Occasion) -> Self {
        Self {
            occasion,
            action: Action::Write,
            scope: Scope::Everything,
        }
    }

    pub fn covers(&self, owner: &Module) -> bool {
        let is_in_scope = match self.scope {
            Scope::Everything => true,
            Scope::EmbeddedIn(module) => owner.id == module,
            Scope::GovernedBy(module) => owner.is_governed_by(module),
        };
        is_in_scope && (self.action == Action::Discard || !owner.is_dumped())
    }
}

static EXITING: AtomicBool = AtomicBool::new(false);

/// Whether the first drain of the exit is over. Several more follow, for late launches.
pub fn is_exiting() -> bool {
    EXITING.load(Ordering::Relaxed)
}

pub fn run_at_exit() {
    run(&Request::write_all(Occasion::Exit));
    EXITING.store(true, Ordering::Relaxed);
}

/// Says whether all went well. What did not has been reported.
pub fn run(request: &Request) -> bool {
    if matches!(request.occasion, Occasion::Asked | Occasion::Exit) {
        wait_for_kernels(request.occasion);
    }
    let failures = source::ALL.iter().filter(|source| !source.drain(request));
    failures.count() == 0
}

pub fn wait_for_kernels(occasion: Occasion) {
    static GAVE_UP_AT_EXIT: AtomicBool = AtomicBool::new(false);
    if GAVE_UP_AT_EXIT.load(Ordering::Relaxed) {
        return;
    }
    let limit = settings::get().wait;
    let deadline = Instant::now() + limit;
    let mut started = source::ALL.iter().filter(|source| source.is_started());
    if !started.all(|source| source.wait(occasion, deadline)) {
        GAVE_UP_AT_EXIT.store(occasion == Occasion::Exit, Ordering::Relaxed);
        warn_of_running_kernel();
    }
}

pub fn warn_of_running_kernel() {
    let limit = settings::get().wait;
    warn!(
        "a kernel is still running after {limit:?}, so only the counts that it has stored are written; GPU_PGO_WAIT sets that time"
    );
}
