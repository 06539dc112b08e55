//! Windows of several code objects, copied before the drain comes to each.

use super::memory::Window;
use crate::amd::bindings::hsa::CodeObject;
use crate::amd::bindings::hsa::batch::Part;

#[derive(Default)]
pub struct Prefetched {
    pub parts: Vec<Part>,
    /// The parts' contents, one after another.
    pub bytes: Vec<u8>,
}

impl Prefetched {
    pub fn window(&self, object: &CodeObject) -> Option<Window<'_>> {
        let place = self.parts.iter().position(|part| part.object == *object)?;
        let part = &self.parts[place];
        let offset: usize = self.parts[..place].iter().map(Part::size).sum();
        Some(Window {
            start: part.range.start,
            bytes: self.bytes[offset..][..part.size()].into(),
        })
    }
}
