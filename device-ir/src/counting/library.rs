//! The counting code, written as IR in `code/` and linked into each unit.

use super::batches;
use super::layout::Placement;
use super::plan::BATCH_REGISTERS;
use crate::Vendor;
use crate::llvm::{Builder, Linkage, Module, Type, Value};
use crate::plugin::Job;
use std::collections::BTreeSet;

const PREFIX: &str = "gpu_pgo.";
const FIRST_WITH_REDUX: u32 = 80;
const WITH_FAST_DOUBLES: [u32; 5] = [60, 70, 80, 90, 100];

pub(super) struct Library {
    pub(super) module: Module,
    /// One instruction combines a value over the wave.
    pub(super) has_redux: bool,
    /// Adding doubles is as fast as adding integers.
    pub(super) has_fast_doubles: bool,
    cells: Option<String>,
}

impl Library {
    /// `guards` are the numbers of registers that a `guard.N` is needed for.
    pub(super) fn link(
        module: Module,
        job: &Job,
        placement: Option<Placement>,
        guards: &BTreeSet<usize>,
    ) -> Result<Self, String> {
        let (primitives, slot) = match job.vendor {
            Vendor::Amd => (include_str!("code/amdgcn.ll"), "ptr addrspace(5)"),
            Vendor::Nvidia => (include_str!("code/nvptx.ll"), "ptr"),
        };
        let mut text = [include_str!("code/common.ll"), primitives].concat();
        if let Some(placement) = &placement {
            text += &include_str!("code/cells.ll")
                .replace("$CELLS", &placement.name)
                .replace("$COPY_MASK", &(placement.copies - 1).to_string())
                .replace("$COPY", if placement.copies > 1 { "home" } else { "zero" })
                .replace("$STRIDE", &placement.stride.to_string());
            text.extend(guards.iter().copied().map(batches::guard));
            for batch in [batches::add_sums, batches::flush, batches::add_totals] {
                text.extend((1..=BATCH_REGISTERS).map(batch));
            }
            text.extend((1..=4).map(batches::flush_votes));
        }
        let capability = job.processor.strip_prefix("sm_");
        let capability =
            capability.and_then(|rest| rest.trim_end_matches(char::is_alphabetic).parse().ok());
        let has_redux = capability.is_some_and(|number: u32| number >= FIRST_WITH_REDUX);
        let text = text
            .replace("$SLOT", slot)
            .replace("$RARELY", "!prof !3")
            .replace("$ROLLED", "!llvm.loop !4")
            .replace(
                "$REDUCTION",
                if has_redux { "instruction" } else { "votes" },
            )
            .replace(
                "$SAMPLED_BLOCK",
                if job.sample > 1 { "block" } else { "zero" },
            )
            .replace("$SAMPLE_MASK", &(job.sample - 1).to_string())
            .replace("@.", &format!("@{PREFIX}"));
        module.link_text(&text)?;
        Ok(Self {
            module,
            has_redux,
            has_fast_doubles: capability.is_some_and(|number| WITH_FAST_DOUBLES.contains(&number)),
            cells: placement.map(|placement| placement.name),
        })
    }

    /// For unoptimised units, where inlined code would be several times the size of the program.
    pub(super) fn keep_out_of_line(&self) {
        for name in ["count_lanes", "count_each", "direct", "publish"] {
            if let Some(function) = self.module.function(&format!("{PREFIX}{name}")) {
                function.remove_flag("alwaysinline");
                function.add_flag("noinline");
            }
        }
    }

    pub(super) fn function(&self, name: &str) -> Value {
        let function = self.module.function(&format!("{PREFIX}{name}"));
        function.unwrap_or_else(|| panic!("the counting code has no `{name}`"))
    }

    pub(super) fn call(&self, builder: &Builder, name: &str, arguments: &[Value]) -> Value {
        builder.call(self.function(name), arguments)
    }

    pub(super) fn number(&self, value: u32) -> Value {
        self.module.const_int(32, value.into())
    }

    /// A register that holds zero when the function starts.
    pub(super) fn register(&self, function: Value, bits: u32) -> Register {
        self.register_of(function, self.module.int(bits))
    }

    pub(super) fn register_of(&self, function: Value, ty: Type) -> Register {
        let start = self.module.before(function.blocks()[0].start());
        let zero = ty.const_zero();
        let slot = start.allocate(zero.ty());
        start.store(zero, slot);
        Register { slot, zero }
    }

    /// Leaves nothing of the library for other units to see.
    pub(super) fn hide(self) {
        let mut ours = self.module.functions();
        ours.retain(|function| function.name().starts_with(PREFIX));
        ours.extend(self.cells.and_then(|name| self.module.global(&name)));
        for global in ours {
            global.set_linkage(Linkage::INTERNAL);
        }
    }
}

/// A stack slot, until the optimiser makes it a register.
#[derive(Clone, Copy)]
pub(super) struct Register {
    pub(super) slot: Value,
    zero: Value,
}

impl Register {
    pub(super) fn get(self, builder: &Builder) -> Value {
        builder.load(self.zero.ty(), self.slot)
    }

    pub(super) fn clear(self, builder: &Builder) {
        builder.store(self.zero, self.slot);
    }

    pub(super) fn take(self, builder: &Builder) -> Value {
        let value = self.get(builder);
        self.clear(builder);
        value
    }

    pub(super) fn update(self, builder: &Builder, change: impl FnOnce(Value) -> Value) {
        builder.store(change(self.get(builder)), self.slot);
    }

    pub(super) fn add(self, builder: &Builder, step: Value) {
        let step = builder.resize(step, self.zero.ty());
        self.update(builder, |old| builder.add(old, step));
    }
}
