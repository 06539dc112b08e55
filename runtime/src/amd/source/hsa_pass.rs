//! The HSA pass: every code object that the loader lists, whoever loaded it.

use super::prefetched::Prefetched;
use super::resident::{Residents, Table};
use super::{reach, read_ahead};
use crate::amd::bindings::hsa::{CodeObject, Executable, Loader};
use crate::failure::{Failure, Result};
use crate::log::{self, note, warning};
use crate::request::Request;
use crate::settings;

/// What one drain came across.
#[derive(Default)]
pub struct Summary {
    /// GPUs. They are counted only for the note.
    agents: usize,
    /// Code objects, each a pair of an executable and a GPU.
    pairs: usize,
    /// Those that are instrumented.
    found: usize,
    /// Images that had counts to write.
    pub drained: usize,
    pub has_failed: bool,
}

impl Summary {
    pub fn fail(&mut self, cause: &Failure) {
        self.has_failed = true;
        warning!("cannot look for device profiles: {cause}");
    }

    /// In the words of LLVM's `profile_rocm`, which tests search for.
    pub fn note(&self) {
        let Self {
            agents,
            pairs,
            found,
            drained,
            ..
        } = self;
        if settings::get().hsa_pass {
            note!(
                "HSA walk complete: agents={agents} pairs={pairs} found={found} drained={drained}"
            );
        }
    }
}

/// Drains every executable, and returns the instrumented code objects that it has left undrained.
pub fn visit_all(
    residents: &mut Residents,
    loader: &Loader,
    request: &Request,
    summary: &mut Summary,
) -> Result<Vec<CodeObject>> {
    if log::is_verbose() && settings::get().hsa_pass {
        summary.agents = loader.hsa().gpu_count().unwrap_or_default();
    }
    let (all, mut left) = (loader.executables()?, Vec::new());
    for batch in all.chunks(read_ahead::BATCH_SIZE) {
        let prefetched = &read_ahead::fetch(residents, loader, batch, all.len(), request);
        for &executable in batch {
            left.extend(visit(
                residents, loader, executable, prefetched, request, summary,
            ));
        }
    }
    Ok(left)
}

/// The same for one executable.
pub fn visit(
    residents: &mut Residents,
    loader: &Loader,
    executable: Executable,
    prefetched: &Prefetched,
    request: &Request,
    summary: &mut Summary,
) -> Vec<CodeObject> {
    let residents = residents.of(loader, executable).unwrap_or_else(|cause| {
        summary.fail(&cause);
        &mut []
    });
    summary.pairs += residents.len();
    let mut left = Vec::new();
    for resident in residents
        .iter_mut()
        .filter(|resident| !resident.tables.is_empty())
    {
        summary.found += 1;
        if !request.covers(&resident.owner) {
            continue;
        }
        // It is read even if its GPU seems to have run nothing: there may be queues that we have not seen.
        let gpu = resident.object.agent();
        if !reach::check(loader.hsa(), gpu) {
            summary.has_failed = true;
            continue;
        }
        if settings::get().hsa_pass {
            let tables = Vec::from_iter(resident.tables.iter().cloned().map(Table::OnDevice));
            match resident.settle(loader, &tables, prefetched, request) {
                Ok(written) => {
                    summary.drained += written;
                    continue;
                }
                Err(cause) => {
                    summary.has_failed = true;
                    if !reach::check(loader.hsa(), gpu) {
                        continue;
                    }
                    warning!("skipping {}: {cause}", resident.name(loader));
                }
            }
        }
        left.push(resident.object.clone());
    }
    left
}
