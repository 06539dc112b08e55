//! Turns LLVM's counter updates into the code of the chosen mode.

mod batches;
mod cycles;
mod emit;
mod endings;
mod flow;
mod hit;
mod launch;
mod layout;
mod library;
mod plan;
mod ptxas;
mod shape;
mod sites;
mod tally;

use crate::Vendor;
use crate::llvm::{Linkage, Machine, Module, Value};
use crate::plugin::{Job, Mode};
use emit::Emitter;
use endings::Endings;
use hit::HitPlan;
use launch::Baseline;
use layout::{Contents, Layout};
use library::Library;
use plan::Plan;
use shape::Shape;

const SAMPLING_FUNCTION: &str = "__llvm_profile_sampling_gpu";
/// With the copies, this keeps a unit under 64 MiB.
const MOST_DESCRIBED_BYTES: u64 = 44 << 20;
const MOST_COPIED_BYTES: u64 = 16 << 20;
const MOST_RELOCATABLE_COPIED_BYTES: u64 = 256 << 10;

struct FunctionPlan {
    function: Value,
    counts: Plan,
    hits: Option<HitPlan>,
    replaced: Vec<Value>,
}

pub(crate) fn lower(module: Module, machine: Option<Machine>, job: &Job) -> Result<(), String> {
    if !module.globals().into_iter().any(sites::is_counters) {
        return Ok(());
    }
    if job.vendor == Vendor::Amd {
        // LLVM 22 exports the names of every unit under one symbol, so two cannot be linked.
        if let Some(names) = module.global("__llvm_prf_nm").filter(|_| job.relocatable) {
            names.set_linkage(Linkage::INTERNAL);
            module.retain(&[names]);
        }
        // The device library counts this way.
        if job.mode == Mode::Wave && job.sample == 1 {
            return describe_device_library(module, machine);
        }
    }
    let baseline = machine
        .filter(|_| job.vendor == Vendor::Nvidia)
        .and_then(|_| Baseline::of(module));
    let join_entries = || match job.vendor {
        Vendor::Nvidia => cycles::join_entries(module, machine),
        Vendor::Amd => Ok(()),
    };
    join_entries()?;
    replace_updates(module, machine, job)?;
    label(module, job);
    module.verify()?;

    // LLVM's updates stood in the optimiser's way, so it runs again. Where the output is IR, the
    // link-time optimiser does that.
    module.run_passes(
        "always-inline,globaldce,function(sroa,instsimplify,simplifycfg)",
        machine,
    )?;
    let Some(machine) = machine else {
        return join_entries();
    };
    if job.optimisation != "O0" {
        if job.vendor == Vendor::Amd {
            // AMD's pipeline starts by dropping every variable that no code uses.
            let mut exported = module.globals();
            exported.retain(|global| {
                global.name().starts_with("__llvm_pr") && !global.is_declaration()
            });
            module.retain(&exported);
        }
        module.run_passes(&format!("default<{}>", job.optimisation), Some(machine))?;
    }
    // The optimiser may have undone it.
    join_entries()?;
    baseline.map_or(Ok(()), |baseline| {
        baseline.cap_registers(module, machine, job)
    })
}

/// Where no link-time optimiser will see the library, a call to it would cost the kernel a heap
/// and a host thread.
fn describe_device_library(module: Module, machine: Option<Machine>) -> Result<(), String> {
    let Some(function) = module
        .function(sites::COUNTING_FUNCTION)
        .filter(|_| machine.is_some())
    else {
        return Ok(());
    };
    for attribute in include_str!("unused-inputs.txt").lines() {
        function.set_attribute(attribute, "");
    }
    module.run_passes("amdgpu-attributor", machine)
}

/// Leaves a line of text in the image, for `gpu-pgo doctor`.
fn label(module: Module, job: &Job) {
    let mode = format!("{:?}", job.mode).to_lowercase();
    let text = format!("gpu-pgo counters={mode} sample={}\0", job.sample);
    let label = module.add_global("__gpu_pgo_counting", module.const_bytes(text.as_bytes()));
    label.set_linkage(Linkage::PRIVATE);
    label.set_constant(true);
    module.retain(&[label]);
}

fn replace_updates(module: Module, machine: Option<Machine>, job: &Job) -> Result<(), String> {
    if job.mode != Mode::Wave {
        move_wave_size_into_records(module, job);
        module.run_passes("function(loop-simplify,break-crit-edges)", machine)?;
    }
    let has_byte_counters = module
        .globals()
        .into_iter()
        .any(|global| sites::is_byte_counters(module, global));
    let contents = match job.mode {
        Mode::Hit if has_byte_counters => Contents::Bits,
        Mode::Hit => Contents::Totals,
        Mode::Fast | Mode::Wave => Contents::Counts,
    };
    let most_copies = match job.vendor {
        _ if contents == Contents::Bits => 1,
        Vendor::Amd => 32,
        Vendor::Nvidia => 256,
    };
    let mut layout = Layout::new(contents);
    let endings = Endings::find(module, job.relocatable);
    let plans: Vec<FunctionPlan> = (module.functions().into_iter())
        .filter_map(|function| plan_function(module, function, job.mode, &endings, &mut layout))
        .collect();

    let copied_bytes = if job.relocatable {
        MOST_RELOCATABLE_COPIED_BYTES
    } else {
        MOST_COPIED_BYTES
    };
    let placement = layout.place(module, most_copies, copied_bytes);
    let held = plans.iter().flat_map(|plan| &plan.counts.held);
    let guards = held
        .flat_map(|held| &held.parts)
        .map(|part| part.tallies.len())
        .collect();
    let library = Library::link(module, job, placement, &guards)?;
    for FunctionPlan {
        function,
        counts,
        hits,
        replaced,
    } in plans
    {
        Emitter::emit(&library, function, &counts);
        if let Some(hits) = hits {
            hits.emit(&library, function);
        }
        replaced.into_iter().for_each(Value::erase);
    }
    if let Some(sampling) = module
        .function(SAMPLING_FUNCTION)
        .filter(|function| function.is_declaration())
    {
        sampling.replace_uses(library.function("clang_samples"));
    }
    if job.optimisation == "O0" {
        library.keep_out_of_line();
    }
    library.hide();
    withdraw_promises(module, job);
    Ok(())
}

fn plan_function(
    module: Module,
    function: Value,
    mode: Mode,
    endings: &Endings,
    layout: &mut Layout,
) -> Option<FunctionPlan> {
    let increments: Vec<_> = function
        .instructions()
        .filter_map(|at| sites::increment(module, at))
        .collect();
    let mut marks: Vec<Value> = Vec::new();
    let holds_bits = layout.contents == Contents::Bits;
    if holds_bits {
        marks.extend(
            function
                .instructions()
                .filter(|&at| sites::mark(module, at).is_some()),
        );
    }
    let sites = increments.len() + marks.len();
    if sites == 0 {
        return None;
    }
    let fits = layout.bytes() + Layout::worst_bytes(sites) <= MOST_DESCRIBED_BYTES;
    let shape = || Shape::of(function, endings);
    let mut replaced: Vec<Value> = increments.iter().map(|increment| increment.at).collect();
    let counts = match mode {
        Mode::Fast | Mode::Hit if fits && !holds_bits => {
            Plan::new(module, function, shape().as_ref(), layout)
        }
        _ => Plan {
            plain: increments,
            ..Plan::default()
        },
    };
    let hits = (holds_bits && fits).then(|| {
        replaced.append(&mut marks);
        HitPlan::new(module, function, shape().as_ref(), layout)
    });
    Some(FunctionPlan {
        function,
        counts,
        hits,
        replaced,
    })
}

/// LLVM stores the wave's size on every entry to a function, though it is known by now.
fn move_wave_size_into_records(module: Module, job: &Job) {
    for function in module.functions() {
        let features = function.attribute("target-features").unwrap_or_default();
        let is_wide = job.vendor == Vendor::Amd
            && (features.contains("+wavefrontsize64")
                || job.processor.starts_with("gfx9")
                || job.processor.len() == "gfx803".len());
        let size = module.const_int(16, if is_wide { 64 } else { 32 });
        for at in function.instructions() {
            let Some(record) = sites::wave_size_store(module, at) else {
                continue;
            };
            let mut fields = record
                .initializer()
                .map(Value::elements)
                .unwrap_or_default();
            if let Some(field) = fields.iter_mut().find(|field| field.ty() == size.ty()) {
                *field = size;
                record.set_initializer(record.value_type().const_fields(&fields));
                at.erase();
            }
        }
    }
}

/// The optimiser has noted what each function does not do, and the counting code does some of it.
fn withdraw_promises(module: Module, job: &Job) {
    let mut inputs = vec!["workgroup-id-x"];
    if job.sample > 1 || module.function(SAMPLING_FUNCTION).is_some() {
        inputs.extend(["workgroup-id-y", "workgroup-id-z", "dispatch-ptr"]);
    }
    for function in module.functions() {
        if function.is_declaration() {
            continue;
        }
        function.add_flag("convergent");
        function.remove_flag("memory");
        for input in &inputs {
            function.remove_attribute(&format!("amdgpu-no-{input}"));
        }
    }
}
