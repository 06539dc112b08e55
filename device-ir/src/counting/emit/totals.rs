//! The code for [`TotalRegisters`]. No tick votes.

use super::emitter::{Emitter, number};
use crate::counting::library::{BATCH_REGISTERS, Register};
use crate::counting::plan::storage::{TotalRegisters, Width};
use crate::counting::plan::tally::{Tally, Tick};
use crate::ir::Type;

/// A tally whose ticks have been written.
struct Total {
    register: Register,
    is_double: bool,
    cell: u32,
}

impl Emitter<'_> {
    pub(super) fn total_registers(&self, planned: &TotalRegisters) {
        let tallies = planned.tallies.iter();
        let totals = Vec::from_iter(tallies.map(|(tally, width)| self.total(tally, *width)));
        for builder in planned.flushes.iter().map(|&at| self.before(at)) {
            for batch in totals.chunks(BATCH_REGISTERS) {
                let values = Vec::from_iter(batch.iter().map(|total| {
                    let value = total.register.take(&builder);
                    match total.is_double {
                        true => self.call(&builder, "double_to_integer", &[&value]),
                        false => builder.convert(&value, Type::Int(64)),
                    }
                }));
                self.call_batch(&builder, "add_totals", &[&number(batch[0].cell)], &values);
            }
        }
    }

    /// A wide register is an integer. It is a double where that is faster to add to, unless the
    /// optimiser may work the count out, or long rows or conditions call for an integer anyway.
    fn total(&self, tally: &Tally, width: Width) -> Total {
        let suits_double = |row: &[Tick]| row.len() <= 2 && row[0].condition.is_none();
        let is_double = width == Width::WideAndIrregular
            && self.library.features.has_fast_doubles
            && tally.rows().all(suits_double);
        let register = self.register(match width {
            Width::Narrow => Type::Int(32),
            _ if is_double => Type::double(),
            _ => Type::Int(64),
        });
        for row in tally.rows() {
            match row {
                _ if is_double => {
                    for builder in row.iter().map(|tick| self.before(tick.first_increment)) {
                        register.update(&builder, |old| self.call(&builder, "tick_double", &[old]));
                    }
                }
                [tick] => {
                    let builder = &self.before(tick.at);
                    register.add(builder, &self.ticks(builder, tick));
                }
                _ => {
                    let (builder, ticks) = self.sum_row(row, |_| 1);
                    register.add(&builder, &ticks);
                }
            }
        }
        Total {
            register,
            is_double,
            cell: tally.cell,
        }
    }
}
