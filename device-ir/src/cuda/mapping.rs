//! Moves the coverage mapping from a unit's device compiles to its host compile.
//!
//! Clang compiles the device sides first. Each leaves a file in a folder that the wrapper names,
//! and the host side adds what it finds there to its own object twice: to LLVM's sections, for
//! `llvm-cov`, and whole to a section of its own, so that a report can tell the sides apart.

use super::mapping_object::Mapping;
use super::registration::discard;
use super::{NAMES_SECTION, contents, hash, in_section, pad};
use crate::llvm::{Module, Value};
use std::path::PathBuf;

const FOLDER_VARIABLE: &str = "GPU_PGO_MAPPING_FOLDER";
const FILES_SECTION: &str = "__llvm_covmap";
const FUNCTIONS_SECTION: &str = "__llvm_covfun";

/// The host's section, and the device variable that stands in for it where there is no host side.
pub(super) const VARIABLE: &str = "__gpu_pgo_cuda_mapping";

/// One command may compile several sources.
fn folder(module: Module) -> Option<PathBuf> {
    let shared = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
    Some(shared.join(format!("{:016x}", hash(&module.source_name()))))
}

/// Takes the mapping out of a device module. Returns a variable if it has to stay in the image.
pub(super) fn send(module: Module, architecture: &str) -> Result<Option<Value>, String> {
    let joined = |section: &str| {
        let mut bytes = Vec::new();
        for variable in in_section(module, section) {
            bytes.extend(contents(module, variable)?);
            pad(&mut bytes);
        }
        Ok::<_, String>(bytes)
    };
    let mapping = Mapping {
        files: joined(FILES_SECTION)?,
        functions: joined(FUNCTIONS_SECTION)?,
        names: joined(NAMES_SECTION)?,
    };
    for section in [FILES_SECTION, FUNCTIONS_SECTION] {
        in_section(module, section).into_iter().for_each(discard);
    }
    if mapping.functions.is_empty() {
        return Ok(None);
    }
    let entry = mapping.to_entry(architecture);
    let Some(folder) = folder(module) else {
        return Ok(Some(module.add_global("", module.const_bytes(&entry))));
    };
    std::fs::create_dir_all(&folder)
        .and_then(|()| std::fs::write(folder.join(architecture), entry))
        .map_err(|error| {
            format!(
                "cannot write the coverage mapping in {}: {error}",
                folder.display()
            )
        })?;
    Ok(None)
}

pub(crate) fn receive(module: Module) -> Result<(), String> {
    let Some(folder) = folder(module).filter(|folder| folder.exists()) else {
        return Ok(());
    };
    let entries = read_entries(&folder).map_err(|error| {
        format!(
            "cannot read the coverage mapping in {}: {error}",
            folder.display()
        )
    })?;
    let mut mappings: Vec<Mapping> = Vec::new();
    for entry in &entries {
        let mapping = Mapping::from_entry(entry)
            .ok_or_else(|| format!("the coverage mapping in {} is damaged", folder.display()))?;
        if !mappings.contains(&mapping) {
            mappings.push(mapping);
        }
    }
    let all =
        |part: fn(&Mapping) -> &[u8]| mappings.iter().flat_map(part).copied().collect::<Vec<u8>>();
    extend_section(module, FILES_SECTION, &all(|mapping| &mapping.files))?;
    extend_section(module, NAMES_SECTION, &all(|mapping| &mapping.names))?;
    let functions = add_to_section(
        module,
        FUNCTIONS_SECTION,
        &all(|mapping| &mapping.functions),
    );
    module.retain(&[
        functions,
        add_to_section(module, VARIABLE, &entries.concat()),
    ]);
    Ok(())
}

/// The newest architecture comes first, since `llvm-cov` keeps a function's first mapping.
fn read_entries(folder: &std::path::Path) -> std::io::Result<Vec<Vec<u8>>> {
    let mut paths = std::fs::read_dir(folder)?
        .map(|file| Ok(file?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.sort_by_key(|path| {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let number: Option<u32> = name
            .trim_matches(|letter: char| !letter.is_ascii_digit())
            .parse()
            .ok();
        std::cmp::Reverse((number, name))
    });
    paths.into_iter().map(std::fs::read).collect()
}

fn add_to_section(module: Module, section: &str, bytes: &[u8]) -> Value {
    let variable = module.add_private(0, module.const_bytes(bytes));
    variable.set_constant(true);
    variable.set_section(section);
    variable.set_alignment(if section == NAMES_SECTION { 1 } else { 8 });
    variable
}

/// A second variable would get a second section, and `llvm-cov` refuses an object with two.
fn extend_section(module: Module, section: &str, more: &[u8]) -> Result<(), String> {
    let Some(old) = in_section(module, section).pop() else {
        module.retain(&[add_to_section(module, section, more)]);
        return Ok(());
    };
    let mut bytes = contents(module, old)?;
    pad(&mut bytes);
    bytes.extend(more);
    let (name, new) = (old.name(), add_to_section(module, section, &bytes));
    old.replace_uses(new);
    old.erase();
    new.set_name(&name);
    Ok(())
}
