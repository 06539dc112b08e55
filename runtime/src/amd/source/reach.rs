//! Whether a GPU's memory can be read.

use crate::amd::bindings::hsa::{Agent, Hsa, copy, faults};
use crate::log::warning;

pub fn is_reachable(gpu: Agent) -> bool {
    !faults::has_faulted(gpu) && !copy::is_stalled(gpu)
}

/// The same, with one line for a GPU that is not, however many images and drains ask.
pub fn check(hsa: &Hsa, gpu: Agent) -> bool {
    let trouble = if faults::has_faulted(gpu) {
        "has faulted, so its counts that were not yet written are lost"
    } else if copy::is_stalled(gpu) {
        "does not answer, so its counts that were not yet written are lost unless it does before the program ends"
    } else {
        return true;
    };
    let architecture = hsa.architecture(gpu).unwrap_or_default();
    let place = hsa.pci_address(gpu).unwrap_or_default();
    warning!("the {architecture} GPU at {place} {trouble}");
    false
}
