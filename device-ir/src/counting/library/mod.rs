//! The counting code: small functions, written as IR, that are linked into each unit and inlined.
//!
//! | File | Holds |
//! | --- | --- |
//! | `amdgcn.ll`, `nvptx.ll` | the primitives that each vendor has its own way |
//! | `wave.ll` | masks |
//! | `redux.ll`, `exchanges.ll` | sums over a wave, on GPUs with an instruction for that and without |
//! | `sampling.ll` | which blocks are counted |
//! | `counters.ll` | adding to LLVM's counters |
//! | `cells.ll`, [`batches`] | ticks, flushes and adding to cells |
//! | `declarations.ll` | what all the others refer to |
//!
//! In them `@.name` stands for `@gpu_pgo.name`, and `$NAME` is filled in by [`source`] and [`filled_in`].

mod batches;
mod features;
mod register;

pub(super) use batches::{Batch, MOST_SUMMED_HALVES};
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
    /// All but the batches, as text and as read.
    text: String,
    code: Module,
    /// The batches that the unit calls, each with its size.
    batches: RefCell<BTreeSet<(Batch, usize)>>,
    /// The functions that the unit calls.
    used: RefCell<BTreeSet<Rc<str>>>,
    settings: Settings,
    pub(super) features: Features,
}

impl Library {
    /// Without `copies` it has nothing that counts in cells. With `checks_block`, each addition asks
    /// whether its block is sampled.
    pub(super) fn for_unit(
        module: &Module,
        settings: &Settings,
        copies: Option<Copies>,
        checks_block: bool,
    ) -> Result<Self, Error> {
        let text = source(settings, copies).replace("$CHECKS_BLOCK", &checks_block.to_string());
        Ok(Self {
            code: module.read_addition(&filled_in(&text, settings))?,
            text,
            batches: RefCell::default(),
            used: RefCell::default(),
            settings: settings.clone(),
            features: Features::of(&settings.processor),
        })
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

    pub(super) fn call_batch(
        &self,
        builder: &Builder,
        batch: Batch,
        fixed: &[&Value],
        values: &[Value],
    ) {
        let size = batch.size(values.len());
        let name = format!("{PREFIX}{}", batch.name(size));
        builder.call(
            Type::Void,
            &name,
            &Vec::from_iter(fixed.iter().copied().chain(values)),
        );
        let called = (batch == Batch::NextBit).then_some(Batch::Halves);
        let all = called.into_iter().chain([batch]);
        self.batches.borrow_mut().extend(all.map(|it| (it, size)));
        self.used.borrow_mut().insert(name.into());
    }

    /// A new register, which holds zero when the function starts.
    pub(super) fn register(&self, edits: &Edits, ty: Type) -> Register {
        let prologue = &edits.prologue();
        let hides_zero = self.settings.vendor == Vendor::Amd && self.settings.has_old_back_end;
        let zero = match ty {
            // LLVM 19 loses a constant that leaves a loop past other branches.
            Type::Int(32 | 64) if hides_zero => prologue.convert(
                &self.call(prologue, "shield.i32", &[&Value::int(32, 0)]),
                ty,
            ),
            _ => Value::zero(ty),
        };
        Register::new(prologue, zero, stack_space(self.settings.vendor))
    }

    /// Adds the functions that were asked for, and those that they call.
    pub(super) fn link_into(self, module: &mut Module) -> Result<(), Error> {
        let batches = self.batches.into_inner().into_iter();
        let text = self.text + &String::from_iter(batches.map(|(batch, size)| batch.source(size)));
        let mut code = module.read_addition(&filled_in(&text, &self.settings))?;
        if !self.settings.is_optimised {
            keep_out_of_line(&mut code);
        }
        module.link(code, self.used.into_inner());
        Ok(())
    }
}

/// Keeps the functions that unoptimised code calls from being inlined. They would make it several
/// times its size.
fn keep_out_of_line(code: &mut Module) {
    for name in ["count_lanes", "count_each", "tick_in_cells", "set_new_bits"] {
        if let Some(function) = code.symbol(&format!("{PREFIX}{name}")) {
            code.change_attributes(function, |attributes| {
                attributes.remove("alwaysinline");
                attributes.add("noinline");
            });
        }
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
fn source(settings: &Settings, copies: Option<Copies>) -> String {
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
    if let Some(Copies {
        count,
        stride,
        has_pairs,
    }) = copies
    {
        text += match Features::of(&settings.processor).has_redux {
            true => include_str!("redux.ll"),
            false => include_str!("exchanges.ll"),
        };
        text += &include_str!("cells.ll")
            .replace("$CELLS", COPIES_VARIABLE)
            .replace("$COPY_MASK", &(count - 1).to_string())
            .replace("$COPY", if count > 1 { "own_copy" } else { "zero" })
            .replace("$STRIDE", &stride.to_string())
            .replace("$HAS_PAIRS", &has_pairs.to_string());
    }
    text
}

fn filled_in(text: &str, settings: &Settings) -> String {
    let sample = settings.counting.sample;
    let sampled_block = if sample.skips_blocks() {
        "block"
    } else {
        "zero"
    };
    text.replace(
        "$SLOT",
        &Type::Pointer(stack_space(settings.vendor)).to_string(),
    )
    .replace("$RARELY", "!prof !3")
    .replace("$MOSTLY", "!prof !6")
    .replace("$ROLLED", "!llvm.loop !4")
    .replace("$SAMPLED_BLOCK", sampled_block)
    .replace("$SAMPLE_MASK", &(sample.period() - 1).to_string())
    .replace("@.", &format!("@{PREFIX}"))
    .replace("$TARGET", &settings.target_attributes())
}
