//! Tells the kernels with which ROCm copies and fills memory from the program's own. Both are
//! interpreted alike: this affects only the statistics and the dispatch delay.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::address_space::AddressSpace;
use crate::buffer::Home;

const HIP_PREFIX: &str = "__amd_rocclr_";

/// Whether each kernel seen so far is one of ROCm's. Finding out means searching a symbol table.
#[derive(Default)]
pub struct CopyKernels(Mutex<BTreeMap<u64, bool>>);

impl CopyKernels {
    pub fn contains(&self, kernel_object: u64, memory: &AddressSpace) -> bool {
        *self
            .0
            .lock()
            .unwrap()
            .entry(kernel_object)
            .or_insert_with(|| {
                // ROCr keeps its own kernels in system memory, and loads all others into VRAM.
                memory
                    .buffer_at(kernel_object)
                    .is_some_and(|buffer| buffer.home == Home::System)
                    || gpu_pgo_isa::kernel_name(kernel_object, memory)
                        .is_some_and(|name| name.starts_with(HIP_PREFIX))
            })
    }

    /// Call it when code is loaded, because new code may lie where old code did.
    pub fn forget(&self) {
        self.0.lock().unwrap().clear();
    }
}
