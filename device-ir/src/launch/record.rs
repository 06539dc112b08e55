//! Has the first thread of each launch record its launch values.
//!
//! The code is written as IR. In it `@.name` stands for `@gpu_pgo.launch.name`, and `$NAME` is filled in here.

use super::kernels::{AXES, kernels, place_intrinsics};
use super::sources::sources;
use crate::error::Error;
use crate::ir::{
    Edits, GLOBAL_MEMORY, Module, NamedTypes, Parameter, Symbol, Type, Value, Variable,
};
use crate::settings::Settings;
use gpu_pgo_contract::launch_values::{Kernel, SIDES, Source, table};
use gpu_pgo_contract::vendor::Vendor;
use std::fmt::Write;
use std::rc::Rc;

const PREFIX: &str = "gpu_pgo.launch.";
const TABLE: &str = "__gpu_pgo_launches";
/// Of a unit's table: room for 8,000 kernels with 20 numbers each. Later kernels record nothing.
const MOST_TABLE_BYTES: usize = 20 << 20;

pub(crate) fn record(module: &mut Module, settings: &Settings) -> Result<(), Error> {
    let types = NamedTypes::of(module);
    let address = Value::new(Type::Pointer(GLOBAL_MEMORY), format!("@{TABLE}"));
    let (mut bytes, mut code, mut recorders) = (Vec::new(), String::new(), Vec::new());
    for symbol in kernels(module) {
        let function = module.function(symbol);
        if module.attributes(function).has("noprofile") || bytes.len() > MOST_TABLE_BYTES {
            continue;
        }
        let kernel = Kernel {
            name: function.name.to_string(),
            sources: sources(function, &types)?,
        };
        let (name, parameters) = (
            format!("{PREFIX}{}", recorders.len()),
            function.parameters()?,
        );
        let place = |offset: usize| address.offset((bytes.len() + offset) as u64).to_string();
        code += &recorder(&parameters, &kernel.sources)
            .replace("$NAME", &name)
            .replace("$LAUNCHES", &place(table::LAUNCHES_OFFSET))
            .replace("$SOURCES", &place(table::first_source(kernel.name.len())));
        bytes.extend(table::encode(&kernel));
        call_first(module, symbol, &name, &parameters)?;
        recorders.push(Rc::from(name));
    }
    if recorders.is_empty() {
        return Ok(());
    }
    let (kind, contents) = (["internal", "global"], Value::bytes(&bytes));
    let properties = format!(", section \"{}\", align 8", table::SECTION);
    let variable = Variable::define(TABLE, kind, GLOBAL_MEMORY, &contents, &properties)?;
    module.set_variable(variable);
    // A CUDA unit takes it in, and is retained itself.
    if settings.vendor == Vendor::Amd {
        module.retain(&[address])?;
    }
    module.link(
        module.read_addition(&with_library(&code, settings))?,
        recorders,
    );
    Ok(())
}

/// Has the kernel start with a call that passes its arguments on.
fn call_first(
    module: &mut Module,
    kernel: Symbol,
    recorder: &str,
    parameters: &[Parameter],
) -> Result<(), Error> {
    let function = module.function(kernel);
    let edits = Edits::new(function);
    // Inlining splits the block, and a variable that was then outside the entry would stay in memory.
    let mut start = function.start(0);
    let variables = (function.places_in(0)).filter(|&at| function[at].opcode() == "alloca");
    start.index = variables.last().map_or(0, |last| last.index + 1);
    let arguments = Vec::from_iter(parameters.iter().map(|parameter| &parameter.value));
    edits.before(start).call(Type::Void, recorder, &arguments);
    edits.apply(module.function_mut(kernel))?;
    module.change_attributes(kernel, |attributes| {
        attributes.remove("memory");
        // What AMD's back end would otherwise not pass to the kernel.
        attributes.remove("amdgpu-no-dispatch-ptr");
        for axis in AXES {
            for input in ["workitem", "workgroup", "cluster"] {
                attributes.remove(&format!("amdgpu-no-{input}-id-{axis}"));
            }
        }
    });
    Ok(())
}

fn recorder(parameters: &[Parameter], sources: &[Source]) -> String {
    let named = |index: usize| Value::new(parameters[index].value.ty.clone(), format!("%p{index}"));
    let [mut cases, mut reads, mut incoming] = [const { String::new() }; 3];
    for (number, source) in sources.iter().enumerate() {
        let &Source::Argument {
            index,
            offset,
            bytes,
        } = source
        else {
            continue;
        };
        let (argument, case) = (named(index.into()), format!("source{number}"));
        let bits = argument.ty.scalar_bits().unwrap_or(u32::from(bytes) * 8);
        _ = writeln!(cases, "    i32 {number}, label %{case}");
        _ = writeln!(reads, "{case}:");
        _ = match argument.ty {
            ref pointer @ Type::Pointer(_) => writeln!(
                reads,
                "  %{case}.at = getelementptr i8, {argument}, i64 {offset}\n  \
                 %{case}.bits = load i{bits}, {pointer} %{case}.at, align 1"
            ),
            _ => writeln!(reads, "  %{case}.bits = bitcast {argument} to i{bits}"),
        };
        let widen = if bits < 64 { "zext" } else { "bitcast" };
        _ = writeln!(
            reads,
            "  %{case}.value = {widen} i{bits} %{case}.bits to i64"
        );
        _ = writeln!(reads, "  br label %chosen");
        _ = write!(incoming, ", [ %{case}.value, %{case} ]");
    }
    let list = Vec::from_iter((0..parameters.len()).map(|index| named(index).to_string()));
    include_str!("record_kernel.ll")
        .replace("$CASES", &cases)
        .replace("$READS", &reads)
        .replace("$INCOMING", &incoming)
        .replace("$COUNT", &sources.len().to_string())
        .replace("$SOURCE_SIZE", &table::SOURCE_SIZE.to_string())
        .replace("$PARAMETERS", &list.join(", "))
}

fn with_library(recorders: &str, settings: &Settings) -> String {
    let (vendors, scope) = match settings.vendor {
        Vendor::Amd => (include_str!("amdgcn.ll"), "syncscope(\"agent\")"),
        Vendor::Nvidia => (include_str!("nvptx.ll"), ""),
    };
    let [thread_id, block_id] = place_intrinsics(settings.vendor);
    let library = include_str!("record.ll")
        .replace("$THREAD_ID", thread_id)
        .replace("$BLOCK_ID", block_id)
        .replace("$SCOPE", scope)
        .replace("$Y_SHIFT", &SIDES[1].0.to_string())
        .replace("$Z_SHIFT", &SIDES[2].0.to_string())
        .replace("$VALUES", &table::VALUES_OFFSET.to_string())
        .replace("$WEIGHTS", &table::WEIGHTS_OFFSET.to_string())
        .replace("$INHERITED", &table::INHERITED_OFFSET.to_string())
        .replace("$SLOTS", &table::SLOTS.to_string())
        .replace("$TARGET", &settings.target_attributes());
    ([recorders, vendors, &library].concat()).replace("@.", &format!("@{PREFIX}"))
}
