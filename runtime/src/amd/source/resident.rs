//! The code objects on the GPUs: which tables each has, and which module embeds it.

use super::memory::ImageMemory;
use super::prefetched::Prefetched;
use super::{identities, table};
use crate::amd::bindings::hsa::{CodeObject, Executable, Loader, Symbol};
use crate::failure::{Result, failure};
use crate::ledger::{Image, Ledger};
use crate::log::{self, note, warning};
use crate::modules::{self, Module};
use crate::request::Request;
use gpu_pgo_contract::llvm::symbol::COUNTERS_PREFIX;
use gpu_pgo_contract::tables::{ExtensionTable, SectionTable};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// A code object that is loaded on a GPU, and all that we remember of it.
pub struct Resident {
    pub object: CodeObject,
    /// Where its tables lie; none if it is not instrumented.
    pub tables: Vec<Range<u64>>,
    /// Where its [`ExtensionTable`] lies, if it has one.
    extension: Option<Range<u64>>,
    pub owner: Arc<Module>,
    ledger: Ledger,
}

/// A section table, which the shadow pass may have copied already.
pub enum Table {
    OnDevice(Range<u64>),
    Copied(Vec<u8>),
}

pub struct Residents(BTreeMap<Executable, Vec<Resident>>);

impl Residents {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn knows(&self, executable: Executable) -> bool {
        self.0.contains_key(&executable)
    }

    pub fn get(&self, object: &CodeObject) -> Option<&Resident> {
        self.0
            .get(&object.executable())?
            .iter()
            .find(|resident| resident.object == *object)
    }

    pub fn get_mut(&mut self, object: &CodeObject) -> Option<&mut Resident> {
        self.0
            .get_mut(&object.executable())?
            .iter_mut()
            .find(|resident| resident.object == *object)
    }

    /// The code objects of a live executable, each examined the first time it is seen.
    pub fn of(&mut self, loader: &Loader, executable: Executable) -> Result<&mut [Resident]> {
        let objects = loader.code_objects(executable)?;
        let known = self.0.get(&executable).into_iter().flatten();
        if !known.map(|resident| &resident.object).eq(&objects) {
            self.forget(executable);
            let examined = objects
                .into_iter()
                .map(|object| Resident::examine(loader, object));
            self.0.insert(executable, examined.collect::<Result<_>>()?);
        }
        Ok(self
            .0
            .get_mut(&executable)
            .map_or(&mut [], Vec::as_mut_slice))
    }

    pub fn forget(&mut self, executable: Executable) {
        self.0.remove(&executable);
    }
}

pub fn is_unit_table(symbol: &Symbol) -> bool {
    symbol
        .name
        .starts_with(SectionTable::UNIT_SYMBOL_PREFIX.as_bytes())
}

/// A kernel's symbol is its descriptor, `NAME.kd`.
fn kernel_names(symbols: &[Symbol]) -> Vec<&[u8]> {
    symbols
        .iter()
        .filter_map(|symbol| symbol.name.strip_suffix(b".kd"))
        .collect()
}

impl Resident {
    fn examine(loader: &Loader, object: CodeObject) -> Result<Self> {
        let place_of = |name| match loader.symbol(&object, name)? {
            Some(symbol) => loader.variable(&object, &symbol),
            None => Ok(None),
        };
        // The device library's table covers the whole image. Without it, the units' must serve.
        let mut tables = Vec::from_iter(place_of(SectionTable::SYMBOL)?);
        let mut owner =
            modules::module_holding(object.file_address()).or_else(modules::only_module);
        let symbols = match tables.is_empty() || owner.is_none() {
            true => loader.symbols(&object)?,
            false => Vec::new(),
        };
        let units: Vec<&Symbol> = symbols
            .iter()
            .filter(|symbol| is_unit_table(symbol))
            .collect();
        if tables.is_empty() {
            for unit in &units {
                tables.extend(loader.variable(&object, unit)?);
            }
        }
        if owner.is_none() {
            let names: Vec<&[u8]> = units.iter().map(|unit| &unit.name[..]).collect();
            owner = modules::module_registering(&names, &kernel_names(&symbols))
                .or_else(modules::main_module);
        }
        let resident = Self {
            extension: place_of(ExtensionTable::SYMBOL)?,
            owner: owner.ok_or_else(|| failure!("no module has opened the runtime"))?,
            ledger: Ledger::default(),
            tables,
            object,
        };
        let is_counters = |symbol: &Symbol| symbol.name.starts_with(COUNTERS_PREFIX.as_bytes());
        if resident.tables.is_empty() && symbols.iter().any(is_counters) {
            warning!(
                "{} has counters but no table of them, so they are not collected; build it with `gpu-pgo cc`",
                resident.name(loader)
            );
        } else if resident.tables.is_empty() && log::is_verbose() {
            let kernel = kernel_names(&symbols)
                .into_iter()
                .min()
                .map(String::from_utf8_lossy);
            let (name, kernel) = (resident.name(loader), kernel.unwrap_or("none".into()));
            note!("Not instrumented: {name} (first kernel: {kernel})");
        }
        Ok(resident)
    }

    pub fn name(&self, loader: &Loader) -> String {
        let architecture = loader.hsa().architecture(self.object.agent());
        let architecture = architecture.as_deref().unwrap_or("GPU");
        format!("the {architecture} image {}", loader.uri(&self.object))
    }

    /// Settles the images that these tables describe, and returns how many had counts to write.
    pub fn settle(
        &mut self,
        loader: &Loader,
        tables: &[Table],
        prefetched: &Prefetched,
        request: &Request,
    ) -> Result<usize> {
        let architecture = &loader.hsa().architecture(self.object.agent())?;
        let memory = &ImageMemory::new(loader, &self.object, prefetched.window(&self.object));
        let mut images = Vec::new();
        for table in tables {
            let table = match table {
                Table::OnDevice(place) => table::copy(memory, place)?,
                Table::Copied(bytes) => bytes.clone(),
            };
            let bounds = table::bounds(memory, &table, self.extension.as_ref())?;
            // Every unit of a linked image has a table with the same bounds.
            if !images.contains(&bounds) {
                images.push(bounds);
            }
        }
        let (owner, mut written) = (&*self.owner, 0);
        let saved_as = identities::get(&self.object);
        for bounds in &images {
            let image = Image {
                architecture,
                owner,
                saved_as,
                bounds,
                memory,
            };
            written += usize::from(self.ledger.settle(&image, request)?);
        }
        Ok(written)
    }
}
