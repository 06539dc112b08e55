//! The code for [`Halves`].

use super::emitter::{Emitter, number, truth};
use crate::counting::analysis::lanes::Counts;
use crate::counting::library::{Batch, MOST_SUMMED_HALVES, Register};
use crate::counting::plan::storage::{Halves, Local, Width};
use crate::counting::plan::tally::{Tally, Tick};
use crate::ir::{Builder, Place, Type, Value};
use std::collections::{BTreeMap, BTreeSet};

/// From this length on, one reduction for a whole row is cheaper than a vote for each tick.
const LONG_ROW: usize = 10;
const LONG_ROW_WITH_REDUX: usize = 4;

/// Each is for two cells, of which the first is even.
struct Registers {
    first_cell: u32,
    all: Vec<Register>,
}

impl Registers {
    fn of(&self, cell: u32) -> &Register {
        &self.all[(cell - self.first_cell) as usize / 2]
    }
}

/// For each cell, what to add to its half.
type Additions = BTreeMap<u32, Value>;

impl Emitter<'_> {
    pub(super) fn halves(&mut self, Halves { scopes, flushes }: &Halves) {
        let cells = Vec::from_iter(
            scopes
                .iter()
                .flat_map(|scope| scope.tallies())
                .map(|tally| tally.cell),
        );
        let (Some(&first_cell), Some(&last_cell)) = (cells.first(), cells.last()) else {
            return;
        };
        let even_cells = (first_cell..=last_cell).step_by(2);
        let registers = Registers {
            first_cell,
            all: even_cells.map(|_| self.register(Type::Int(32))).collect(),
        };
        let mut histories = BTreeSet::new();
        for scope in scopes {
            let top = scope.top.filter(|_| !scope.direct.is_empty());
            if let Some(places) = scope.start_of_history.zip(top) {
                self.histories(places, &scope.direct, &registers);
                histories.extend(scope.direct.iter().map(|tally| tally.cell));
            } else {
                if let Some(top) = top {
                    self.flush_if_full(top, &scope.direct, &registers);
                }
                for tally in &scope.direct {
                    self.direct(tally, registers.of(tally.cell));
                }
            }
            if let Some(ends) = scope.ends.filter(|_| !scope.locals.is_empty()) {
                let additions = self.locals(&scope.locals, ends);
                self.add_or_flush(&self.before(ends[1]), &registers, &additions, None);
            }
        }
        for builder in flushes.iter().map(|&at| self.before(at)) {
            let mut mask = None;
            for register in histories.iter().map(|&cell| registers.of(cell)) {
                let mask = mask.get_or_insert_with(|| self.call(&builder, "active", &[]));
                register.update(&builder, |bits| {
                    self.call(&builder, "count_bits", &[mask, bits])
                });
            }
            let starts = (first_cell..).step_by(2 * MOST_SUMMED_HALVES);
            for (batch, cell) in registers.all.chunks(MOST_SUMMED_HALVES).zip(starts) {
                let fixed = [cell, 2 * batch.len() as u32].map(number);
                let values = Vec::from_iter(batch.iter().map(|register| register.take(&builder)));
                self.call_batch(&builder, Batch::Halves, &fixed.each_ref(), &values);
            }
        }
    }

    /// `start` is before the nest, and `top` the start of an iteration.
    fn histories(
        &mut self,
        (start, top): (Place, Place),
        tallies: &[Tally],
        registers: &Registers,
    ) {
        let bit = self.register(Type::Int(32));
        bit.set(&self.before(start), &number(1));
        let slots = Vec::from_iter(
            tallies
                .iter()
                .map(|tally| registers.of(tally.cell).slot.clone()),
        );
        let fixed = [&bit.slot, &number(tallies[0].cell)];
        self.call_batch(&self.before(top), Batch::NextBit, &fixed, &slots);
        for tally in tallies {
            let tick = &tally.ticks[0];
            self.add_at(
                tick,
                registers.of(tally.cell),
                &bit.get(&self.before(tick.at)),
            );
        }
    }

    fn direct(&mut self, tally: &Tally, register: &Register) {
        if self.totals_only {
            let unit = &number(1 << (tally.cell % 2 * 16));
            return (tally.ticks.iter()).for_each(|tick| self.add_at(tick, register, unit));
        }
        let long_row = match self.library.features.has_redux {
            true => LONG_ROW_WITH_REDUX,
            false => LONG_ROW,
        };
        for row in tally.rows() {
            if row.len() >= long_row {
                let bits = self.register(Type::Int(32));
                for (place, tick) in row.iter().enumerate() {
                    self.add_at(tick, &bits, &number(1 << place));
                }
                let end = &self.before(row[row.len() - 1].at);
                let mask = &self.call(end, "active", &[]);
                register.add(end, &self.call(end, "count_bits", &[mask, &bits.take(end)]));
                continue;
            }
            for tick in row {
                let (builder, ticks) = &self.ticks(tick);
                let mask = &self.mask(tick, ticks);
                let name = match &tick.condition {
                    Some(_) => "tick_of_select",
                    None if tick.is_hoisted() => "hoisted_tick",
                    None => "tick",
                };
                register.update(builder, |old| self.call(builder, name, &[old, mask, ticks]));
            }
        }
    }

    /// `ends` are the places before and after the loop.
    fn locals(&mut self, locals: &[Local], ends: [Place; 2]) -> Additions {
        let (after, mut additions) = (&self.before(ends[1]), Additions::new());
        // How often a lane got to each set of control-equivalent blocks.
        let mut visits = BTreeMap::new();
        for local in locals {
            let mut count = match &local.tally.ticks[..] {
                [tick] if local.is_fixed || tick.is_unconditional() => {
                    let visit = [Tick::in_place(tick.at)];
                    let known = visits.entry(tick.first_equivalent);
                    known
                        .or_insert_with(|| self.count(&visit, local.width, ends))
                        .clone()
                }
                ticks => self.count(ticks, local.width, ends),
            };
            let (cell, is_wide) = (local.tally.cell, &truth(local.width != Width::Narrow));
            if local.is_fixed {
                let (takes_part, (at, ticks)) = (
                    self.register(Type::Int(1)),
                    self.ticks(&local.tally.ticks[0]),
                );
                takes_part.set(&at, &ticks);
                count = self.call(
                    after,
                    "only_if",
                    &[&takes_part.take(after), &count, is_wide],
                );
            }
            if !self.totals_only {
                let whole = match local.counts {
                    Some(Counts::Equal) => self.call(after, "whole_of_equal", &[&count]),
                    Some(Counts::EqualOrZero) => {
                        self.call(after, "whole_of_equal_or_zero", &[&count])
                    }
                    Some(Counts::Unequal) => {
                        self.call(after, "whole_of_unequal", &[&count, is_wide])
                    }
                    None => self.count_whole(&local.tally.ticks, ends),
                };
                additions.insert(cell, whole);
            }
            additions.insert(cell + u32::from(!self.totals_only), count);
        }
        additions
    }

    /// How many of the ticks a lane has between the two places, in 64 bits.
    fn count(&mut self, ticks: &[Tick], width: Width, [before, after]: [Place; 2]) -> Value {
        let is_double = width == Width::WideAndIrregular
            && self.library.features.has_fast_doubles
            && ticks.iter().all(|tick| tick.condition.is_none());
        let count = self.register(match width {
            Width::Narrow => Type::Int(32),
            _ if is_double => Type::double(),
            _ => Type::Int(64),
        });
        count.clear(&self.before(before));
        for tick in ticks {
            if is_double {
                let origin = &self.before(tick.origin);
                count.update(origin, |old| self.call(origin, "tick_double", &[old]));
            } else if width == Width::Narrow {
                self.add_at(tick, &count, &number(1));
            } else {
                let (builder, ticks) = &self.ticks(tick);
                count.add(builder, ticks);
            }
        }
        let after = &self.before(after);
        let count = count.take(after);
        match width {
            Width::Narrow => {
                after.convert(&self.call(after, "after_loop", &[&count]), Type::Int(64))
            }
            _ if is_double => self.call(after, "double_to_integer", &[&count]),
            _ => count,
        }
    }

    /// The same for those in a whole wave, by votes. They must fit 32 bits.
    fn count_whole(&mut self, ticks: &[Tick], [before, after]: [Place; 2]) -> Value {
        let count = self.register(Type::Int(32));
        count.clear(&self.before(before));
        for tick in ticks {
            let (builder, ticks) = &self.ticks(tick);
            let mask = &self.mask(tick, ticks);
            count.update(builder, |old| {
                self.call(builder, "tick_if_whole", &[old, mask, ticks])
            });
        }
        let after = &self.before(after);
        after.convert(&count.take(after), Type::Int(64))
    }

    /// At the top of a loop, has a lane flush its registers before a half can overflow.
    fn flush_if_full(&self, top: Place, tallies: &[Tally], registers: &Registers) {
        let top = &self.before(top);
        let nothing =
            Additions::from_iter(tallies.iter().map(|tally| (tally.cell, Value::int(64, 0))));
        let most_ticks = tallies.iter().map(|tally| tally.ticks.len() as u32).max();
        // With several registers it is cheaper to count the iterations, and to look only at that.
        let has_several = tallies[tallies.len() - 1].cell / 2 > tallies[0].cell / 2;
        let counter = has_several.then(|| self.register(Type::Int(32)));
        if let Some(counter) = &counter {
            counter.add(top, &number(most_ticks.unwrap_or(1) << 16));
        }
        self.add_or_flush(top, registers, &nothing, counter);
    }

    /// A `counter` is watched in the place of the registers.
    fn add_or_flush(
        &self,
        at: &Builder,
        registers: &Registers,
        additions: &Additions,
        counter: Option<Register>,
    ) {
        let even_cells =
            Vec::from_iter(BTreeSet::from_iter(additions.keys().map(|cell| cell & !1)));
        let (mut watched, mut values) = (number(0), Vec::new());
        for &cell in &even_cells {
            let [lower, upper] = [cell, cell + 1].map(|cell| additions.get(&cell).cloned());
            let [lower, upper] = [lower, upper].map(|half| half.unwrap_or(Value::int(64, 0)));
            watched = at.or(&watched, &registers.of(cell).get(at));
            values.extend([registers.of(cell).slot.clone(), lower, upper]);
        }
        // Until a half uses its top bit, it has room for an iteration's ticks, or for a count of 15 bits.
        let tops = number(match self.totals_only && counter.is_none() {
            true => 0x8000_8000,
            false => 0x8000_0000,
        });
        let watched = counter.as_ref().map_or(watched, |counter| counter.get(at));
        let counter = counter.unwrap_or_else(|| self.register(Type::Int(32)));
        let fixed = [&watched, &tops, &counter.slot, &number(even_cells[0])];
        self.call_batch(at, Batch::AddOrFlush, &fixed, &values);
    }
}
