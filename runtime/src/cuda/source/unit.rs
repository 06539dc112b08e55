//! The translation units of a load. Each keeps its whole profile in one variable.

use super::trouble::Trouble;
use crate::cuda::bindings::{CuModule, Entered, Status};
use crate::failure::{Result, failure};
use crate::ledger::image::{self, Bounds, Memory};
use crate::ledger::{Image, Ledger};
use crate::modules::Module;
use crate::os::memory::zeroed;
use crate::request::Request;
use gpu_pgo_contract::cuda_unit::{
    COPIES_VARIABLE, MARKER_KERNEL, SPREAD_VARIABLE, UNIT_VARIABLE, UnitHeader,
};
use std::ops::Range;

/// Where a unit's three variables lie on the device.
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
    let suffixes = context.kernel_suffixes(module, MARKER_KERNEL)?;
    suffixes
        .iter()
        .filter_map(|suffix| unit(suffix).transpose())
        .collect()
}

impl Unit {
    pub fn settle(
        &self,
        ledger: &mut Ledger,
        owner: &Module,
        context: &Entered,
        request: &Request,
    ) -> Result<(), Trouble> {
        let size = self.profile.end - self.profile.start;
        if size > image::MOST_SECTION_BYTES {
            return Err(failure!("its profile is over the limit of 1 GiB").into());
        }
        let mut bytes = zeroed(size as usize)?;
        context.read(self.profile.start, &mut bytes)?;
        let header = UnitHeader::decode(&bytes, size).map_err(|cause| failure!("{cause}"))?;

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
            pattern: pattern.strip_suffix(b"\0").map(<[u8]>::to_vec),
        };
        let image = Image {
            architecture: &header.architecture,
            owner,
            bounds: &bounds,
            memory: &Snapshot {
                unit: self,
                bytes: &bytes,
                context,
            },
        };
        ledger.settle(&image, request)?;
        Ok(())
    }
}

/// A unit's memory, with its profile read from one copy.
struct Snapshot<'a> {
    unit: &'a Unit,
    bytes: &'a [u8],
    context: &'a Entered,
}

impl Memory for Snapshot<'_> {
    fn holds(&self, range: &Range<u64>) -> bool {
        let Unit {
            profile,
            spread,
            copies,
        } = self.unit;
        [profile, spread, copies]
            .iter()
            .any(|variable| variable.start <= range.start && range.end <= variable.end)
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let offset = address.checked_sub(self.unit.profile.start);
        match offset.and_then(|offset| self.bytes.get(offset as usize..)?.get(..buffer.len())) {
            Some(bytes) => buffer.copy_from_slice(bytes),
            None => self
                .context
                .read(address, buffer)
                .map_err(|status| failure!("{status}"))?,
        }
        Ok(())
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.context
            .write(address, bytes)
            .map_err(|status| failure!("{status}"))
    }
}
