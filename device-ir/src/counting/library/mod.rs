//! The counting code: small functions, written as IR, that are linked into each unit and inlined.
//!
//! | File | Holds |
//! | --- | --- |
//! | `amdgcn.ll`, `nvptx.ll` | the primitives that each vendor has its own way |
//! | `wave.ll` | masks, and sums over a wave |
//! | `sampling.ll` | which blocks are counted |
//! | `counters.ll` | adding to LLVM's counters |
//! | `cells.ll`, [`batches`] | ticks, flushes and adding to cells |
//! | `declarations.ll` | what all the others refer to |
//!
//! In them `@.name` stands for `@gpu_pgo.name`, and `$NAME` is filled in by [`source`].

mod batches;
mod features;
mod register;

pub(super) use batches::BATCH_REGISTERS;
pub(super) use register::Register;

use super::description::Copies;
use crate::error::Error;
use crate::ir::{Builder, Edits, Module, Type, Value};
use crate::settings::Settings;
use features::Features;
use gpu_pgo_contract::spread::COPIES_VARIABLE;
use gpu_pgo_contract::vendor::Vendor;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

const PREFIX: &str = "gpu_pgo.";

pub(super) struct Library {
    code: Module,
    /// The functions that the unit calls.
    used: RefCell<BTreeSet<Rc<str>>>,
    vendor: Vendor,
    pub(super) features: Features,
}

impl Library {
    /// Without `copies` it has nothing that counts in cells. `scope_sizes` are the numbers of
    /// registers that a `flush_if_full.N` may be needed for.
    pub(super) fn for_unit(
        module: &Module,
        settings: &Settings,
        copies: Option<Copies>,
        scope_sizes: &BTreeSet<usize>,
    ) -> Result<Self, Error> {
        Ok(Self {
            code: module.read_addition(&source(settings, copies, scope_sizes))?,
            used: RefCell::default(),
            vendor: settings.vendor,
            features: Features::of(&settings.processor),
        })
    }

    /// Keeps the functions that unoptimised code calls from being inlined. They would make it several
    /// times its size.
    pub(super) fn keep_out_of_line(&mut self) {
        for name in ["count_lanes", "count_each", "tick_in_cells", "set_new_bits"] {
            if let Some(function) = self.code.symbol(&format!("{PREFIX}{name}")) {
                self.code.change_attributes(function, |attributes| {
                    attributes.remove("alwaysinline");
                    attributes.add("noinline");
                });
            }
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.code.symbol(&format!("{PREFIX}{name}")).is_some()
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

    /// A new register, which holds zero when the function starts.
    pub(super) fn register(&self, edits: &Edits, ty: Type) -> Register {
        Register::new(&edits.prologue(), ty, stack_space(self.vendor))
    }

    /// Adds the functions that were asked for, and those that they call.
    pub(super) fn link_into(self, module: &mut Module) {
        module.link(self.code, self.used.into_inner());
    }
}

/// The address space of the stack.
fn stack_space(vendor: Vendor) -> u32 {
    match vendor {
        Vendor::Amd => 5,
        Vendor::Nvidia => 0,
    }
}

/// The text of the library for one unit.
fn source(settings: &Settings, copies: Option<Copies>, scope_sizes: &BTreeSet<usize>) -> String {
    let mut text = [
        include_str!("wave.ll"),
        include_str!("sampling.ll"),
        include_str!("counters.ll"),
        include_str!("declarations.ll"),
        match settings.vendor {
            Vendor::Amd => include_str!("amdgcn.ll"),
            Vendor::Nvidia => include_str!("nvptx.ll"),
        },
    ]
    .concat();
    if let Some(Copies { count, stride }) = copies {
        text += &include_str!("cells.ll")
            .replace("$CELLS", COPIES_VARIABLE)
            .replace("$COPY_MASK", &(count - 1).to_string())
            .replace("$COPY", if count > 1 { "own_copy" } else { "zero" })
            .replace("$STRIDE", &stride.to_string());
        text += &batches::source(scope_sizes);
    }
    let sample = settings.counting.sample;
    let sampled_block = if sample.skips_blocks() {
        "block"
    } else {
        "zero"
    };
    let has_redux = Features::of(&settings.processor).has_redux;
    text.replace(
        "$SLOT",
        &Type::Pointer(stack_space(settings.vendor)).to_string(),
    )
    .replace("$RARELY", "!prof !3")
    .replace("$ROLLED", "!llvm.loop !4")
    .replace("$REDUCTION", if has_redux { "redux" } else { "ballots" })
    .replace("$SAMPLED_BLOCK", sampled_block)
    .replace("$SAMPLE_MASK", &(sample.period() - 1).to_string())
    .replace("@.", &format!("@{PREFIX}"))
    .replace("$TARGET", &settings.target_attributes())
}
