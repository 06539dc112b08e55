//! A code object's device memory, for the length of one drain.

use crate::Result;
use crate::image::{self, Memory};
use crate::sys::hsa::{CodeObject, Loader};
use std::cell::RefCell;
use std::ops::Range;

/// A copy costs about the same for this much as for one byte, so small reads fetch a whole window,
/// and most images take one copy.
const WINDOW_BYTES: u64 = 128 << 10;
const MOST_WINDOWS: usize = 16;

pub struct ImageMemory<'a> {
    loader: &'a Loader,
    object: &'a CodeObject,
    windows: RefCell<Vec<(u64, Vec<u8>)>>,
}

impl<'a> ImageMemory<'a> {
    pub fn new(loader: &'a Loader, object: &'a CodeObject) -> Self {
        Self {
            loader,
            object,
            windows: RefCell::default(),
        }
    }
}

impl Memory for ImageMemory<'_> {
    fn holds(&self, range: &Range<u64>) -> bool {
        self.object.holds(range)
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let extent = &self.object.extent;
        let offset = address.wrapping_sub(extent.start) % WINDOW_BYTES;
        let start = address.wrapping_sub(offset);
        let end = extent.end.min(start.saturating_add(WINDOW_BYTES));
        if address < extent.start || address.saturating_add(buffer.len() as u64) > end {
            return self.loader.read(self.object, address, buffer);
        }
        let mut windows = self.windows.borrow_mut();
        let index = match windows.iter().position(|(known, _)| *known == start) {
            Some(index) => index,
            None => {
                let mut window = image::zeroed((end - start) as usize)?;
                self.loader.read(self.object, start, &mut window)?;
                windows.truncate(MOST_WINDOWS - 1);
                windows.insert(0, (start, window));
                0
            }
        };
        buffer.copy_from_slice(&windows[index].1[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.windows.borrow_mut().clear();
        self.loader.write(self.object, address, bytes)
    }
}
