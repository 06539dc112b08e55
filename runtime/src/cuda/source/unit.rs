//! The translation units of an image. Each keeps its whole profile in one variable.

use super::inventory::{Code, Image};
use crate::Failure;
use crate::cuda::bindings::{Entered, Module, Status};
use crate::drain::Request;
use crate::ledger;
use crate::ledger::image::{self, Layout, Memory};
use gpu_pgo_contract::cuda_unit::{
    COPIES_VARIABLE, MARKER_KERNEL, SPREAD_VARIABLE, UNIT_VARIABLE, UnitHeader,
};
use std::ops::Range;

pub struct Unit {
    profile: Range<u64>,
    spread: Range<u64>,
    copies: Range<u64>,
}

pub enum Trouble {
    Driver(Status),
    Other(Failure),
}

impl From<Status> for Trouble {
    fn from(status: Status) -> Self {
        Self::Driver(status)
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

impl Trouble {
    pub fn report(&self) {
        const LOST: &str = "the device counts that were not yet written are lost";
        match *self {
            Self::Driver(status) if status.is_fault() => {
                warn!("a kernel has faulted ({status}), so {LOST}")
            }
            Self::Driver(Status::CONTEXT_IS_DESTROYED) => {
                warn!("a CUDA context was destroyed without our seeing it, so {LOST}")
            }
            Self::Driver(Status::NOT_SUPPORTED) => {
                warn!("relocatable device code needs a driver of CUDA 12.4 or later, so {LOST}")
            }
            Self::Driver(status) => warn!("cannot collect from a CUDA image: {status}"),
            Self::Other(ref cause) => warn!("cannot collect from a CUDA image: {cause}"),
        }
    }
}

/// A unit that fails does not keep the others from being written.
pub fn settle_all(image: &mut Image, context: &Entered, request: &Request) -> Result<(), Trouble> {
    if !request.covers(&image.owner) {
        return Ok(());
    }
    if image.units.is_none() {
        let module = match image.code {
            Code::Module(module) => module,
            Code::Library(library) => context.module_of(library)?,
        };
        image.units = Some(find_units(context, module)?);
    }
    let mut outcome = Ok(());
    for unit in image.units.iter().flatten() {
        outcome = outcome.and(unit.settle(image, context, request));
    }
    outcome
}

fn find_units(context: &Entered, module: Module) -> Result<Vec<Unit>, Status> {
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
    fn settle(&self, image: &Image, context: &Entered, request: &Request) -> Result<(), Trouble> {
        let size = self.profile.end - self.profile.start;
        if size > image::MOST_SECTION_BYTES {
            return Err(failure!("its profile is over the limit of 1 GiB").into());
        }
        let mut bytes = image::zeroed(size as usize)?;
        context.read(self.profile.start, &mut bytes)?;
        let header = UnitHeader::decode(&bytes, size).map_err(|cause| failure!("{cause}"))?;

        let on_device =
            |part: &Range<u64>| self.profile.start + part.start..self.profile.start + part.end;
        let pattern = &bytes[header.file_name.start as usize..header.file_name.end as usize];
        let layout = Layout {
            version_word: header.version,
            records: on_device(&header.records),
            counters: on_device(&header.counters),
            uniform_counters: on_device(&header.uniform),
            bitmap: on_device(&header.bitmap),
            names: on_device(&header.names),
            spread: self.spread.clone(),
            pattern: pattern.strip_suffix(b"\0").map(<[u8]>::to_vec),
        };
        let found = ledger::Image {
            load: image.load(),
            architecture: &header.architecture,
            owner: &image.owner,
            layout: &layout,
            memory: &Snapshot {
                unit: self,
                bytes: &bytes,
                context,
            },
        };
        ledger::settle(&found, request)?;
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

    fn read(&self, address: u64, buffer: &mut [u8]) -> crate::Result<()> {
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

    fn write(&self, address: u64, bytes: &[u8]) -> crate::Result<()> {
        self.context
            .write(address, bytes)
            .map_err(|status| failure!("{status}"))
    }
}
