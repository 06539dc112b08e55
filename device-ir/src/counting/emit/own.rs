//! The code for [`OwnRegisters`].

use super::emitter::{Emitter, number, truth};
use crate::counting::library::{BATCH_REGISTERS, Register};
use crate::counting::plan::storage::{OwnRegisters, Scope, Ticking};
use crate::ir::{Place, Type, Value};

/// What a tick adds to its register in a whole wave, and in a partial one.
const UNITS: [u32; 2] = [1 << 16 | 1, 1 << 16];
/// A loop flushes its registers by the time that a half may hold this, which is far from overflowing.
const FULL: u32 = 0x4000;
/// From this length on, one reduction for a whole row is cheaper than a vote for each tick.
const LONG_ROW: usize = 4;

impl Emitter<'_> {
    pub(super) fn own_registers(&mut self, planned: &OwnRegisters) {
        let mut all = Vec::new();
        for scope in &planned.scopes {
            let registers = scope.tallies.iter().map(|_| self.register(Type::Int(32)));
            let registers = Vec::from_iter(registers);
            match scope.ticking {
                Ticking::Once => self.tick_by_votes(scope, &registers),
                Ticking::ByTripCount {
                    before,
                    after,
                    bits,
                } => self.tick_by_trip_count(scope, &registers, [before, after], bits),
                Ticking::ByVotes {
                    top,
                    iteration_tally,
                } => {
                    self.flush_if_full(scope, &registers, top, iteration_tally);
                    self.tick_by_votes(scope, &registers);
                }
            }
            all.extend(registers.into_iter().zip(&scope.tallies));
        }
        for &at in &planned.flushes {
            for batch in all.chunks(BATCH_REGISTERS) {
                let slots = batch.iter().map(|(register, _)| &register.slot);
                let cell = number(batch[0].1.cell);
                self.call_batch(&self.before(at), "flush", &[&cell], slots);
            }
        }
    }

    fn tick_by_votes(&mut self, scope: &Scope, registers: &[Register]) {
        let units = UNITS.map(number);
        for (tally, register) in scope.tallies.iter().zip(registers) {
            for row in tally.rows() {
                if row.len() >= LONG_ROW && self.library.features.has_redux {
                    let (builder, bits) = self.sum_row(row, |place| 1 << place);
                    register.update(&builder, |old| {
                        self.call(&builder, "tick_row", &[old, &bits])
                    });
                    continue;
                }
                for tick in row {
                    match tick.is_unconditional() {
                        true => self.tick(tick, register, "tick", &[]),
                        false => self.tick(tick, register, "tick_by", &units.each_ref()),
                    }
                }
            }
        }
    }

    /// `ends` are the places before and after the loop.
    fn tick_by_trip_count(
        &self,
        scope: &Scope,
        registers: &[Register],
        ends: [Place; 2],
        bits: u32,
    ) {
        let [before, after] = &ends.map(|end| self.before(end));
        let entered = self.call(before, "active", &[]);
        for (tally, register) in scope.tallies.iter().zip(registers) {
            let trips = self.register(Type::Int(bits));
            trips.clear(before);
            trips.add(&self.before(tally.ticks[0].at), &Value::int(bits, 1));
            let trips = after.convert(&trips.get(after), Type::Int(64));
            let (is_wide, cell) = (truth(bits == 64), number(tally.cell));
            register.update(after, |old| {
                self.call(
                    after,
                    "add_trip_count",
                    &[old, &entered, &trips, &is_wide, &cell],
                )
            });
        }
    }

    /// At the top of a loop, has each lane flush its registers once in so many iterations that no
    /// half can overflow in between.
    fn flush_if_full(
        &self,
        scope: &Scope,
        registers: &[Register],
        top: Place,
        iteration_tally: Option<usize>,
    ) {
        let top = &self.before(top);
        let iterations = match iteration_tally {
            Some(place) => &registers[place],
            None => &self.register(Type::Int(32)),
        };
        let most_ticks = scope.tallies.iter().map(|tally| tally.ticks.len()).max();
        let limit = FULL / most_ticks.unwrap_or(1).next_power_of_two() as u32;
        // A tally counts the iterations in its upper half, and the extra register in its lower.
        let limit_bits = number(limit << 16 | limit);
        let fixed = [
            &iterations.slot,
            &limit_bits,
            &number(scope.tallies[0].cell),
        ];
        let slots = registers.iter().map(|register| &register.slot);
        self.call_batch(top, "flush_if_full", &fixed, slots);
        if iteration_tally.is_none() {
            iterations.add(top, &number(1));
        }
    }
}
