//! The code for [`PackedRegisters`].
//!
//! Each tally has a *field* of a register. A field is too narrow for its sum over the wave, so a
//! register is summed a *group* at a time: fields that lie so far apart that their sums do not touch.
//! With fields of one bit, group 0 is bits 0, 8, 16 and 24, which are those of tallies 0 to 3.

use super::emitter::{Emitter, number, truth};
use crate::counting::plan::storage::{PackedRegisters, Packing};
use crate::ir::{Builder, Type, Value};

/// With [`Packing::BitPairs`], how far a tally's bit for a whole wave lies above that for a partial one.
const WHOLE_SHIFT: usize = 4;

/// The size of a field.
struct Fields {
    bits_in_lane: usize,
    bits_in_sum: usize,
}

impl Fields {
    fn of(packing: Packing) -> Self {
        let (bits_in_lane, bits_in_sum) = match packing {
            Packing::BitPairs | Packing::Bits => (1, 8),
            Packing::Bytes => (8, 16),
        };
        Self {
            bits_in_lane,
            bits_in_sum,
        }
    }

    fn per_group(&self) -> usize {
        32 / self.bits_in_sum
    }

    /// A field's register, and its lowest bit there.
    fn place(&self, field: usize) -> (usize, usize) {
        let groups_per_register = self.bits_in_sum / self.bits_in_lane;
        let (group, in_group) = (field / self.per_group(), field % self.per_group());
        let bit = in_group * self.bits_in_sum + group % groups_per_register * self.bits_in_lane;
        (group / groups_per_register, bit)
    }

    /// The bits of group 0.
    fn group_mask(&self) -> u32 {
        let lowest_bits = (0..32).step_by(self.bits_in_sum);
        (lowest_bits.map(|bit| ((1 << self.bits_in_lane) - 1) << bit)).sum()
    }
}

impl Emitter<'_> {
    pub(super) fn packed_registers(&mut self, planned: &PackedRegisters) {
        match planned.packing {
            Packing::BitPairs => self.packed_bit_pairs(planned),
            Packing::Bits | Packing::Bytes => self.packed_totals(planned),
        }
    }

    fn packed_bit_pairs(&mut self, planned: &PackedRegisters) {
        let (fields, register) = (Fields::of(planned.packing), self.register(Type::Int(32)));
        // The bits that are set in every lane or in none, and so need no sum.
        let mut unanimous = 0;
        for (field, tally) in planned.tallies.iter().enumerate() {
            let (tick, partial) = (&tally.ticks[0], 1 << fields.place(field).1);
            let bits = [partial << WHOLE_SHIFT, partial].map(number);
            self.tick(tick, &register, "tick_by", &bits.each_ref());
            if tick.condition.is_none() {
                unanimous |= partial << WHOLE_SHIFT;
            }
        }
        let count = planned.tallies.len();
        let constants = [
            number(unanimous),
            truth(unanimous.count_ones() == count as u32),
            number(planned.tallies[0].cell),
            number(count as u32),
        ];
        let name = format!("flush_bit_pairs.{}", count.div_ceil(fields.per_group()));
        for builder in planned.flushes.iter().map(|&at| self.before(at)) {
            let bits = register.take(&builder);
            self.call(
                &builder,
                &name,
                &Vec::from_iter([&bits].into_iter().chain(&constants)),
            );
        }
    }

    fn packed_totals(&self, planned: &PackedRegisters) {
        let fields = Fields::of(planned.packing);
        let (last, _) = fields.place(planned.tallies.len() - 1);
        let registers = Vec::from_iter((0..=last).map(|_| self.register(Type::Int(32))));
        for (field, tally) in planned.tallies.iter().enumerate() {
            let (register, bit) = fields.place(field);
            let (register, unit) = (&registers[register], &number(1 << bit));
            for tick in &tally.ticks {
                let builder = &self.before(tick.at);
                register.update(builder, |old| match tick.is_unconditional() {
                    true => builder.add(old, unit),
                    false => {
                        self.call(builder, "add_now", &[old, unit, &self.ticks(builder, tick)])
                    }
                });
            }
        }
        for builder in planned.flushes.iter().map(|&at| self.before(at)) {
            let values = Vec::from_iter(registers.iter().map(|register| register.take(&builder)));
            self.flush_groups(&builder, planned, &values);
        }
    }

    /// `values` are what the registers held.
    fn flush_groups(&self, builder: &Builder, planned: &PackedRegisters, values: &[Value]) {
        let (fields, count) = (Fields::of(planned.packing), planned.tallies.len());
        let mask = number(fields.group_mask());
        let groups = Vec::from_iter((0..count).step_by(fields.per_group()).map(|first| {
            let (register, bit) = fields.place(first);
            self.call(
                builder,
                "group",
                &[&values[register], &number(bit as u32), &mask],
            )
        }));
        let (cell, spacing) = (planned.tallies[0].cell, 1);
        let fixed = [cell, spacing, fields.bits_in_sum as u32, count as u32].map(number);
        self.call_batch(builder, "add_sums", &fixed.each_ref(), &groups);
    }
}
