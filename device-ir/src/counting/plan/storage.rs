//! The places where a tally can be kept until it reaches its cells.
//!
//! | The tally | Is kept in |
//! | --- | --- |
//! | ticks at most once | a bit of [`Flags`] |
//! | any other | [`Halves`] of a register, perhaps by way of a [`Local`] count or a history |
//! | where neither can be | [`Storage::in_cells`] |

use super::tally::Tally;
use crate::counting::analysis::lanes::Counts;
use crate::counting::description::Description;
use crate::counting::sites::Increment;
use crate::ir::Place;

/// Where each of a function's counts is kept.
#[derive(Default)]
pub(crate) struct Storage {
    pub(crate) halves: Vec<Halves>,
    pub(crate) flags: Vec<Flags>,
    /// Tallies without a register. Each tick adds to a cell.
    pub(crate) in_cells: Vec<Tally>,
    /// Increments without a tally. Each adds to LLVM's counter, once for the wave where it can.
    pub(crate) in_counters: Vec<Increment>,
    /// Whether no uniform counts are kept, so that no tick needs its vote.
    pub(crate) totals_only: bool,
}

impl Storage {
    /// Of [`Halves`].
    pub(super) fn tallies_in_a_register(&self) -> usize {
        1 + usize::from(self.totals_only)
    }

    /// Tallies that are flushed together get cells that are next to each other.
    pub(super) fn assign_cells(&mut self, description: &mut Description) {
        for halves in &mut self.halves {
            description.finish_pair();
            for scope in &mut halves.scopes {
                let locals = scope.locals.iter_mut().map(|local| &mut local.tally);
                let tallies = scope.direct.iter_mut().chain(locals);
                tallies.for_each(|tally| tally.assign_cells(description));
            }
            description.finish_pair();
        }
        let flags = self.flags.iter_mut().flat_map(|flags| &mut flags.tallies);
        (flags.chain(&mut self.in_cells)).for_each(|tally| tally.assign_cells(description));
    }
}

/// Tallies that are flushed together, and have 16 bits of a register for each of their cells.
///
/// With uniform counts a tally has a whole register: its upper half counts all ticks, and its lower
/// half those in a whole wave. With totals only, two tallies share one.
pub(crate) struct Halves {
    pub(crate) scopes: Vec<Scope>,
    pub(crate) flushes: Vec<Place>,
}

/// The tallies of one loop, without those of its inner loops. Or one from outside all loops.
#[derive(Default)]
pub(crate) struct Scope {
    /// Those whose ticks add to their halves, with a vote if there are uniform counts.
    pub(crate) direct: Vec<Tally>,
    /// The start of an iteration, where those are flushed if they are nearly full.
    pub(crate) top: Option<Place>,
    /// The place before the nest, if the registers of `direct` hold histories until they are flushed.
    ///
    /// A *history* has a bit for each of the last 32 iterations. It needs no vote: the wave was whole
    /// for the bits that all its lanes have.
    pub(crate) start_of_history: Option<Place>,
    pub(crate) locals: Vec<Local>,
    /// The places before and after the loop, if there are locals.
    pub(crate) ends: Option<[Place; 2]>,
}

impl Scope {
    pub(crate) fn tallies(&self) -> impl Iterator<Item = &Tally> {
        (self.direct.iter()).chain(self.locals.iter().map(|local| &local.tally))
    }
}

/// A tally that is counted afresh in each run of its loop, and added to its halves after that. The
/// loop then holds only an addition, which the optimiser can often work out from the trip count.
pub(crate) struct Local {
    pub(crate) tally: Tally,
    pub(crate) width: Width,
    /// Whether it has one tick, hoisted over conditions that the loop never changes. Then only the times
    /// that a lane gets to the first of them are counted, and the conditions are applied after the loop.
    pub(crate) is_fixed: bool,
    /// If its ticks are steady. Otherwise they vote, and those in a whole wave have a second count.
    pub(crate) counts: Option<Counts>,
}

/// Of a [`Local`] count, which must never overflow.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Width {
    /// 32 bits, since the trip count is known to be small enough.
    Narrow,
    /// 64 bits, which the optimiser may be able to work out.
    Wide,
    /// 64 bits that it cannot work out.
    WideAndIrregular,
}

/// Tallies with one tick outside loops, and a bit each. The wave was whole if all its lanes have the
/// bit, which shows where they meet again. Only selects need a vote, and those of a block share it.
pub(crate) struct Flags {
    pub(crate) tallies: Vec<Tally>,
    pub(crate) flush: Place,
}

impl Flags {
    /// Whether the tally's bit alone would not say that the wave was whole.
    pub(crate) fn needs_vote(tally: &Tally, totals_only: bool) -> bool {
        !totals_only && tally.ticks[0].condition.is_some()
    }
}
