//! Tallies in loops, where only totals are wanted. No step asks anything of the wave.

use super::{Emitter, WIDE};
use crate::counting::library::{Register, number};
use crate::counting::plan::{BATCH_REGISTERS, Totals, Width};
use crate::counting::tally::Tally;
use crate::ir::Type;

struct Total {
    register: Register,
    is_double: bool,
    cell: u32,
}

impl Emitter<'_> {
    pub(super) fn totals(&self, totals: &Totals) {
        let tallies = totals.tallies.iter();
        let held = Vec::from_iter(tallies.map(|(tally, width)| self.total(tally, *width)));
        for builder in totals.flushes.iter().map(|&at| self.before(at)) {
            for batch in held.chunks(BATCH_REGISTERS) {
                let values = Vec::from_iter(batch.iter().map(|total| {
                    let value = total.register.take(&builder);
                    match total.is_double {
                        true => self.call(&builder, "whole_number", &[&value]),
                        false => builder.convert(&value, WIDE),
                    }
                }));
                self.call_batch(&builder, "add_totals", &[&number(batch[0].cell)], &values);
            }
        }
    }

    fn total(&self, tally: &Tally, width: Width) -> Total {
        let is_double = width == Width::Branchy
            && self.library.has_fast_doubles
            && tally
                .rows()
                .all(|row| row.len() <= 2 && row[0].condition.is_none());
        let register = match width {
            Width::Narrow => self.register(32),
            _ if is_double => self.library.register(self.edits, Type::double()),
            _ => self.register(64),
        };
        for row in tally.rows() {
            match row {
                _ if is_double => {
                    for builder in row.iter().map(|step| self.before(step.behind_gate)) {
                        register.update(&builder, |old| self.call(&builder, "add_double", &[old]));
                    }
                }
                [step] => {
                    let builder = &self.before(step.at);
                    register.add(builder, &self.counts(builder, step));
                }
                _ => {
                    let (builder, taken) = self.gather(row, |_| 1);
                    register.add(&builder, &taken);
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
