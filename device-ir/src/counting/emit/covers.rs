//! The code for a [`CoverRegister`].

use super::emitter::{Emitter, number};
use crate::counting::plan::covers::CoverRegister;
use crate::ir::Type;

impl Emitter<'_> {
    pub(super) fn cover_register(&self, planned: &CoverRegister) {
        let cell = number(planned.cell);
        let bits = planned.places.iter().enumerate();
        let bits = bits.map(|(place, &at)| (self.before(at), number(1 << place)));
        let Some(flushes) = &planned.flushes else {
            for (builder, bit) in bits {
                self.call(&builder, "set_new_bits", &[&bit, &cell]);
            }
            return;
        };
        let register = self.register(Type::Int(32));
        for (builder, bit) in bits {
            register.update(&builder, |old| builder.or(old, &bit));
        }
        for builder in flushes.iter().map(|&at| self.before(at)) {
            self.call(&builder, "set_new_bits", &[&register.get(&builder), &cell]);
        }
    }
}
