//! The counting code, written as IR in `code/` and linked into each unit.

use super::batches;
use super::divergence::{self, REGISTER_TYPES};
use super::layout::Placement;
use super::plan::BATCH_REGISTERS;
use crate::ir::{Builder, Edits, Module, Type, Value};
use crate::{Error, Settings};
use gpu_pgo_contract::spread::COPIES_VARIABLE;
use gpu_pgo_contract::target;
use gpu_pgo_contract::vendor::Vendor;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

const PREFIX: &str = "gpu_pgo.";
const FIRST_WITH_REDUX: u32 = 80;
const WITH_FAST_DOUBLES: [u32; 5] = [60, 70, 80, 90, 100];

pub(super) struct Library {
    code: Module,
    /// The functions that the unit calls.
    used: RefCell<BTreeSet<Rc<str>>>,
    /// The address space of the stack.
    stack: u32,
    /// One instruction combines a value over the wave.
    pub(super) has_redux: bool,
    /// Adding doubles is as fast as adding integers.
    pub(super) has_fast_doubles: bool,
}

impl Library {
    /// `guards` are the numbers of registers that a `guard.N` is needed for.
    pub(super) fn for_unit(
        module: &Module,
        settings: &Settings,
        placement: Option<Placement>,
        guards: &BTreeSet<usize>,
    ) -> Result<Self, Error> {
        let (primitives, stack) = match settings.vendor {
            Vendor::Amd => (include_str!("code/amdgcn.ll"), 5),
            Vendor::Nvidia => (include_str!("code/nvptx.ll"), 0),
        };
        let mut text = [include_str!("code/common.ll"), primitives].concat();
        if settings.vendor == Vendor::Amd {
            text.extend(REGISTER_TYPES.map(divergence::per_lane_code));
        }
        if let Some(placement) = &placement {
            text += &include_str!("code/cells.ll")
                .replace("$CELLS", COPIES_VARIABLE)
                .replace("$COPY_MASK", &(placement.copies - 1).to_string())
                .replace("$COPY", if placement.copies > 1 { "home" } else { "zero" })
                .replace("$STRIDE", &placement.stride.to_string());
            text.extend(guards.iter().copied().map(batches::guard));
            for batch in [batches::add_sums, batches::flush, batches::add_totals] {
                text.extend((1..=BATCH_REGISTERS).map(batch));
            }
            text.extend((1..=4).map(batches::flush_votes));
        }
        let capability = target::cuda_capability(&settings.processor);
        let has_redux = capability.is_some_and(|number: u32| number >= FIRST_WITH_REDUX);
        let sample = settings.counting.sample;
        let text = text
            .replace("$SLOT", &Type::Pointer(stack).to_string())
            .replace("$RARELY", "!prof !3")
            .replace("$ROLLED", "!llvm.loop !4")
            .replace(
                "$REDUCTION",
                if has_redux { "instruction" } else { "votes" },
            )
            .replace(
                "$SAMPLED_BLOCK",
                if sample.skips_blocks() {
                    "block"
                } else {
                    "zero"
                },
            )
            .replace("$SAMPLE_MASK", &(sample.period() - 1).to_string())
            .replace("@.", &format!("@{PREFIX}"))
            .replace("$TARGET", &target_attributes(settings));
        Ok(Self {
            code: module.read_addition(&text)?,
            used: RefCell::default(),
            stack,
            has_redux,
            has_fast_doubles: capability.is_some_and(|number| WITH_FAST_DOUBLES.contains(&number)),
        })
    }

    /// For unoptimised units, where inlined code would be several times the size of the program.
    pub(super) fn keep_out_of_line(&mut self) {
        for name in ["count_lanes", "count_each", "direct", "publish"] {
            if let Some(function) = self.code.symbol(&format!("{PREFIX}{name}")) {
                self.code.change_attributes(function, |attributes| {
                    attributes.remove("alwaysinline");
                    attributes.add("noinline");
                });
            }
        }
    }

    /// The full name of one of its functions, which the unit then gets, and what that returns.
    pub(super) fn function(&self, name: &str) -> (Rc<str>, Type) {
        let found = self.code.function_named(&format!("{PREFIX}{name}"));
        let found = found.and_then(|(_, each)| Some((each.name.clone(), each.return_type()?)));
        let (name, returns) = found.unwrap_or_else(|| panic!("the counting code has no `{name}`"));
        self.used.borrow_mut().insert(name.clone());
        (name, returns)
    }

    pub(super) fn call(&self, builder: &Builder, name: &str, arguments: &[&Value]) -> Value {
        let (name, returns) = self.function(name);
        builder.call(returns, &name, arguments)
    }

    /// A register that holds zero when the function starts.
    pub(super) fn register(&self, edits: &Edits, ty: Type) -> Register {
        let start = edits.prologue();
        let register = Register {
            slot: start.allocate(&ty, self.stack),
            ty,
        };
        register.clear(&start);
        register
    }

    pub(super) fn link_into(self, module: &mut Module) {
        module.link(self.code, self.used.into_inner());
    }
}

fn target_attributes(settings: &Settings) -> String {
    let named = [
        ("target-cpu", &settings.processor),
        ("target-features", &settings.features),
    ];
    let given = named.into_iter().filter(|(_, value)| !value.is_empty());
    given
        .map(|(name, value)| format!("\"{name}\"=\"{value}\" "))
        .collect()
}

pub(super) fn number(value: u32) -> Value {
    Value::int(32, value.into())
}

pub(super) fn truth(value: bool) -> Value {
    Value::int(1, value.into())
}

/// A stack slot, until the optimiser makes it a register.
pub(super) struct Register {
    pub(super) slot: Value,
    ty: Type,
}

impl Register {
    pub(super) fn get(&self, builder: &Builder) -> Value {
        builder.load(&self.ty, &self.slot)
    }

    pub(super) fn clear(&self, builder: &Builder) {
        builder.store(&Value::zero(self.ty.clone()), &self.slot);
    }

    pub(super) fn take(&self, builder: &Builder) -> Value {
        let value = self.get(builder);
        self.clear(builder);
        value
    }

    pub(super) fn update(&self, builder: &Builder, change: impl FnOnce(&Value) -> Value) {
        builder.store(&change(&self.get(builder)), &self.slot);
    }

    pub(super) fn add(&self, builder: &Builder, step: &Value) {
        let step = builder.convert(step, self.ty.clone());
        self.update(builder, |old| builder.add(old, &step));
    }
}
