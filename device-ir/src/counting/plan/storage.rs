//! The places where a tally can be kept until it reaches its cells.
//!
//! | The tally | With uniform counts (`fast`) | With totals only (`hit`) |
//! | --- | --- | --- |
//! | in a loop | [`OwnRegisters`] | [`TotalRegisters`] |
//! | outside loops, with three ticks or more | [`OwnRegisters`] | [`Packing::Bytes`] |
//! | outside loops, otherwise | [`Packing::BitPairs`] | [`Packing::Bits`] |
//! | where none of these can be | [`Storage::in_cells`] | the same |

use super::tally::Tally;
use crate::counting::sites::Increment;
use crate::ir::Place;

/// Where each of a function's counts is kept.
#[derive(Default)]
pub(crate) struct Storage {
    pub(crate) own: Vec<OwnRegisters>,
    pub(crate) totals: Vec<TotalRegisters>,
    pub(crate) packed: Vec<PackedRegisters>,
    /// Tallies without a register. Each tick adds to a cell.
    pub(crate) in_cells: Vec<Tally>,
    /// Increments without a tally. Each adds to LLVM's counter, once for the wave where it can.
    pub(crate) in_counters: Vec<Increment>,
    /// Whether no uniform counts are kept, so that no tick needs its vote.
    pub(crate) totals_only: bool,
}

impl Storage {
    /// All tallies, with those that are flushed together next to each other.
    pub(super) fn tallies_mut(&mut self) -> impl Iterator<Item = &mut Tally> {
        let scopes = self.own.iter_mut().flat_map(|each| &mut each.scopes);
        let totals = self.totals.iter_mut().flat_map(|each| &mut each.tallies);
        let packed = self.packed.iter_mut().flat_map(|each| &mut each.tallies);
        scopes
            .flat_map(|scope| &mut scope.tallies)
            .chain(totals.map(|(tally, _)| tally))
            .chain(packed)
            .chain(&mut self.in_cells)
    }
}

/// Tallies that are flushed together, with a register of 32 bits each. Its upper half counts all
/// ticks, and its lower half those in a whole wave.
pub(crate) struct OwnRegisters {
    pub(crate) scopes: Vec<Scope>,
    pub(crate) flushes: Vec<Place>,
}

/// The tallies of one loop, without those of its inner loops. Or some from outside all loops.
pub(crate) struct Scope {
    pub(crate) ticking: Ticking,
    pub(crate) tallies: Vec<Tally>,
}

/// How the ticks of a [`Scope`] get into its registers.
pub(crate) enum Ticking {
    /// Outside loops. Each tick votes, and runs at most once, so no register can overflow.
    Once,
    /// In a loop where every iteration has every tick. Each lane only counts its iterations, and the
    /// wave was whole for as many as the lane with the fewest ran. So the loop holds no vote, and
    /// the optimiser can still unroll it.
    ByTripCount {
        before: Place,
        after: Place,
        /// Of the count of iterations.
        bits: u32,
    },
    /// In any other loop. Each tick votes, and registers are flushed before they can overflow.
    ByVotes {
        /// The start of an iteration.
        top: Place,
        /// A tally that ticks once in each iteration, and so tells when to flush, by its place in
        /// the scope. Without one, that takes a register more.
        iteration_tally: Option<usize>,
    },
}

/// The tallies of a nest of loops, each with a register that is too wide to overflow.
pub(crate) struct TotalRegisters {
    pub(crate) tallies: Vec<(Tally, Width)>,
    pub(crate) flushes: Vec<Place>,
}

/// Of one of the [`TotalRegisters`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Width {
    /// 32 bits, since the trip count is known to be small enough.
    Narrow,
    /// 64 bits, in a loop where every iteration has every tick. The optimiser may work the count
    /// out from the trip count.
    WideAndRegular,
    /// 64 bits, in any other loop.
    WideAndIrregular,
}

/// Tallies outside loops that share registers.
pub(crate) struct PackedRegisters {
    pub(crate) packing: Packing,
    pub(crate) tallies: Vec<Tally>,
    pub(crate) flushes: Vec<Place>,
}

/// What a tally takes of [`PackedRegisters`].
#[derive(Clone, Copy)]
pub(crate) enum Packing {
    /// A bit for its one tick in a whole wave, and a bit for it in a partial one.
    BitPairs,
    /// A bit for its one tick.
    Bits,
    /// A byte that counts its ticks.
    Bytes,
}

impl Packing {
    /// As many as one instruction can add to the cells.
    pub(super) fn most_tallies(self) -> usize {
        match self {
            Self::BitPairs | Self::Bytes => 16,
            Self::Bits => 32,
        }
    }
}
