//! The HSA pass: every code object that the loader lists, whoever loaded it.

use super::read_ahead::ReadAhead;
use super::resident::{Residents, Table};
use crate::Failure;
use crate::amd::bindings::hsa::{CodeObject, Executable, Loader};
use crate::drain::Request;
use crate::settings;

#[derive(Default)]
pub struct Tally {
    pub agents: usize,
    pairs: usize,
    found: usize,
    pub drained: usize,
    pub has_failed: bool,
}

impl Tally {
    pub fn fail(&mut self, cause: &Failure) {
        self.has_failed = true;
        warn!("cannot look for device profiles: {cause}");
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

/// Drains one executable, and returns the instrumented code objects that it has left undrained.
pub fn visit(
    residents: &mut Residents,
    loader: &Loader,
    executable: Executable,
    ahead: &ReadAhead,
    request: &Request,
    tally: &mut Tally,
) -> Vec<CodeObject> {
    let residents = residents.of(loader, executable).unwrap_or_else(|cause| {
        tally.fail(&cause);
        &mut []
    });
    tally.pairs += residents.len();
    let mut left = Vec::new();
    for resident in residents
        .iter_mut()
        .filter(|resident| !resident.tables.is_empty())
    {
        tally.found += 1;
        if !resident.may_have_news(request) {
            continue;
        }
        if settings::get().hsa_pass {
            let tables = Vec::from_iter(resident.tables.iter().cloned().map(Table::OnDevice));
            match resident.settle(loader, &tables, ahead, request) {
                Ok(written) => {
                    tally.drained += written;
                    continue;
                }
                Err(cause) => {
                    tally.has_failed = true;
                    warn!("skipping {}: {cause}", resident.name(loader));
                }
            }
        }
        left.push(resident.object.clone());
    }
    left
}
