//! Turns LLVM's counter updates into the code of the chosen mode.

mod batches;
mod bitmaps;
mod cycles;
mod divergence;
mod emit;
mod endings;
mod flow;
mod hit;
mod layout;
mod library;
mod plan;
mod room;
mod shape;
mod sites;
mod tally;

pub(crate) use cycles::join_entries;

use crate::ir::{Callee, Edits, GLOBAL_MEMORY, Module, Place, Symbol, Value, Variable};
use crate::names::{INTRINSIC_PREFIX, NAMES_VARIABLE};
use crate::{Error, Settings};
use emit::Emitter;
use endings::Endings;
use gpu_pgo_contract::counting::Mode;
use gpu_pgo_contract::llvm::symbol::SAMPLING_FUNCTION;
use gpu_pgo_contract::spread::Contents;
use gpu_pgo_contract::vendor::Vendor;
use hit::HitPlan;
use layout::Layout;
use library::Library;
use plan::Plan;
use shape::Shape;
use sites::{Body, Site};
use std::collections::BTreeMap;

/// With the copies, this keeps a unit under 64 MiB.
const MOST_DESCRIBED_BYTES: u64 = 44 << 20;
const MOST_COPIED_BYTES: u64 = 16 << 20;
const MOST_RELOCATABLE_COPIED_BYTES: u64 = 256 << 10;

struct FunctionPlan {
    function: Symbol,
    counts: Plan,
    hits: Option<HitPlan>,
    replaced: Vec<Place>,
}

pub(crate) fn lower(module: &mut Module, settings: &Settings) -> Result<(), Error> {
    if settings.vendor == Vendor::Amd && settings.relocatable {
        hide_names(module)?;
    }
    if settings.vendor == Vendor::Amd {
        give_symbols(module)?;
    }
    if !module.variables().any(|(_, each)| sites::is_counters(each)) {
        return Ok(());
    }
    match settings.vendor {
        Vendor::Amd => relax_tail_calls(module)?,
        Vendor::Nvidia => join_entries(module)?,
    }
    if settings.vendor == Vendor::Amd {
        keep_profile_variables(module)?;
    }
    drop_bookkeeping(module)?;
    bitmaps::make_atomic(module)?;
    withdraw_promises(module, settings);
    replace_updates(module, settings)?;
    let label = module.set_variable(Variable::define(
        "__gpu_pgo_counting",
        ["internal", "constant"],
        GLOBAL_MEMORY,
        &Value::bytes(settings.counting.label().as_bytes()),
        "",
    )?);
    module.retain(&[label])
}

/// Takes out everything that is there for the profile.
pub(crate) fn remove(module: &mut Module) -> Result<(), Error> {
    for symbol in module.definitions() {
        let body = Body::of(module, symbol)?;
        let mut edits = Edits::new(body.function);
        body.sites.into_keys().for_each(|at| edits.remove(at));
        edits.apply(module.function_mut(symbol))?;
    }
    Ok(())
}

/// LLVM 20 to 22 export the names of every unit under one symbol, so two units cannot be linked.
fn hide_names(module: &mut Module) -> Result<(), Error> {
    let Some((_, names)) = module.variable_named(NAMES_VARIABLE) else {
        return Ok(());
    };
    let names = module.set_variable(names.with_linkage("internal")?);
    module.retain(&[names])
}

/// LLVM 22 cannot assemble its own listing, as under `-save-temps`, if that retains a variable
/// which has no symbol.
fn give_symbols(module: &mut Module) -> Result<(), Error> {
    let variables = module.variables().map(|(_, variable)| variable);
    let private = variables.filter(|each| each.name().starts_with("__llvm_") && each.is_private());
    let internal: Result<Vec<_>, _> = private.map(|each| each.with_linkage("internal")).collect();
    for variable in internal? {
        module.set_variable(variable);
    }
    Ok(())
}

/// AMD's optimiser starts by dropping every variable that no code uses.
fn keep_profile_variables(module: &mut Module) -> Result<(), Error> {
    let variables = module.variables().map(|(_, variable)| variable);
    let ours = variables.filter(|each| each.name().starts_with("__llvm_pr") && each.is_exported());
    module.retain(&Vec::from_iter(ours.map(|each| each.address.clone())))
}

/// Once a function has a divergent branch, as counting code does, AMD's back end must join its exits.
/// With a `musttail` call at one of them it stops or makes wrong code.
fn relax_tail_calls(module: &mut Module) -> Result<(), Error> {
    for symbol in module.definitions() {
        let function = module.function_mut(symbol);
        let exits = function.successors().into_iter().filter(Vec::is_empty);
        if exits.count() > 1 {
            function.relax_tail_calls()?;
        }
    }
    Ok(())
}

/// LLVM stores the wave's size on every entry to a function, though it is known by now. And nothing
/// on a GPU records when a function first ran.
fn drop_bookkeeping(module: &mut Module) -> Result<(), Error> {
    let mut sizes = BTreeMap::new();
    for symbol in module.definitions() {
        let body = Body::of(module, symbol)?;
        let mut edits = Edits::new(body.function);
        for (at, site) in body.sites {
            match site {
                Site::WaveSize { record, size } => _ = sizes.insert(record, size),
                Site::Timestamp => {}
                Site::Increment(_) | Site::Mark(_) => continue,
            }
            edits.remove(at);
        }
        edits.apply(module.function_mut(symbol))?;
    }
    for (record, size) in sizes {
        let record = module.variable(record);
        let mut fields = record.elements()?;
        let field = fields.iter_mut().find(|field| field.ty == size.ty);
        *field.ok_or_else(|| record.error("a field for the wave's size"))? = size;
        module.set_variable(record.with_initializer(&Value::structure(&fields))?);
    }
    Ok(())
}

fn replace_updates(module: &mut Module, settings: &Settings) -> Result<(), Error> {
    let mode = settings.counting.mode;
    if mode != Mode::Wave && settings.is_optimised {
        for symbol in module.definitions() {
            room::make(module.function_mut(symbol))?;
        }
    }
    let has_byte_counters = module
        .variables()
        .any(|(_, each)| sites::is_byte_counters(each));
    let contents = match mode {
        Mode::Hit if has_byte_counters => Contents::Bits,
        Mode::Hit => Contents::Totals,
        Mode::Fast | Mode::Wave => Contents::Counts,
    };
    let most_copies = match settings.vendor {
        _ if contents == Contents::Bits => 1,
        Vendor::Amd => 32,
        Vendor::Nvidia => 256,
    };
    let mut layout = Layout::new(contents);
    let endings = Endings::find(module, settings.relocatable);
    let mut plans = Vec::new();
    for symbol in module.definitions() {
        plans.extend(plan_function(
            module,
            symbol,
            settings,
            &endings,
            &mut layout,
        )?);
    }

    let copied_bytes = match settings.relocatable {
        true => MOST_RELOCATABLE_COPIED_BYTES,
        false => MOST_COPIED_BYTES,
    };
    let placement = layout.place(module, most_copies, copied_bytes)?;
    let held = plans.iter().flat_map(|plan| &plan.counts.held);
    let guards = held
        .flat_map(|held| &held.parts)
        .map(|part| part.tallies.len())
        .collect();
    let mut library = Library::for_unit(module, settings, placement, &guards)?;
    for plan in plans {
        let function = module.function_mut(plan.function);
        let mut edits = Edits::new(function);
        Emitter::emit(&library, &edits, &plan.counts);
        if let Some(hits) = plan.hits {
            hits.emit(&library, &edits);
        }
        plan.replaced.into_iter().for_each(|at| edits.remove(at));
        edits.apply(function)?;
    }
    if settings.vendor == Vendor::Amd && settings.is_optimised {
        for symbol in module.definitions() {
            divergence::shield(module.function_mut(symbol), &library)?;
        }
    }
    if (module.function_named(SAMPLING_FUNCTION)).is_some_and(|(_, each)| each.is_declaration()) {
        let (ours, _) = library.function("clang_samples");
        module.substitute(SAMPLING_FUNCTION, format!("@{ours}").into());
    }
    if !settings.is_optimised {
        library.keep_out_of_line();
    }
    library.link_into(module);
    Ok(())
}

fn plan_function(
    module: &Module,
    function: Symbol,
    settings: &Settings,
    endings: &Endings,
    layout: &mut Layout,
) -> Result<Option<FunctionPlan>, Error> {
    let body = Body::of(module, function)?;
    let holds_bits = layout.contents == Contents::Bits;
    let places = || body.sites.keys().copied();
    let increments = Vec::from_iter(places().filter_map(|at| body.increment(at).cloned()));
    let mut marks = Vec::from_iter(places().filter(|&at| holds_bits && body.mark(at).is_some()));
    let sites = increments.len() + marks.len();
    if sites == 0 {
        return Ok(None);
    }
    let fits = layout.bytes() + Layout::worst_bytes(sites) <= MOST_DESCRIBED_BYTES;
    let shape = || (settings.is_optimised).then(|| Shape::of(&body, endings))?;
    let mut replaced = Vec::from_iter(increments.iter().map(|increment| increment.at));
    let counts = match settings.counting.mode {
        Mode::Fast | Mode::Hit if fits && !holds_bits => Plan::new(&body, shape().as_ref(), layout),
        _ => Plan {
            plain: increments,
            ..Plan::default()
        },
    };
    let hits = (holds_bits && fits).then(|| {
        replaced.append(&mut marks);
        HitPlan::new(&body, shape().as_ref(), layout)
    });
    Ok(Some(FunctionPlan {
        function,
        counts,
        hits,
        replaced,
    }))
}

/// The optimiser has noted what each function does not do, and the counting code does some of it.
/// So has the author of a `const` or `pure` function, whose calls repeat it.
fn withdraw_promises(module: &mut Module, settings: &Settings) {
    let mut inputs = vec!["workgroup-id-x", "cluster-id-x"];
    if settings.counting.sample.skips_blocks() || module.symbol(SAMPLING_FUNCTION).is_some() {
        inputs.extend(["workgroup-id-y", "workgroup-id-z", "dispatch-ptr"]);
        inputs.extend(["cluster-id-y", "cluster-id-z"]);
    }
    let may_count = |callee: &Callee| match callee {
        Callee::Global(name) => !name.starts_with(INTRINSIC_PREFIX),
        Callee::Pointer => true,
        Callee::Assembly { .. } => false,
    };
    for function in module.definitions() {
        module.change_attributes(function, |attributes| {
            attributes.add("convergent");
            attributes.remove("memory");
            attributes.remove("speculatable");
            for input in &inputs {
                attributes.remove(&format!("amdgpu-no-{input}"));
            }
        });
        module.remove_from_calls(function, "memory", may_count);
    }
}
