//! Makes an instrumented NVPTX unit fit for `ptxas` and for the drain.

pub(crate) mod launch;
pub(crate) mod limits;
mod mapping;
mod mapping_object;
mod registration;
mod sections;
mod unit;

pub(crate) use mapping::receive as receive_mappings;

use crate::error::Error;
use crate::identity;
use crate::ir::{GLOBAL_MEMORY, Module, Value, Variable};
use crate::settings::Settings;
use gpu_pgo_contract::cuda_unit::{COPIES_VARIABLE, MARKER_KERNEL, SPREAD_VARIABLE, UNIT_VARIABLE};
use gpu_pgo_contract::{cuda_mapping, spread};
use md5::{Digest, Md5};

/// Puts all that the drain reads into a few exported variables, and adds the marker kernel. `ir` is
/// the text that the module was read from. Returns the coverage mapping, if it is handed over.
pub(crate) fn gather(
    module: &mut Module,
    ir: &str,
    settings: &Settings,
) -> Result<Option<Vec<u8>>, Error> {
    let suffix = match settings.relocatable {
        true => format!("_{:016x}", unit_id(ir, settings)),
        false => String::new(),
    };
    // The variables are weak: units with one id are the same code, and may share their counters.
    let export = |module: &mut Module, name: &str, kind, contents: &Value, alignment: u32| {
        let (name, properties) = (format!("{name}{suffix}"), format!(", align {alignment}"));
        let variable =
            Variable::define(&name, ["weak", kind], GLOBAL_MEMORY, contents, &properties);
        Ok::<_, Error>(module.set_variable(variable?))
    };
    let kernels = identity::kernels(module).filter(|_| settings.is_mapped);
    registration::remove(module)?;
    let mut kept = Vec::new();
    let mut mapping = mapping::take(module, &settings.processor, kernels)?;
    if let Some(entry) = mapping.take_if(|_| !settings.hands_over_mapping) {
        kept.push(export(
            module,
            cuda_mapping::SECTION,
            "global",
            &Value::bytes(&entry),
            8,
        )?);
    }
    if let Some(packed) = unit::pack(module, &settings.processor)? {
        let unit = export(
            module,
            UNIT_VARIABLE,
            "global",
            &Value::bytes(&packed.bytes),
            8,
        )?;
        packed.replace_variables(module, &unit);
        kept.push(unit);
        let description = sections::variables_in(module, spread::SECTION).pop();
        let description = description.map_or(String::new(), |it| it.name().into());
        for (old, name, kind) in [
            (&*description, SPREAD_VARIABLE, "constant"),
            (COPIES_VARIABLE, COPIES_VARIABLE, "global"),
        ] {
            let Some((_, variable)) = module.variable_named(old) else {
                continue;
            };
            let contents = variable.initializer.clone();
            let (contents, alignment) = (
                contents.ok_or_else(|| variable.error("a definition"))?,
                variable.alignment,
            );
            let address = export(module, name, kind, &contents, alignment)?;
            if address.as_global() != Some(old) {
                module.substitute(old, address.text.clone());
            }
            kept.push(address);
        }
        let marker = add_marker(module, &suffix, &kept)?;
        kept.push(marker);
        if settings.relocatable {
            kept.push(add_marker(module, "", &[])?);
        }
    }
    if !kept.is_empty() {
        module.retain(&kept)?;
    }
    Ok(mapping)
}

/// What tells a relocatable unit's variables from those of the other units in its image.
fn unit_id(ir: &str, settings: &Settings) -> u64 {
    // All but the first line, which names the file that was read. That may be a temporary one.
    let code = ir.split_once('\n').map_or(ir, |(_, code)| code);
    let digest = Md5::new()
        .chain_update(code)
        .chain_update(settings.counting.label());
    u128::from_le_bytes(digest.finalize().into()) as u64
}

/// Adds a marker kernel, and returns its address. It reads `variables`, because `nvlink` 12.9 drops
/// those that no kernel reaches.
fn add_marker(module: &mut Module, suffix: &str, variables: &[Value]) -> Result<Value, Error> {
    let name = format!("{MARKER_KERNEL}{suffix}");
    let read = |variable| format!("  load volatile i8, {variable}\n");
    let reads = String::from_iter(variables.iter().map(read));
    let kernel = format!("define weak ptx_kernel void @{name}() {{\n{reads}  ret void\n}}\n");
    module.link(module.read_addition(&kernel)?, [name.as_str().into()]);
    Ok(Value::new(crate::ir::Type::Pointer(0), format!("@{name}")))
}
