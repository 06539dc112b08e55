//! Replaces a unit's increments and covers. Every function is planned before any is changed, since
//! the counting code must know how many cells there are.

use super::analysis::noreturn::NoReturnCalls;
use super::description::Description;
use super::library::Library;
use super::plan::Plan;
use super::sampling::Uncounted;
use super::sites::{self, Body};
use super::workarounds::uniformity;
use super::{emit, loop_form};
use crate::error::Error;
use crate::ir::Module;
use crate::settings::Settings;
use gpu_pgo_contract::counting::Mode;
use gpu_pgo_contract::llvm::symbol::SAMPLING_FUNCTION;
use gpu_pgo_contract::spread::Contents;
use gpu_pgo_contract::vendor::Vendor;

pub(super) fn updates(module: &mut Module, settings: &Settings) -> Result<(), Error> {
    let uncounted = match settings.counting.sample.skips_blocks() && settings.is_optimised {
        true => Uncounted::copy(module)?,
        false => Uncounted::none(),
    };
    if settings.counting.mode != Mode::Wave && settings.is_optimised {
        for symbol in module.definitions() {
            loop_form::establish(module.function_mut(symbol))?;
        }
    }
    let mut description = Description::new(contents(module, settings.counting.mode));
    let calls = NoReturnCalls::find(module, settings.relocatable);
    let mut plans = Vec::new();
    for symbol in module.definitions() {
        let body = Body::of(module, symbol)?;
        let plan = Plan::new(&body, settings, &calls, &mut description);
        plans.extend(plan.map(|plan| (symbol, plan)));
    }

    let copies = description.add_to(module, settings)?;
    let library = Library::for_unit(module, settings, copies, uncounted.is_incomplete)?;
    for (symbol, plan) in plans {
        emit::carry_out(&plan, module.function_mut(symbol), &library)?;
    }
    uncounted.add_to(module, &library)?;
    if settings.vendor == Vendor::Amd && settings.is_optimised {
        for symbol in module.definitions() {
            uniformity::shield_atomics(module.function_mut(symbol), &library)?;
        }
    }
    if (module.function_named(SAMPLING_FUNCTION)).is_some_and(|(_, each)| each.is_declaration()) {
        let (ours, _) = library.function("sampling_function");
        module.substitute(SAMPLING_FUNCTION, format!("@{ours}").into());
    }
    library.link_into(module)
}

/// What the unit's cells are to hold.
fn contents(module: &Module, mode: Mode) -> Contents {
    let has_byte_counters = (module.variables()).any(|(_, each)| sites::is_byte_counters(each));
    match mode {
        Mode::Fast | Mode::Wave => Contents::Counts,
        Mode::Hit if has_byte_counters => Contents::Bits,
        Mode::Hit => Contents::Totals,
    }
}
