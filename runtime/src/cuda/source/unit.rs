//! The translation units of a load. Each keeps its whole profile in one variable.

use super::trouble::Trouble;
use super::visit::Visitor;
use crate::cuda::bindings::abi::CUDA_ERROR_NOT_SUPPORTED;
use crate::cuda::bindings::{CuContext, CuModule, Entered, Status};
use crate::failure::{Result, failure};
use crate::ledger::image::{self, Bounds, Memory};
use crate::ledger::{Image, Ledger};
use crate::modules::Module;
use crate::os::memory::zeroed;
use crate::request::Request;
use gpu_pgo_contract::cuda_unit::{
    COPIES_VARIABLE, MARKER_KERNEL, SPREAD_VARIABLE, UNIT_VARIABLE, UnitHeader,
};
use std::cell::RefCell;
use std::ops::Range;

/// Where a unit's three variables lie on the device.
#[derive(Clone)]
pub struct Unit {
    profile: Range<u64>,
    spread: Range<u64>,
    copies: Range<u64>,
}

/// A whole-program compile has one unit, under the plain names. Relocatable code has several, whose
/// names end as those of their marker kernels do.
pub fn find_all(context: &Entered, module: CuModule) -> Result<Vec<Unit>, Status> {
    let unit = |suffix: &str| -> Result<Option<Unit>, Status> {
        let bounds = |name: &str| context.variable(module, &format!("{name}{suffix}"));
        let Some(profile) = bounds(UNIT_VARIABLE)? else {
            return Ok(None);
        };
        let spread = bounds(SPREAD_VARIABLE)?.unwrap_or_default();
        let copies = bounds(COPIES_VARIABLE)?.unwrap_or_default();
        Ok(Some(Unit {
            profile,
            spread,
            copies,
        }))
    };
    if let Some(only) = unit("")? {
        return Ok(vec![only]);
    }
    let suffixes = match context.kernel_suffixes(module, MARKER_KERNEL) {
        // A late runtime's code may have no counters at all.
        Err(CUDA_ERROR_NOT_SUPPORTED)
            if !context.driver.module_has_kernel(module, MARKER_KERNEL) =>
        {
            Vec::new()
        }
        suffixes => suffixes?,
    };
    suffixes
        .iter()
        .filter_map(|suffix| unit(suffix).transpose())
        .collect()
}

impl Unit {
    fn variables(&self) -> [&Range<u64>; 3] {
        [&self.profile, &self.spread, &self.copies]
    }

    fn fetch(&self, context: &Entered) -> Result<Vec<Vec<u8>>, Trouble> {
        let fetch = |variable: &Range<u64>| {
            let size = variable.end - variable.start;
            if size > image::MOST_SECTION_BYTES {
                return Err(failure!("its profile is over the limit of 1 GiB").into());
            }
            let mut bytes = zeroed(size as usize)?;
            if size > 0 {
                context.read(variable.start, &mut bytes)?;
            }
            Ok(bytes)
        };
        self.variables().into_iter().map(fetch).collect()
    }

    pub fn settle(
        &self,
        ledger: &mut Ledger,
        owner: &Module,
        visitor: &mut Visitor,
        context: CuContext,
        request: &Request,
    ) -> Result<(), Trouble> {
        let unit = self.clone();
        let contents = visitor.visit(context, move |context| unit.fetch(context))?;
        let bytes = &contents[0];
        let header =
            UnitHeader::decode(bytes, bytes.len() as u64).map_err(|cause| failure!("{cause}"))?;

        let on_device =
            |part: &Range<u64>| self.profile.start + part.start..self.profile.start + part.end;
        let pattern = &bytes[header.file_name.start as usize..header.file_name.end as usize];
        let bounds = Bounds {
            version_word: header.version,
            records: on_device(&header.records),
            counters: on_device(&header.counters),
            uniform_counters: on_device(&header.uniform),
            bitmap: on_device(&header.bitmap),
            names: on_device(&header.names),
            spread: self.spread.clone(),
            launch_values: on_device(&header.launch_values),
            pattern: pattern.strip_suffix(b"\0").map(<[u8]>::to_vec),
        };
        let memory = Snapshot {
            unit: self,
            contents: &contents,
            writes: RefCell::default(),
        };
        let image = Image {
            saved_as: None,
            architecture: &header.architecture,
            owner,
            bounds: &bounds,
            memory: &memory,
        };
        ledger.settle(&image, request)?;
        let writes = memory.writes.into_inner();
        if writes.is_empty() {
            return Ok(());
        }
        visitor.visit(context, move |context| {
            let write = |(address, bytes): &(u64, Vec<u8>)| context.write(*address, bytes);
            Ok(writes.iter().try_for_each(write)?)
        })
    }
}

/// A copy of a unit's variables, and what is to be written to them, so that each way takes one visit.
struct Snapshot<'a> {
    unit: &'a Unit,
    contents: &'a [Vec<u8>],
    writes: RefCell<Vec<(u64, Vec<u8>)>>,
}

impl Snapshot<'_> {
    fn part(&self, range: &Range<u64>) -> Option<&[u8]> {
        let mut variables = self.unit.variables().into_iter().zip(self.contents);
        variables.find_map(|(variable, bytes)| {
            let offset = |address: u64| Some(address.checked_sub(variable.start)? as usize);
            bytes.get(offset(range.start)?..offset(range.end)?)
        })
    }
}

impl Memory for Snapshot<'_> {
    fn holds(&self, range: &Range<u64>) -> bool {
        self.part(range).is_some()
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let part = self.part(&(address..address.saturating_add(buffer.len() as u64)));
        buffer.copy_from_slice(part.ok_or_else(|| failure!("{address:#x} is outside it"))?);
        Ok(())
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let mut copy = zeroed(bytes.len())?;
        copy.copy_from_slice(bytes);
        self.writes.borrow_mut().push((address, copy));
        Ok(())
    }
}
