//! What a drain is asked to do.

use crate::modules::Module;

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The program called us.
    Asked,
    /// The timer of `GPU_PGO_INTERVAL`.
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
    /// The images of that module.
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

    /// Whether it applies to the images of `owner`. As on the host, nothing is written after a dump.
    pub fn covers(&self, owner: &Module) -> bool {
        let is_in_scope = match self.scope {
            Scope::Everything => true,
            Scope::EmbeddedIn(module) => owner.id == module,
            Scope::GovernedBy(module) => owner.is_governed_by(module),
        };
        is_in_scope && (self.action == Action::Discard || !owner.is_dumped())
    }
}
