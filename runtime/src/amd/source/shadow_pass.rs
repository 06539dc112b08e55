//! The shadow pass: asks HIP for the tables of the images that the HSA pass has not drained.

use super::prefetched::Prefetched;
use super::resident::{Residents, Table, is_unit_table};
use super::{locked, table};
use crate::amd::bindings::hip::Hip;
use crate::amd::bindings::hsa::{CodeObject, Loader};
use crate::failure::{Result, failure};
use crate::life_cycle::PROCESS;
use crate::log::{note, warning};
use crate::os::threads::Aside;
use crate::request::{Occasion, Request};
use crate::{modules, settings};
use std::time::{Duration, Instant};

/// HIP gets at least this long to answer. It needs a limit because it may be waiting for a lock that
/// the thread which called us holds.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

/// A shadow whose table is known to be on this GPU. HIP would load the image to look up any other,
/// or abort.
pub struct Wanted {
    object: CodeObject,
    shadow: usize,
    size: usize,
    pci_address: String,
    /// Whether HIP copies the table too. It does only on an idle GPU at exit, since `hipMemcpy` waits
    /// behind running kernels and ends stream captures.
    may_copy: bool,
}

/// What to ask HIP about these code objects. The asking must wait until our lock is released.
pub fn wanted(
    residents: &Residents,
    loader: &Loader,
    objects: &[CodeObject],
    request: &Request,
) -> Result<Vec<Wanted>> {
    let mut wanted = Vec::new();
    for resident in objects.iter().filter_map(|object| residents.get(object)) {
        let object = &resident.object;
        let symbols = loader.symbols(object)?;
        let mut tables = symbols.iter().filter(|symbol| is_unit_table(symbol));
        // Any unit's table will do: each bounds the whole image.
        if let Some((table, shadow)) = tables
            .find_map(|table| Some((table, modules::shadow_of(&resident.owner, &table.name)?)))
            && let Some(place) = loader.variable(object, table)?
        {
            wanted.push(Wanted {
                object: object.clone(),
                shadow,
                size: table::checked_size(&place)?,
                pci_address: loader.hsa().pci_address(object.agent())?,
                may_copy: request.occasion == Occasion::Exit && PROCESS.get().waits_for_kernels(),
            });
        }
    }
    Ok(wanted)
}

impl Wanted {
    fn look_up(&self, hip: &Hip) -> Result<Table> {
        hip.select(&self.pci_address)?;
        if self.may_copy {
            let mut bytes = vec![0; self.size];
            hip.read_variable(self.shadow, &mut bytes)?;
            return Ok(Table::Copied(bytes));
        }
        let start = hip.symbol_address(self.shadow)?;
        Ok(Table::OnDevice(
            start..start.saturating_add(self.size as u64),
        ))
    }
}

/// Reports each failure, and says whether there was none.
pub fn drain(wanted: Result<Vec<Wanted>>, request: &Request) -> bool {
    let drained = wanted.and_then(|wanted| look_up_and_settle(wanted, request));
    drained.unwrap_or_else(|cause| {
        warning!("cannot look up the shadow variables: {cause}");
        false
    })
}

fn look_up_and_settle(wanted: Vec<Wanted>, request: &Request) -> Result<bool> {
    if wanted.is_empty() {
        return Ok(true);
    }
    let hip = Hip::find()?;
    let deadline = Instant::now() + settings::get().wait.max(LEAST_PATIENCE);
    let look_up =
        move || Vec::from_iter(wanted.into_iter().map(|one| (one.look_up(hip), one.object)));
    let answers = Aside::start(look_up)?.finish_by(deadline);
    let answers = answers.map_err(|_| failure!("HIP does not answer"))?;
    let settled =
        locked::if_running(|residents, loader| Ok(settle(residents, loader, answers, request)));
    Ok(settled?.unwrap_or(true))
}

fn settle(
    residents: &mut Residents,
    loader: &Loader,
    answers: Vec<(Result<Table>, CodeObject)>,
    request: &Request,
) -> bool {
    let (found, mut drained, mut succeeded) = (answers.len(), 0, true);
    for (answer, object) in answers {
        // The image may have been unloaded while we asked.
        let Some(resident) = residents.get_mut(&object) else {
            continue;
        };
        match answer
            .and_then(|table| resident.settle(loader, &[table], &Prefetched::default(), request))
        {
            Ok(written) => drained += written,
            Err(cause) => {
                succeeded = false;
                warning!("skipping {}: {cause}", resident.name(loader));
            }
        }
    }
    note!("Shadow pass complete: found={found} drained={drained}");
    succeeded
}
