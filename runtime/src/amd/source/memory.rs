//! A code object's device memory, for the length of one drain.

use crate::amd::bindings::hsa::{CodeObject, Loader, copy};
use crate::failure::Result;
use crate::ledger::image::Memory;
use crate::os::memory::zeroed;
use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

/// A copy costs about the same for this much as for one byte, so small reads fetch a whole window,
/// and most images take one copy.
const WINDOW_BYTES: u64 = 128 << 10;
const MOST_WINDOWS: usize = 16;

/// A copy of a piece of a code object's memory.
pub struct Window<'a> {
    pub start: u64,
    pub bytes: Cow<'a, [u8]>,
}

/// The window that holds `address`, which must be inside the code object.
pub fn window_around(object: &CodeObject, address: u64) -> Range<u64> {
    let start = address - (address - object.extent().start) % WINDOW_BYTES;
    start..object.extent().end.min(start.saturating_add(WINDOW_BYTES))
}

pub struct ImageMemory<'a> {
    loader: &'a Loader,
    object: &'a CodeObject,
    windows: RefCell<Vec<Window<'a>>>,
}

impl<'a> ImageMemory<'a> {
    pub fn new(loader: &'a Loader, object: &'a CodeObject, known: Option<Window<'a>>) -> Self {
        Self {
            loader,
            object,
            windows: RefCell::new(Vec::from_iter(known)),
        }
    }
}

impl Memory for ImageMemory<'_> {
    fn holds(&self, range: &Range<u64>) -> bool {
        self.object.holds(range)
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let window = (self.object.extent().contains(&address))
            .then(|| window_around(self.object, address))
            .filter(|window| buffer.len() as u64 <= window.end - address);
        let Some(Range { start, end }) = window else {
            return copy::read(self.loader, self.object, address, buffer);
        };
        let mut windows = self.windows.borrow_mut();
        let index = match windows.iter().position(|known| known.start == start) {
            Some(index) => index,
            None => {
                let mut bytes = zeroed((end - start) as usize)?;
                copy::read(self.loader, self.object, start, &mut bytes)?;
                windows.truncate(MOST_WINDOWS - 1);
                let bytes = bytes.into();
                windows.insert(0, Window { start, bytes });
                0
            }
        };
        let offset = (address - start) as usize;
        buffer.copy_from_slice(&windows[index].bytes[offset..][..buffer.len()]);
        Ok(())
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.windows.borrow_mut().clear();
        copy::write(self.loader, self.object, address, bytes)
    }
}
