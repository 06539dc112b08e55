//! Gives a unit with a coverage mapping the [tag and the list of kernels](identity) that a report needs.

use crate::error::Error;
use crate::ir::{self, GLOBAL_MEMORY, Module, Value, Variable};
use crate::names::{BITMAP_PREFIX, COUNTERS_PREFIX, RECORD_PREFIX, UNIFORM_COUNTERS_PREFIX};
use gpu_pgo_contract::identity::{self, kernel_list};
use gpu_pgo_contract::llvm::section::{MAPPING_FILES, MAPPING_FUNCTIONS, NAMES};
use gpu_pgo_contract::mapping_sections::{FileList, FunctionRecord};
use gpu_pgo_profraw::name_ref;
use md5::{Digest, Md5};

/// A unit with a coverage mapping.
pub(crate) struct Identity {
    /// Of the mapping and of the paths of its files, but not of the compile's directory.
    hash: u64,
    /// The last part of its source's path, as it starts the names of its static functions' variables.
    file_name: String,
}

/// Releases differ in which punctuation they keep in a variable's name.
fn without_punctuation(name: &str) -> String {
    name.replace(|letter: char| !letter.is_alphanumeric(), "_")
}

impl Identity {
    pub(crate) fn of(module: &Module) -> Result<Option<Self>, Error> {
        let (mut digest, mut file_name) = (Md5::new(), None);
        for (_, variable) in module.variables() {
            if variable.section == MAPPING_FILES {
                for list in FileList::all(&variable.bytes()?) {
                    let paths = list
                        .paths()
                        .ok_or_else(|| variable.error("a list of files"))?;
                    for path in paths.iter().skip(FileList::MAIN_FILE) {
                        digest.update(path.as_os_str().as_encoded_bytes());
                        file_name.get_or_insert_with(|| {
                            path.file_name()
                                .unwrap_or_default()
                                .to_string_lossy()
                                .into_owned()
                        });
                    }
                }
            } else if variable.section == MAPPING_FUNCTIONS {
                for record in FunctionRecord::all(&variable.bytes()?) {
                    digest.update(record.name_ref.to_le_bytes());
                    digest.update(record.mapping);
                }
            }
        }
        let hash = u128::from_le_bytes(digest.finalize().into()) as u64;
        Ok(file_name.map(|name| Self {
            hash,
            file_name: without_punctuation(&name) + "_",
        }))
    }

    pub(crate) fn add_tag(&self, module: &mut Module) -> Result<(), Error> {
        let names = module.variables().find(|(_, each)| each.section == NAMES);
        if let Some((_, names)) = names {
            let tagged = [names.bytes()?, identity::tag(self.hash)].concat();
            module.set_variable(names.with_initializer(&Value::bytes(&tagged))?);
        }
        Ok(())
    }

    /// From LLVM 20 on, an AMD unit exports the counters of its static functions. Those of two sources
    /// of one name would become one in a link, so each unit's get names of their own.
    pub(crate) fn keep_static_counters_apart(&self, ir: &str) -> String {
        let kinds = [
            COUNTERS_PREFIX,
            UNIFORM_COUNTERS_PREFIX,
            BITMAP_PREFIX,
            RECORD_PREFIX,
        ];
        ir::prefix_globals(ir, |name| {
            let kind = kinds.iter().find(|kind| name.starts_with(**kind))?;
            let is_static = without_punctuation(&name[kind.len()..]).starts_with(&self.file_name);
            is_static.then(|| format!("{kind}{:016x}.", self.hash))
        })
    }
}

/// The encoded list of the unit's kernels, if it has any.
pub(crate) fn kernels(module: &Module) -> Option<Vec<u8>> {
    let functions = module.functions().map(|(_, function)| function);
    let kernels = functions.filter(|function| function.is_kernel() && !function.is_declaration());
    let name_refs = Vec::from_iter(kernels.map(|kernel| name_ref(&kernel.name)));
    (!name_refs.is_empty()).then(|| kernel_list::encode(&name_refs))
}

/// Keeps the list in the unit's own data.
pub(crate) fn add_kernels(module: &mut Module, list: &[u8]) -> Result<(), Error> {
    let (kind, contents) = (["internal", "constant"], Value::bytes(list));
    let variable = Variable::define(kernel_list::NAME, kind, GLOBAL_MEMORY, &contents, "")?;
    let address = module.set_variable(variable);
    module.retain(&[address])
}
