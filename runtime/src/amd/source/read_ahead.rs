//! Copies the first window of many images together. Alone, each would wait for its GPU in turn, and
//! that wait is most of what a small image costs.

use super::memory::{self, Window};
use super::queues::{self, Activity};
use super::resident::Residents;
use crate::Result;
use crate::amd::bindings::hsa::batch::{self, Part};
use crate::amd::bindings::hsa::{CodeObject, Executable, Loader};
use crate::drain::Request;
use crate::ledger::image;
use crate::settings;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// With one code object each, their windows take at most 2 MiB.
pub const EXECUTABLES: usize = 16;
/// In a batch.
const FEWEST_IMAGES: usize = 8;
/// In the process. Starting a copy engine costs as much as reading a score of images.
const FEWEST_EXECUTABLES: usize = 32;
/// The program's own transfers may be ahead of ours.
const PATIENCE: Duration = Duration::from_secs(2);

static HAS_STALLED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct ReadAhead {
    parts: Vec<Part>,
    /// For each part, how many packets its GPU had finished.
    packets: Vec<u64>,
    bytes: Vec<u8>,
}

impl ReadAhead {
    /// Whatever goes wrong here, each image is then read by itself. The process has `loaded` executables.
    pub fn of(
        residents: &mut Residents,
        loader: &Loader,
        executables: &[Executable],
        loaded: usize,
        request: &Request,
    ) -> Self {
        let mut ahead = Self::default();
        // Our barriers have then emptied the caches, and no transfer can be waiting for a kernel.
        let is_safe = || queues::are_all_finished() && !HAS_STALLED.load(Ordering::Relaxed);
        if loaded < FEWEST_EXECUTABLES || !settings::get().hsa_pass || !is_safe() {
            return ahead;
        }
        for &executable in executables {
            for resident in residents.of(loader, executable).unwrap_or_default() {
                if let Some(table) = resident.tables.first().map(|table| table.start)
                    && resident.may_have_news(request)
                    && let Activity::Finished(packets) = queues::activity(resident.object.agent)
                    && ahead.parts.len() < EXECUTABLES
                {
                    let object = resident.object.clone();
                    let range = memory::window_around(&object, table);
                    ahead.parts.push(Part { object, range });
                    ahead.packets.push(packets);
                }
            }
        }
        if ahead.parts.len() < FEWEST_IMAGES {
            return Self::default();
        }
        ahead.fill(loader).unwrap_or_else(|cause| {
            note!("Reading images one by one: {cause}");
            Self::default()
        })
    }

    fn fill(mut self, loader: &Loader) -> Result<Self> {
        let buffer = image::zeroed(self.parts.iter().map(Part::size).sum())?;
        let bytes = batch::read(loader.hsa, &self.parts, buffer, Instant::now() + PATIENCE)?;
        HAS_STALLED.fetch_or(bytes.is_none(), Ordering::Relaxed);
        self.bytes = bytes.ok_or_else(|| failure!("a copy engine is busy after {PATIENCE:?}"))?;
        Ok(self)
    }

    /// Nothing if the GPU has been given work since: what that counts would pass for drained.
    pub fn window(&self, object: &CodeObject, activity: Activity) -> Option<Window<'_>> {
        let place = self.parts.iter().position(|part| part.object == *object)?;
        let (part, offset) = (
            &self.parts[place],
            self.parts[..place].iter().map(Part::size).sum::<usize>(),
        );
        (activity == Activity::Finished(self.packets[place])).then(|| Window {
            start: part.range.start,
            bytes: self.bytes[offset..][..part.size()].into(),
        })
    }
}
