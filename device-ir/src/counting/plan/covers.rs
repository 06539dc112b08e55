//! `hit` on single-byte counters. Control-equivalent covers share a bit, 32 bits share a register
//! and a cell, and a flush sets the bits that the cell still lacks.

use crate::counting::analysis::Analysis;
use crate::counting::description::Description;
use crate::counting::sites::{Body, Counter};
use crate::ir::Place;
use std::collections::{BTreeMap, HashSet};

const REGISTER_BITS: usize = 32;
/// That are flushed at the same places, and so are all live at once.
const MOST_LIVE_REGISTERS: usize = 8;

/// The bits of one cell.
pub(crate) struct CoverRegister {
    pub(crate) cell: u32,
    /// Where each bit is set, from the lowest.
    pub(crate) places: Vec<Place>,
    /// With `None` there is no register after all, and each bit goes straight to the cell.
    pub(crate) flushes: Option<Vec<Place>>,
}

/// Covers that are reached together.
struct Bit {
    at: Place,
    counters: Vec<Counter>,
}

/// Without an analysis, and after a call that may not return, each cover goes straight to its cell.
pub(super) fn plan(
    body: &Body,
    analysis: Option<&Analysis>,
    description: &mut Description,
) -> Vec<CoverRegister> {
    let (mut merged, mut alone) = (BTreeMap::new(), Vec::new());
    let blocks = match analysis {
        Some(analysis) => analysis.cfg.rpo.clone(),
        None => (0..body.function.blocks.len()).collect(),
    };
    for block in blocks {
        let mut analysis = analysis;
        for at in body.function.places_in(block) {
            analysis = analysis.filter(|known| known.noreturn_call[block] != Some(at));
            let Some(counter) = body.cover(at) else {
                continue;
            };
            let counters = Vec::new();
            let bit = match analysis.map(|known| &known.cfg) {
                Some(cfg) => merged
                    .entry(cfg.rpo_index[cfg.first_equivalent[block]])
                    .or_insert(Bit { at, counters }),
                None => alone.push_mut(Bit { at, counters }),
            };
            bit.counters.push(counter);
        }
    }
    let mut registers: Vec<CoverRegister> = Vec::new();
    if let Some(analysis) = analysis {
        let mut merged = Vec::from_iter(merged.into_values());
        merged.sort_by_key(|bit| analysis.cfg.rpo_index[bit.at.block]);
        for bits in merged.chunks(REGISTER_BITS) {
            let blocks = Vec::from_iter(bits.iter().map(|bit| bit.at.block));
            let flushes = analysis.flush_places(&blocks).filter(|flushes| {
                let all = registers.iter().filter_map(|other| other.flushes.as_ref());
                all.filter(|&others| others == flushes).count() < MOST_LIVE_REGISTERS
            });
            registers.push(CoverRegister::new(bits, flushes, description));
        }
    }
    for bits in alone.chunks(REGISTER_BITS) {
        registers.push(CoverRegister::new(bits, None, description));
    }
    registers
}

impl CoverRegister {
    /// Takes the next cell, and notes a term for each counter of each bit.
    fn new(bits: &[Bit], flushes: Option<Vec<Place>>, description: &mut Description) -> Self {
        let cell = description.reserve_cells();
        for (place, bit) in bits.iter().enumerate() {
            let mut seen = HashSet::new();
            for &counter in bit.counters.iter().filter(|&&counter| seen.insert(counter)) {
                description.add_term(counter, cell, 1 << place);
            }
        }
        Self {
            cell,
            places: bits.iter().map(|bit| bit.at).collect(),
            flushes,
        }
    }
}
