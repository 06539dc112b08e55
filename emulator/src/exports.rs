//! Buffers that the program has handed from the driver to libdrm, to map them where it likes.

use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::sync::Mutex;

use crate::buffer::Buffer;
use crate::sys::{self, Errno, FileId};

/// A buffer as libdrm knows it on one GPU.
#[derive(Clone)]
pub struct Import {
    pub gpu: usize,
    /// The driver's handle.
    pub handle: u64,
    pub buffer: Buffer,
}

#[derive(Default)]
pub struct Exports {
    /// The driver's handle behind each DMA-BUF file.
    files: Mutex<BTreeMap<FileId, u64>>,
    /// By the address of the box, which no handle of the real libdrm can equal.
    imports: Mutex<BTreeMap<usize, Box<Import>>>,
}

impl Exports {
    pub fn export(&self, handle: u64) -> Result<RawFd, Errno> {
        let file = sys::anonymous_file(c"emulated-dmabuf")?;
        let id = FileId::of(file.as_raw_fd())?;
        self.files.lock().unwrap().insert(id, handle);
        Ok(file.into_raw_fd())
    }

    pub fn handle_behind(&self, descriptor: RawFd) -> Result<u64, Errno> {
        let files = self.files.lock().unwrap();
        let handle = FileId::of(descriptor).ok().and_then(|id| files.get(&id));
        handle.copied().ok_or(Errno::INVAL)
    }

    pub fn forget(&self, handle: u64) {
        self.files
            .lock()
            .unwrap()
            .retain(|_, exported| *exported != handle);
    }

    /// Returns the `amdgpu_bo_handle`.
    pub fn import(&self, import: Import) -> usize {
        let import = Box::new(import);
        let object = std::ptr::from_ref(&*import).addr();
        self.imports.lock().unwrap().insert(object, import);
        object
    }

    pub fn imported(&self, object: usize) -> Option<Import> {
        self.imports
            .lock()
            .unwrap()
            .get(&object)
            .map(|import| Import::clone(import))
    }

    pub fn release(&self, object: usize) {
        self.imports.lock().unwrap().remove(&object);
    }
}
