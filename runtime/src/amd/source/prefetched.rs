//! Windows of several code objects, copied before the drain comes to each.

use super::memory::Window;
use super::queues::Activity;
use crate::amd::bindings::hsa::CodeObject;
use crate::amd::bindings::hsa::batch::Part;

#[derive(Default)]
pub struct Prefetched {
    pub parts: Vec<Part>,
    /// For each part, how many packets its GPU had finished before the copy.
    pub packets: Vec<u64>,
    /// The parts' contents, one after another.
    pub bytes: Vec<u8>,
}

impl Prefetched {
    /// The object's window, if its GPU has been given no work since the copy. With an older one, the
    /// drain would miss what that work counted and still record the GPU as drained.
    pub fn window(&self, object: &CodeObject, activity: Activity) -> Option<Window<'_>> {
        let place = self.parts.iter().position(|part| part.object == *object)?;
        let part = &self.parts[place];
        let offset: usize = self.parts[..place].iter().map(Part::size).sum();
        (activity == Activity::Finished(self.packets[place])).then(|| Window {
            start: part.range.start,
            bytes: self.bytes[offset..][..part.size()].into(),
        })
    }
}
