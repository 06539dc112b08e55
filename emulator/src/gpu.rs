//! The driver's state for one GPU.

use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use gpu_pgo_chips::Chip;
use gpu_pgo_isa::Processor;

use crate::address_space::AddressSpace;
use crate::copy_kernels::CopyKernels;
use crate::shared_memory::SharedMemory;
use crate::statistics::Statistics;
use crate::sys::{self, Errno, FileId};

/// An empty file that stands for a device node.
pub struct DeviceNode {
    file: OwnedFd,
    pub id: FileId,
}

impl DeviceNode {
    pub fn new() -> Result<Self, Errno> {
        let file = sys::anonymous_file(c"emulated-gpu")?;
        let id = FileId::of(file.as_raw_fd())?;
        Ok(Self { file, id })
    }

    pub fn open(&self) -> Result<RawFd, Errno> {
        const AFTER_STANDARD_STREAMS: RawFd = 3;
        Ok(rustix::io::fcntl_dupfd_cloexec(&self.file, AFTER_STANDARD_STREAMS)?.into_raw_fd())
    }
}

pub struct Gpu {
    pub index: usize,
    pub chip: &'static Chip,
    pub render_node: DeviceNode,
    pub memory: AddressSpace,
    pub processor: Processor,
    pub copy_kernels: CopyKernels,
    pub statistics: Statistics,
    /// After a memory fault, none of the process's queues runs on this GPU again.
    pub faulted: AtomicBool,
}

impl Gpu {
    pub fn new(
        index: usize,
        chip: &'static Chip,
        shared: Arc<SharedMemory>,
    ) -> Result<Self, Errno> {
        Ok(Self {
            index,
            chip,
            render_node: DeviceNode::new()?,
            memory: AddressSpace::new(index, shared),
            processor: Processor::new(chip),
            copy_kernels: CopyKernels::default(),
            statistics: Statistics::default(),
            faulted: AtomicBool::new(false),
        })
    }
}
