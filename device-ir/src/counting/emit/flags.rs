//! The code for [`Flags`].

use super::emitter::{Emitter, number};
use crate::counting::library::Batch;
use crate::counting::plan::storage::Flags;
use crate::counting::plan::tally::Tally;
use crate::ir::{Builder, Place, Type, Value};
use std::collections::BTreeMap;

/// Without `redux`, a vote on each of so many flags is cheaper than summing them.
const FEW_FLAGS: usize = 4;
/// A flag is summed in a byte, so a sum has room for four.
const FLAGS_IN_A_SUM: usize = 4;

impl Emitter<'_> {
    pub(super) fn flags(&mut self, Flags { tallies, flush }: &Flags) {
        let (builder, cell) = (&self.before(*flush), &number(tallies[0].cell));
        let voted = &self.votes_at_selects(tallies, builder);
        let few = if self.library.features.has_redux {
            1
        } else {
            FEW_FLAGS
        };
        if tallies.len() <= few {
            let flag = |tally: &Tally| {
                let (flag, (at_tick, ticks)) =
                    (self.register(Type::Int(1)), self.ticks(&tally.ticks[0]));
                flag.set(&at_tick, &ticks);
                flag.get(builder)
            };
            let flags = Vec::from_iter(tallies.iter().map(flag));
            return self.call_batch(builder, Batch::FewFlags, &[cell, voted], &flags);
        }
        // Bits 0, 8, 16 and 24 go into the first sum, and so belong to the first four tallies.
        let register = self.register(Type::Int(32));
        for (place, tally) in tallies.iter().enumerate() {
            let bit = 8 * (place % FLAGS_IN_A_SUM) + place / FLAGS_IN_A_SUM;
            self.add_at(&tally.ticks[0], &register, &number(1 << bit));
        }
        let (flags, count) = (&register.get(builder), tallies.len() as u32);
        let spread = |lowest| self.call(builder, "spread_flags", &[flags, &number(lowest)]);
        let values = Vec::from_iter((0..count.div_ceil(FLAGS_IN_A_SUM as u32)).map(spread));
        let fixed = [cell, &number(count), voted];
        self.call_batch(builder, Batch::Flags, &fixed, &values);
    }

    /// A bit for each of the tallies, which is set for a select that the whole wave came to.
    fn votes_at_selects(&mut self, tallies: &[Tally], flush: &Builder) -> Value {
        let mut by_origin = BTreeMap::<Place, u32>::new();
        for (place, tally) in tallies.iter().enumerate() {
            if Flags::needs_vote(tally, self.totals_only) {
                *by_origin.entry(tally.ticks[0].origin).or_default() |= 1 << place;
            }
        }
        if by_origin.is_empty() {
            return number(0);
        }
        let voted = self.register(Type::Int(32));
        for (origin, bits) in by_origin {
            let at = &self.before(origin);
            let mask = &self.vote_at(origin);
            voted.update(at, |old| {
                self.call(at, "set_if_whole", &[old, mask, &number(bits)])
            });
        }
        voted.get(flush)
    }
}
