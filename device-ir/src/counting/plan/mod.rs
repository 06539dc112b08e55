//! Decides how each function counts, and gives out the cells. No code is changed here.

pub(super) mod covers;
mod flushes;
mod hoisting;
mod increments;
mod loops;
pub(super) mod storage;
pub(super) mod tally;

use super::analysis::Analysis;
use super::analysis::noreturn::NoReturnCalls;
use super::description::Description;
use super::sites::Body;
use crate::ir::Place;
use crate::settings::Settings;
use covers::CoverRegister;
use gpu_pgo_contract::counting::Mode;
use gpu_pgo_contract::spread::Contents;
use storage::Storage;

/// How one function counts.
pub(super) struct Plan {
    pub(super) storage: Storage,
    pub(super) covers: Vec<CoverRegister>,
    /// LLVM's instructions that the new code takes the place of.
    pub(super) replaced: Vec<Place>,
}

impl Plan {
    /// `None` if the function has nothing to replace.
    ///
    /// `fast` and `hit` count in cells. Under `wave`, and once the description is full, increments
    /// keep to LLVM's counters and covers stay as they are.
    pub(super) fn new(
        body: &Body,
        settings: &Settings,
        calls: &NoReturnCalls,
        description: &mut Description,
    ) -> Option<Self> {
        let holds_bits = description.contents == Contents::Bits;
        let places = || body.sites.keys().copied();
        let increments = Vec::from_iter(places().filter_map(|at| body.increment(at).cloned()));
        let covers = Vec::from_iter(places().filter(|&at| holds_bits && body.cover(at).is_some()));
        let sites = increments.len() + covers.len();
        if sites == 0 {
            return None;
        }
        let uses_cells = settings.counting.mode != Mode::Wave && description.has_room_for(sites);
        let analysis = (uses_cells && settings.is_optimised)
            .then(|| Analysis::of(body, calls, settings.vendor));
        let analysis = analysis.flatten();
        let mut plan = Self {
            replaced: increments.iter().map(|increment| increment.at).collect(),
            storage: Storage::default(),
            covers: Vec::new(),
        };
        match uses_cells && !holds_bits {
            true => plan.storage = increments::plan(body, analysis.as_ref(), description),
            false => plan.storage.in_counters = increments,
        }
        if uses_cells && holds_bits {
            plan.covers = covers::plan(body, analysis.as_ref(), description);
            plan.replaced.extend(covers);
        }
        Some(plan)
    }
}
