//! The driver's state for one process.

use std::ffi::c_void;
use std::os::fd::RawFd;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_pgo_emulator_settings::Settings;

use crate::buffer::{Buffers, PAGE_BYTES};
use crate::events::Events;
use crate::exports::Exports;
use crate::gpu::{DeviceNode, Gpu};
use crate::queue::{DOORBELL_PAGE_BYTES, DOORBELLS_OFFSET, Queues, Services};
use crate::shared_memory::SharedMemory;
use crate::statistics;
use crate::sys::{Errno, FileId, Pages, Placement};
use crate::topology;
use crate::watcher::Watcher;

pub struct Driver {
    /// The process that may use this driver. A forked child inherits its memory, but none of its threads.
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
        let gpus = settings.gpus.iter().enumerate();
        let gpus = gpus.map(|(index, gpu)| Gpu::new(index, gpu.chip, shared_memory.clone()));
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

    pub fn services(&'static self) -> Services {
        Services {
            watcher: &self.watcher,
            events: &self.events,
            dispatch_delay: self.settings.dispatch_delay,
        }
    }

    /// Appends this process's lines to the file of `--stats`, if there is one.
    pub fn write_statistics(&self) {
        if let Some(path) = &self.settings.statistics {
            let line = |gpu: &Gpu| {
                format!(
                    "pid={} gpu={} arch={} {}\n",
                    self.pid, gpu.index, gpu.chip, gpu.statistics
                )
            };
            statistics::append(path, &self.gpus.iter().map(line).collect::<String>());
        }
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
