//! The memory that the driver allocates for a program.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use gpu_pgo_chips::VRAM_BYTES;

use crate::sys::{Errno, Pages, Placement};

pub const PAGE_BYTES: u64 = 4096;

/// Whose memory a buffer counts as: one GPU's, or the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Vram { gpu: usize, visible_to_cpu: bool },
    System,
}

#[derive(Clone)]
pub struct Buffer {
    /// The same in the address space of every GPU that maps it.
    pub address: u64,
    pub pages: Arc<Pages>,
    pub home: Home,
    pub writable: bool,
}

impl Buffer {
    pub fn end(&self) -> u64 {
        self.address + self.pages.size()
    }
}

/// The buffers of a process, by handle.
#[derive(Default)]
pub struct Buffers(Mutex<BufferTable>);

#[derive(Default)]
struct BufferTable {
    by_handle: BTreeMap<u64, Buffer>,
    last_handle: u64,
    vram_in_use: BTreeMap<usize, u64>,
}

impl Buffers {
    pub fn insert(&self, buffer: Buffer) -> Result<u64, Errno> {
        let mut table = self.0.lock().unwrap();
        if let Home::Vram { gpu, .. } = buffer.home {
            let in_use = table.vram_in_use.entry(gpu).or_default();
            if buffer.pages.size() > VRAM_BYTES - *in_use {
                return Err(Errno::NOMEM);
            }
            *in_use += buffer.pages.size();
        }
        table.last_handle += 1;
        let handle = table.last_handle;
        table.by_handle.insert(handle, buffer);
        Ok(handle)
    }

    pub fn remove(&self, handle: u64) -> Result<Buffer, Errno> {
        let mut table = self.0.lock().unwrap();
        let buffer = table.by_handle.remove(&handle).ok_or(Errno::INVAL)?;
        if let Home::Vram { gpu, .. } = buffer.home {
            *table.vram_in_use.entry(gpu).or_default() -= buffer.pages.size();
        }
        Ok(buffer)
    }

    pub fn get(&self, handle: u64) -> Result<Buffer, Errno> {
        let table = self.0.lock().unwrap();
        table.by_handle.get(&handle).cloned().ok_or(Errno::INVAL)
    }

    pub fn free_vram(&self, gpu: usize) -> u64 {
        VRAM_BYTES - self.0.lock().unwrap().vram_in_use.get(&gpu).unwrap_or(&0)
    }

    pub fn map_for_cpu(&self, handle: u64, placement: Placement) -> Result<*mut c_void, Errno> {
        let buffer = self.get(handle)?;
        let hidden = matches!(
            buffer.home,
            Home::Vram {
                visible_to_cpu: false,
                ..
            }
        );
        if hidden && placement.is_accessible() {
            return Err(Errno::PERM);
        }
        buffer.pages.share(placement)
    }
}
