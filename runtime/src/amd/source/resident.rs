//! The code objects on the GPUs: which tables each has, and which module embeds it.

use super::memory::ImageMemory;
use super::queues::{self, Activity};
use super::read_ahead::ReadAhead;
use super::table;
use crate::Result;
use crate::amd::bindings::hsa::{CodeObject, Executable, Loader, Symbol};
use crate::drain::{Action, Request};
use crate::interface::UNIT_TABLE_PREFIX;
use crate::ledger::{self, Image, Load};
use crate::modules::{self, Module};
use crate::settings;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub struct Resident {
    pub object: CodeObject,
    /// Where its tables lie; none if it is not instrumented.
    pub tables: Vec<Range<u64>>,
    /// The address of `__gpu_pgo_image`.
    extension: Option<u64>,
    pub owner: Arc<Module>,
    /// What its GPU had done when it was last drained whole.
    drained_at: Option<u64>,
}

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
            .get(&object.executable)?
            .iter()
            .find(|resident| resident.object == *object)
    }

    pub fn get_mut(&mut self, object: &CodeObject) -> Option<&mut Resident> {
        self.0
            .get_mut(&object.executable)?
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
        for resident in self.0.remove(&executable).unwrap_or_default() {
            ledger::forget(resident.load());
        }
    }

    pub fn forget_all(&mut self) {
        while let Some((&executable, _)) = self.0.first_key_value() {
            self.forget(executable);
        }
    }
}

pub fn is_unit_table(symbol: &Symbol) -> bool {
    symbol.name.starts_with(UNIT_TABLE_PREFIX.to_bytes())
}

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
        let mut tables = Vec::from_iter(place_of(c"__llvm_profile_sections")?);
        let mut owner = modules::module_holding(object.storage.start).or_else(modules::only_module);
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
            owner = modules::hip_symbols::owner_of(&names, &kernel_names(&symbols))
                .or_else(modules::main_module);
        }
        let resident = Self {
            extension: place_of(c"__gpu_pgo_image")?.map(|place| place.start),
            owner: owner.ok_or_else(|| failure!("no module has opened the runtime"))?,
            drained_at: None,
            tables,
            object,
        };
        if resident.tables.is_empty() && settings::get().is_verbose {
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
        let architecture = loader.hsa.architecture(self.object.agent);
        let architecture = architecture.as_deref().unwrap_or("GPU");
        format!("the {architecture} image {}", loader.uri(&self.object))
    }

    fn load(&self) -> Load {
        Load {
            device: self.object.agent.0,
            handle: self.object.extent.start,
        }
    }

    /// False if its GPU is known to have run nothing that this request has yet to see.
    pub fn may_have_news(&self, request: &Request) -> bool {
        request.covers(&self.owner)
            && match queues::activity(self.object.agent) {
                Activity::Finished(0) => false,
                Activity::Finished(packets) | Activity::Submitted(packets) => {
                    self.drained_at != Some(packets) || request.action == Action::Discard
                }
                Activity::Unknown => true,
            }
    }

    /// Settles the images that these tables describe, and returns how many had counts to write.
    pub fn settle(
        &mut self,
        loader: &Loader,
        tables: &[Table],
        ahead: &ReadAhead,
        request: &Request,
    ) -> Result<usize> {
        let activity = queues::activity(self.object.agent);
        let architecture = &loader.hsa.architecture(self.object.agent)?;
        let memory = &ImageMemory::new(loader, &self.object, ahead.window(&self.object, activity));
        let mut layouts = Vec::new();
        for table in tables {
            let table = match table {
                Table::OnDevice(place) => table::copy(memory, place)?,
                Table::Copied(bytes) => bytes.clone(),
            };
            let layout = table::layout(memory, &table, self.extension)?;
            // Every unit of a linked image has a table with the same bounds.
            if !layouts.contains(&layout) {
                layouts.push(layout);
            }
        }
        let (load, owner, mut written) = (self.load(), &*self.owner, 0);
        for layout in &layouts {
            let image = Image {
                load,
                architecture,
                owner,
                layout,
                memory,
            };
            written += usize::from(ledger::settle(&image, request)?);
        }
        if let Activity::Finished(packets) = activity {
            self.drained_at = Some(packets);
        }
        Ok(written)
    }
}
