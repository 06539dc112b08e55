//! The driver's state for one process.

use std::ffi::c_void;
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_pgo_chips::Chip;
use gpu_pgo_emulator_settings::Settings;
use gpu_pgo_isa::Processor;

use crate::copy_kernels::CopyKernels;
use crate::events::Events;
use crate::exports::Exports;
use crate::memory::{AddressSpace, Buffers, PAGE_BYTES};
use crate::queue::{DOORBELL_PAGE_BYTES, DOORBELLS_OFFSET, Queues};
use crate::shared_memory::SharedMemory;
use crate::statistics::Statistics;
use crate::sys::{self, Errno, FileId, Pages, Placement};
use crate::topology;
use crate::watcher::Watcher;

/// An empty file that stands for a device node.
pub struct DeviceNode {
    file: OwnedFd,
    id: FileId,
}

impl DeviceNode {
    fn new() -> Result<Self, Errno> {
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
}

pub struct Driver {
    /// A forked child inherits this memory, but none of the threads, and may not use it.
    pub pid: u32,
    pub settings: Settings,
    pub kfd_node: DeviceNode,
    pub gpus: Vec<Gpu>,
    pub buffers: Buffers,
    pub exports: Exports,
    pub events: Events,
    pub queues: Queues,
    pub watcher: Watcher,
    pub shared_memory: Arc<SharedMemory>,
}

impl Driver {
    pub fn new(settings: Settings) -> Result<Self, Errno> {
        let shared_memory = Arc::<SharedMemory>::default();
        shared_memory
            .xnack
            .store(settings.gpus.xnack(), Ordering::Relaxed);
        let gpus = settings.gpus.iter().enumerate().map(|(index, gpu)| {
            Ok(Gpu {
                index,
                chip: gpu.chip,
                render_node: DeviceNode::new()?,
                memory: AddressSpace::new(index, shared_memory.clone()),
                processor: Processor::new(gpu.chip),
                copy_kernels: CopyKernels::default(),
                statistics: Statistics::default(),
            })
        });
        Ok(Self {
            pid: std::process::id(),
            kfd_node: DeviceNode::new()?,
            gpus: gpus.collect::<Result<_, Errno>>()?,
            buffers: Buffers::default(),
            exports: Exports::default(),
            events: Events::default(),
            queues: Queues::default(),
            watcher: Watcher::default(),
            shared_memory,
            settings,
        })
    }

    pub fn is_inherited(&self) -> bool {
        self.pid != std::process::id()
    }

    pub fn gpu(&self, gpu_id: u32) -> Result<&Gpu, Errno> {
        let index = topology::gpu_index(gpu_id);
        index
            .and_then(|index| self.gpus.get(index))
            .ok_or(Errno::INVAL)
    }

    /// The GPU whose render node is open as `descriptor`.
    pub fn gpu_behind(&self, descriptor: RawFd) -> Option<&Gpu> {
        let id = FileId::of(descriptor).ok()?;
        self.gpus.iter().find(|gpu| gpu.render_node.id == id)
    }

    pub fn is_behind(&self, descriptor: RawFd) -> bool {
        FileId::of(descriptor) == Ok(self.kfd_node.id) || self.gpu_behind(descriptor).is_some()
    }

    /// The offset at which the program can `mmap` a buffer.
    pub fn mapping_offset(handle: u64) -> u64 {
        handle * PAGE_BYTES
    }

    pub fn map_for_cpu(&self, offset: u64, placement: Placement) -> Result<*mut c_void, Errno> {
        if offset == DOORBELLS_OFFSET {
            return Pages::allocate(DOORBELL_PAGE_BYTES)?.share(placement);
        }
        self.buffers.map_for_cpu(offset / PAGE_BYTES, placement)
    }
}
