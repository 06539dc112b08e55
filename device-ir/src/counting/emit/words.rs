//! Tallies outside loops, which share registers.
//!
//! A register is summed over the wave a *group* at a time: fields that lie far enough apart for
//! their sums not to touch.

use super::Emitter;
use crate::counting::library::{number, truth};
use crate::counting::plan::{Packing, Word};
use crate::ir::{Builder, Value};

/// In a word of `Packing::Votes`, how far a tally's bit for a whole wave lies above that for a partial one.
const WHOLE_SHIFT: usize = 4;

struct Fields {
    /// The bits of a field in a lane's register.
    depth: usize,
    /// The bits of a field in a sum.
    width: usize,
}

impl Fields {
    fn of(packing: Packing) -> Self {
        match packing {
            Packing::Votes | Packing::Bits => Self { depth: 1, width: 8 },
            Packing::Bytes => Self {
                depth: 8,
                width: 16,
            },
        }
    }

    /// A field's register, and its lowest bit there.
    fn place(&self, field: usize) -> (usize, usize) {
        let (per_group, groups) = (32 / self.width, self.width / self.depth);
        let group = field / per_group;
        let bit = field % per_group * self.width + group % groups * self.depth;
        (group / groups, bit)
    }
}

impl Emitter<'_> {
    pub(super) fn word(&mut self, word: &Word) {
        match word.packing {
            Packing::Votes => self.word_of_votes(word),
            Packing::Bits | Packing::Bytes => self.word_of_totals(word),
        }
    }

    fn word_of_totals(&self, word: &Word) {
        let fields = Fields::of(word.packing);
        let (last, _) = fields.place(word.tallies.len() - 1);
        let registers = Vec::from_iter((0..=last).map(|_| self.register(32)));
        for (field, tally) in word.tallies.iter().enumerate() {
            let (register, bit) = fields.place(field);
            let (register, unit) = (&registers[register], &number(1 << bit));
            for step in &tally.steps {
                let builder = &self.before(step.at);
                register.update(builder, |old| match step.is_unconditional() {
                    true => builder.add(old, unit),
                    false => self.call(
                        builder,
                        "add_now",
                        &[old, unit, &self.counts(builder, step)],
                    ),
                });
            }
        }
        for builder in word.flushes.iter().map(|&at| self.before(at)) {
            let values = Vec::from_iter(registers.iter().map(|register| register.take(&builder)));
            self.add_fields(&builder, word, &values);
        }
    }

    fn word_of_votes(&mut self, word: &Word) {
        let (fields, register) = (Fields::of(word.packing), self.register(32));
        // The bits that are either set in every lane or in none.
        let mut unanimous = 0;
        for (field, tally) in word.tallies.iter().enumerate() {
            let (step, partial) = (&tally.steps[0], 1 << fields.place(field).1);
            let bits = [partial << WHOLE_SHIFT, partial].map(number);
            self.step(step, &register, "add_either", &bits.each_ref());
            if step.condition.is_none() {
                unanimous |= partial << WHOLE_SHIFT;
            }
        }
        let count = word.tallies.len();
        let arguments = [
            number(unanimous),
            truth(unanimous.count_ones() == count as u32),
            number(word.tallies[0].cell),
            number(count as u32),
        ];
        let name = format!("flush_votes.{}", count.div_ceil(32 / fields.width));
        for builder in word.flushes.iter().map(|&at| self.before(at)) {
            let word = register.take(&builder);
            self.call(
                &builder,
                &name,
                &[&[&word], &arguments.each_ref()[..]].concat(),
            );
        }
    }

    fn add_fields(&self, builder: &Builder, word: &Word, registers: &[Value]) {
        let (fields, count) = (Fields::of(word.packing), word.tallies.len());
        let per_group = 32 / fields.width;
        let mask = (0..per_group).map(|at| ((1 << fields.depth) - 1) << (at * fields.width));
        let mask = number(mask.sum());
        let fixed = [word.tallies[0].cell, 1, fields.width as u32, count as u32].map(number);
        let groups = Vec::from_iter((0..count).step_by(per_group).map(|first| {
            let (register, bit) = fields.place(first);
            self.call(
                builder,
                "group",
                &[&registers[register], &number(bit as u32), &mask],
            )
        }));
        self.call_batch(builder, "add_sums", &fixed.each_ref(), &groups);
    }
}
