//! Remembers what has been written of each image, so that every count lands exactly once.

mod baseline;
pub mod image;

use crate::Result;
use crate::drain::{Action, Request};
use crate::guest;
use crate::ledger::image::{Layout, Memory};
use crate::modules::Module;
use crate::output;
use baseline::Baseline;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

/// One load of one code object on one device, in a source's own numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Load {
    pub device: u64,
    pub handle: u64,
}

pub struct Image<'a> {
    pub load: Load,
    /// Such as `gfx90a` or `sm_90`.
    pub architecture: &'a str,
    /// The module that embeds it.
    pub owner: &'a Module,
    pub layout: &'a Layout,
    pub memory: &'a dyn Memory,
}

/// Within a load, an image is its (data, counters, names) addresses, whoever found it.
type Images = BTreeMap<[u64; 3], Baseline>;

static LEDGER: Mutex<BTreeMap<Load, Images>> = Mutex::new(BTreeMap::new());

/// Writes, or discards, what `image` has counted since the last time, and says whether anything
/// was written. After a failure the same counts are new again. The caller keeps the image alive.
pub fn settle(image: &Image, request: &Request) -> Result<bool> {
    let layout = image.layout;
    if layout.records.start == layout.records.end || !request.covers(image.owner) {
        return Ok(false);
    }
    let key = [
        layout.records.start,
        layout.counters.start,
        layout.names.start,
    ];
    // Held throughout, or two drains could each find the same counts new.
    let mut ledger = guest::lock(&LEDGER);
    let images = ledger.entry(image.load).or_default();

    let mut profile = layout.copy_profile(image.memory)?;
    profile.set_build_ids(image.owner.build_id.iter().cloned().collect());
    let old = images.get(&key);
    let (mut baseline, has_news) = Baseline::subtract(old, &mut profile)?;
    if has_news || old.is_none() {
        note_sizes(layout);
    }
    let is_written = has_news && request.action == Action::Write;
    if is_written {
        let destination = image.owner.destination(layout.pattern.as_deref());
        output::add(
            &destination,
            image.architecture,
            baseline.fingerprint,
            profile,
        )?;
    }
    let mut result = Ok(is_written);
    if request.action == Action::Discard {
        result = layout.clear_marks(image.memory).map(|()| false);
        baseline.forget_marks();
    }
    images.insert(key, baseline);
    result
}

/// Call when a load has died: the next may get the same handle and addresses.
pub fn forget(load: Load) {
    guest::lock(&LEDGER).remove(&load);
}

fn note_sizes(layout: &Layout) {
    let size = |range: &Range<u64>| range.end - range.start;
    note!(
        "Copied device sections: Counters={}, Data={}, Names={}, UniformCounters={}",
        size(&layout.counters),
        size(&layout.records),
        size(&layout.names),
        size(&layout.uniform_counters),
    );
}
