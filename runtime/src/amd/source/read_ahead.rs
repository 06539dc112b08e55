//! Copies the windows around the tables of many images together. Alone, each would wait for its GPU
//! in turn, and that wait is most of what a small image costs.

use super::memory;
use super::prefetched::Prefetched;
use super::reach;
use super::resident::Residents;
use crate::amd::bindings::hsa::batch::{self, Part};
use crate::amd::bindings::hsa::{Executable, Loader};
use crate::failure::{Result, failure};
use crate::log::note;
use crate::os::memory::zeroed;
use crate::request::{Occasion, Request};
use crate::settings;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// A batch has at most this many images, whose windows then take 2 MiB.
pub const BATCH_SIZE: usize = 16;
/// A batch with fewer images to read than this is not worth setting up.
const SMALLEST_BATCH: usize = 8;
/// A process with fewer executables than this gets no batches: starting a copy engine costs as much
/// as reading some twenty images one by one.
const FEWEST_EXECUTABLES: usize = 32;
/// How long a batch may take. The program's own transfers may be ahead of it in the copy engine.
const PATIENCE: Duration = Duration::from_secs(2);

/// Set once a batch has run out of patience, after which no other is tried.
static HAS_STALLED: AtomicBool = AtomicBool::new(false);

/// Reads ahead for one batch of the process's `loaded` executables. If that is not worth it, or
/// fails, the result is empty, and each image is read by itself.
pub fn fetch(
    residents: &mut Residents,
    loader: &Loader,
    batch: &[Executable],
    loaded: usize,
    request: &Request,
) -> Prefetched {
    // A copy engine may wait behind kernels, so it serves only the drains that have waited for those.
    let is_safe = || {
        matches!(request.occasion, Occasion::Asked | Occasion::Exit)
            && !HAS_STALLED.load(Ordering::Relaxed)
    };
    let mut wanted = Prefetched::default();
    if loaded < FEWEST_EXECUTABLES || !settings::get().hsa_pass || !is_safe() {
        return wanted;
    }
    for &executable in batch {
        for resident in residents.of(loader, executable).unwrap_or_default() {
            if let Some(table) = resident.tables.first().map(|table| table.start)
                && request.covers(&resident.owner)
                && reach::is_reachable(resident.object.agent())
                && wanted.parts.len() < BATCH_SIZE
            {
                let object = resident.object.clone();
                let range = memory::window_around(&object, table);
                wanted.parts.push(Part { object, range });
            }
        }
    }
    if wanted.parts.len() < SMALLEST_BATCH {
        return Prefetched::default();
    }
    match copy(loader, &wanted.parts) {
        Ok(bytes) => Prefetched { bytes, ..wanted },
        Err(cause) => {
            note!("Reading images one by one: {cause}");
            Prefetched::default()
        }
    }
}

fn copy(loader: &Loader, parts: &[Part]) -> Result<Vec<u8>> {
    let buffer = zeroed(parts.iter().map(Part::size).sum())?;
    let bytes = batch::read(loader, parts, buffer, PATIENCE)?;
    HAS_STALLED.fetch_or(bytes.is_none(), Ordering::Relaxed);
    bytes.ok_or_else(|| failure!("a copy engine is busy after {PATIENCE:?}"))
}
