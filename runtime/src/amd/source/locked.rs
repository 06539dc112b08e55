//! The lock that keeps HSA's executables alive, and the only way to a [`Loader`].

use super::resident::Residents;
use crate::amd::bindings::hsa::{Hsa, Loader, faults};
use crate::amd::life_cycle::running;
use crate::failure::Result;
use crate::os::threads::{Guard, lock};
use std::sync::Mutex;

static RESIDENTS: Mutex<Residents> = Mutex::new(Residents::new());

/// No executable is destroyed, and HSA is not shut down, while this is held: the hooks on both take it
/// too. Never call HIP or the dynamic loader under it, as a thread that holds their locks may be waiting.
pub struct Locked(Guard<'static, Residents>);

impl Locked {
    pub fn new() -> Self {
        Self(lock(&RESIDENTS))
    }

    pub fn residents(&mut self) -> &mut Residents {
        &mut self.0
    }

    pub fn with_loader<T>(
        &mut self,
        hsa: &'static Hsa,
        work: impl FnOnce(&mut Residents, &Loader) -> Result<T>,
    ) -> Result<T> {
        #[allow(unsafe_code)]
        // SAFETY: the loader is only lent, and so is gone before the lock is. A handle from an earlier
        // hold of the lock is used only if `Residents` still has it, or the loader still lists it.
        let loader = unsafe { Loader::new(hsa) }?;
        faults::watch(hsa);
        work(&mut self.0, &loader)
    }
}

/// Runs `work` under the lock, or gives `None` if HSA is not running.
pub fn if_running<T>(work: impl FnOnce(&mut Residents, &Loader) -> Result<T>) -> Result<Option<T>> {
    // Without a GPU runtime no lock is taken, so a fork can leave none held.
    if running().is_none() {
        return Ok(None);
    }
    let mut locked = Locked::new();
    running()
        .map(|hsa| locked.with_loader(hsa, work))
        .transpose()
}
