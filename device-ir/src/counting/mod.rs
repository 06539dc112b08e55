#![doc = include_str!("README.md")]

mod analysis;
mod attributes;
mod bookkeeping;
mod description;
mod emit;
mod library;
mod loop_form;
mod plan;
mod replace;
mod sampling;
mod sites;
mod workarounds;

pub(crate) use analysis::cfg::Cfg;

use crate::error::Error;
use crate::ir::{Edits, GLOBAL_MEMORY, Module, Symbol, Value, Variable};
use crate::settings::Settings;
use gpu_pgo_contract::vendor::Vendor;
use sites::Body;
use workarounds::{bitmaps, irreducible, nested_loops, recursion, tail_calls, variables};

/// Turns LLVM's counter updates into the code of the chosen mode.
pub(crate) fn lower(module: &mut Module, settings: &Settings) -> Result<(), Error> {
    if settings.vendor == Vendor::Amd {
        if settings.relocatable {
            variables::hide_names(module)?;
        }
        variables::give_symbols(module)?;
    }
    if !module.variables().any(|(_, each)| sites::is_counters(each)) {
        return Ok(());
    }
    match settings.vendor {
        Vendor::Amd => {
            tail_calls::relax(module)?;
            variables::retain_exported(module)?;
        }
        Vendor::Nvidia => irreducible::make_reducible(module, &module.definitions())?,
    }
    bookkeeping::remove(module)?;
    bitmaps::make_atomic(module)?;
    attributes::allow_counting(module, settings);
    replace::updates(module, settings)?;
    add_label(module, settings)
}

/// Reshapes all that `ptxas` gets wrong in a counted unit.
pub(crate) fn mend_for_ptxas(module: &mut Module, settings: &Settings) -> Result<(), Error> {
    mend_loops_for_ptxas(module, &module.definitions())?;
    match settings.relocatable {
        true => recursion::relay(module, settings),
        false => Ok(()),
    }
}

/// Reshapes the loops that `ptxas` gets wrong. Optimising code that we have changed may leave some.
pub(crate) fn mend_loops_for_ptxas(module: &mut Module, functions: &[Symbol]) -> Result<(), Error> {
    irreducible::make_reducible(module, functions)?;
    nested_loops::keep_apart(module, functions)
}

/// Takes out every instruction that is there for the profile.
pub(crate) fn remove(module: &mut Module) -> Result<(), Error> {
    for symbol in module.definitions() {
        let body = Body::of(module, symbol)?;
        let mut edits = Edits::new(body.function);
        body.sites.into_keys().for_each(|at| edits.remove(at));
        edits.apply(module.function_mut(symbol))?;
    }
    Ok(())
}

/// The text by which a report learns how an image counts.
fn add_label(module: &mut Module, settings: &Settings) -> Result<(), Error> {
    let label = module.set_variable(Variable::define(
        "__gpu_pgo_counting",
        ["internal", "constant"],
        GLOBAL_MEMORY,
        &Value::bytes(settings.counting.label().as_bytes()),
        "",
    )?);
    module.retain(&[label])
}

#[cfg(test)]
mod example;
