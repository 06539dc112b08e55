//! Makes an instrumented NVPTX unit fit for `ptxas` and for the drain.

mod bindings;
mod mapping;
mod mapping_object;
pub(crate) mod registration;
mod unit;

pub(crate) use mapping::receive as receive_mapping;

use crate::llvm::{Linkage, Module, Value};
use crate::plugin::Job;
use gpu_pgo_profraw::cuda::{COPIES_VARIABLE, MARKER_KERNEL, SPREAD_VARIABLE, UNIT_VARIABLE};
use std::hash::{DefaultHasher, Hasher};

const NAMES_SECTION: &str = "__llvm_prf_names";

pub(crate) fn gather(module: Module, job: &Job) -> Result<(), String> {
    let suffix = if job.relocatable {
        format!("_{:016x}", hash(&module.to_bitcode()))
    } else {
        String::new()
    };
    registration::remove(module);
    let mut variables = Vec::new();
    if let Some(mapping) = mapping::send(module, &job.processor)? {
        variables.push((mapping::VARIABLE, mapping));
    }
    if let Some(unit) = unit::pack(module, &job.processor)? {
        variables.push((UNIT_VARIABLE, unit));
        variables.extend(
            in_section(module, SPREAD_VARIABLE)
                .pop()
                .map(|spread| (SPREAD_VARIABLE, spread)),
        );
        variables.extend(
            module
                .global(COPIES_VARIABLE)
                .map(|copies| (COPIES_VARIABLE, copies)),
        );
    }
    for (name, variable) in &variables {
        variable.set_name(&format!("{name}{suffix}"));
        variable.set_section("");
        variable.set_alignment(variable.alignment().max(8));
        // Units with one id are the same code, and may share their counters.
        variable.set_linkage(Linkage::WEAK_ANY);
    }
    let mut kept: Vec<Value> = variables.iter().map(|(_, variable)| *variable).collect();
    if variables.iter().any(|(name, _)| *name == UNIT_VARIABLE) {
        let marker = add_marker(module, &suffix, &kept)?;
        kept.push(marker);
        if job.relocatable {
            kept.push(add_marker(module, "", &[])?);
        }
    }
    if !kept.is_empty() {
        module.retain(&kept);
    }
    // Records were the last users of some functions that were inlined everywhere.
    module.run_passes("globaldce", None)
}

/// The kernel reads `variables`, because `nvlink` drops those that no kernel reaches.
fn add_marker(module: Module, suffix: &str, variables: &[Value]) -> Result<Value, String> {
    let name = format!("{MARKER_KERNEL}{suffix}");
    let mut declarations = String::new();
    let mut reads = String::new();
    for variable in variables {
        let space = variable.ty().address_space();
        let variable = variable.name();
        declarations += &format!("@{variable} = external addrspace({space}) global i8\n");
        reads += &format!("load volatile i8, ptr addrspace({space}) @{variable}\n");
    }
    module.link_text(&format!(
        "{declarations}define weak ptx_kernel void @{name}() {{\n{reads}ret void\n}}"
    ))?;
    module
        .function(&name)
        .ok_or_else(|| format!("cannot add the kernel {name}"))
}

fn in_section(module: Module, section: &str) -> Vec<Value> {
    let mut globals = module.globals();
    globals.retain(|global| global.section() == section);
    globals
}

fn contents(module: Module, variable: Value) -> Result<Vec<u8>, String> {
    let bytes = variable
        .initializer()
        .and_then(|value| module.bytes_of(value));
    bytes.ok_or_else(|| format!("{} is not plain data", variable.name()))
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(8), 0);
}
