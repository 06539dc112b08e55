//! Remembers what has been written of each image, so that every count lands exactly once.

mod baseline;
pub mod image;
mod launch_values;

pub use image::Image;

use crate::failure::Result;
use crate::log::note;
use crate::modules;
use crate::output;
use crate::request::{Action, Request};
use baseline::Baseline;
use gpu_pgo_contract::identity;
use image::Bounds;
use std::collections::BTreeMap;
use std::ops::Range;

/// The ledger of one load of one code object on one device. A source keeps it with its record of
/// that load and drops the two together, since the next load may get the same addresses.
#[derive(Default)]
pub struct Ledger {
    /// An image is known by the addresses of its records, counters and names, whichever pass found it.
    images: BTreeMap<[u64; 3], Baseline>,
    /// Each image's table at its last drain.
    launch_values: BTreeMap<[u64; 3], Vec<u8>>,
}

impl Ledger {
    /// Writes, or discards, what `image` has counted since the last time, and says whether anything
    /// was written. After a failure the same counts are new again. The caller keeps the image alive.
    pub fn settle(&mut self, image: &Image, request: &Request) -> Result<bool> {
        let bounds = image.bounds;
        if bounds.records.start == bounds.records.end || !request.covers(image.owner) {
            return Ok(false);
        }
        let key = [&bounds.records, &bounds.counters, &bounds.names].map(|section| section.start);
        let mut profile = bounds.copy_profile(image.memory)?;
        profile.set_build_ids(image.owner.build_id.iter().cloned().collect());
        if let Some(saved_as) = image.saved_as {
            profile.append_names(&identity::tag(saved_as));
        }
        let old = self.images.get(&key);
        let (mut baseline, has_news) = Baseline::subtract(old, &mut profile)?;
        if has_news || old.is_none() {
            note_sizes(bounds);
        }
        let is_written = has_news && request.action == Action::Write;
        if is_written {
            let destination = modules::destination(image.owner, bounds.pattern.as_deref());
            output::add(
                &destination,
                image.architecture,
                baseline.fingerprint,
                profile,
            )?;
        }
        let mut result = Ok(is_written);
        if request.action == Action::Discard {
            result = bounds.clear_flags(image.memory).map(|()| false);
            baseline.forget_flags();
        }
        let fingerprint = baseline.fingerprint;
        let old = self.images.insert(key, baseline);
        let last_table = self.launch_values.entry(key).or_default();
        if old.is_some_and(|old| old.fingerprint != fingerprint) {
            last_table.clear();
        }
        launch_values::settle(last_table, image, fingerprint, request)?;
        result
    }
}

/// In the words of LLVM's `profile_rocm`, which its tests search for.
fn note_sizes(bounds: &Bounds) {
    let size = |range: &Range<u64>| range.end - range.start;
    note!(
        "Copied device sections: Counters={}, Data={}, Names={}, UniformCounters={}",
        size(&bounds.counters),
        size(&bounds.records),
        size(&bounds.names),
        size(&bounds.uniform_counters),
    );
}
