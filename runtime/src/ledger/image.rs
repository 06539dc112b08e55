//! An image as a source hands it over, and the copy of its profile. Nothing on a device is trusted.

use crate::failure::{Result, failure};
use crate::modules::Module;
use crate::os::memory::zeroed;
use gpu_pgo_contract::spread;
use gpu_pgo_profraw::{Profile, Section, Sections, Version};
use std::ops::Range;

/// Room for some ten million functions.
pub const MOST_SECTION_BYTES: u64 = 1 << 30;

/// What a source has found.
pub struct Image<'a> {
    /// Such as `gfx90a` or `sm_90`.
    pub architecture: &'a str,
    /// The module that embeds it.
    pub owner: &'a Module,
    /// The identity under which it was saved, if it was compiled at run time.
    pub saved_as: Option<u64>,
    pub bounds: &'a Bounds,
    pub memory: &'a dyn Memory,
}

/// The device memory of one image.
pub trait Memory {
    /// Whether all of `range` belongs to the image. Nothing else is read or written.
    fn holds(&self, range: &Range<u64>) -> bool;
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()>;
    fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;
}

/// Where an image keeps its profile. A section that it lacks is an empty range.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    pub version_word: u64,
    pub records: Range<u64>,
    pub counters: Range<u64>,
    pub uniform_counters: Range<u64>,
    pub bitmap: Range<u64>,
    pub names: Range<u64>,
    /// The descriptions of the spread counters, which are folded into `counters`.
    pub spread: Range<u64>,
    pub launch_values: Range<u64>,
    /// The file name pattern that the device code was compiled with.
    pub pattern: Option<Vec<u8>>,
}

/// Copies a part of an image, after checking its bounds. `part` names it in messages.
pub fn copy(memory: &dyn Memory, part: &str, range: &Range<u64>) -> Result<Vec<u8>> {
    let Range { start, end } = *range;
    if start == end {
        return Ok(Vec::new());
    }
    if start > end || !memory.holds(range) {
        return Err(failure!(
            "the bounds of its {part}, {start:#x} to {end:#x}, are outside the image"
        ));
    }
    if end - start > MOST_SECTION_BYTES {
        return Err(failure!(
            "the size of its {part} is over the limit of 1 GiB"
        ));
    }
    let mut bytes = zeroed((end - start) as usize)?;
    memory.read(start, &mut bytes)?;
    Ok(bytes)
}

impl Bounds {
    /// All that the image has counted since it was loaded.
    pub fn copy_profile(&self, memory: &dyn Memory) -> Result<Profile<'static>> {
        let version = Version::of_image(self.version_word, !self.uniform_counters.is_empty())?;
        let section = |part, range: &Range<u64>| -> Result<Section> {
            Ok(Section {
                address: range.start,
                bytes: copy(memory, part, range)?.into(),
            })
        };
        let mut counters = section("counters", &self.counters)?;
        let mut uniform_counters = section("uniform counters", &self.uniform_counters)?;
        self.fold(
            memory,
            [&mut counters, &mut uniform_counters],
            &|address, buffer| memory.read(address, buffer),
        )?;
        let sections = Sections {
            counters,
            uniform_counters,
            records: section("records", &self.records)?,
            bitmap: section("bitmaps", &self.bitmap)?,
            names: copy(memory, "names", &self.names)?.into(),
        };
        Ok(Profile::from_memory(version, sections)?)
    }

    /// Adds in the spread counters, each block of which `read` fetches.
    fn fold(
        &self,
        memory: &dyn Memory,
        sections: [&mut Section; 2],
        read: &dyn Fn(u64, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let descriptions = copy(memory, "spread counters", &self.spread)?;
        let [counters, uniform] = sections.map(|section| spread::Section {
            address: section.address,
            bytes: section.bytes.to_mut(),
        });
        let mut checked_read = |address: u64, buffer: &mut [u8]| {
            memory.holds(&(address..address.saturating_add(buffer.len() as u64)))
                && read(address, buffer).is_ok()
        };
        Ok(spread::fold(
            &descriptions,
            counters,
            uniform,
            &mut checked_read,
        )?)
    }

    /// Unsets the image's *flags*: bitmap bits and single-byte counters. They record only whether
    /// something happened, so unlike counts they cannot be discarded by subtraction.
    /// `copy_profile` must have accepted the bounds.
    pub fn clear_flags(&self, memory: &dyn Memory) -> Result<()> {
        let filled = |range: &Range<u64>, byte| -> Result<Vec<u8>> {
            let mut bytes = zeroed((range.end - range.start) as usize)?;
            bytes.fill(byte);
            if !bytes.is_empty() {
                memory.write(range.start, &bytes)?;
            }
            Ok(bytes)
        };
        filled(&self.bitmap, 0)?;
        if Version::new(self.version_word)?.has_byte_counters() {
            let bytes = filled(&self.counters, 0xff)?.into();
            let mut counters = Section {
                address: self.counters.start,
                bytes,
            };
            self.fold(
                memory,
                [&mut counters, &mut Section::default()],
                &|address, buffer| {
                    buffer.fill(0);
                    memory.write(address, buffer)
                },
            )?;
        }
        Ok(())
    }
}
