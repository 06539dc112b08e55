//! The signal by which a GPU says that a packet or a copy of ours is done.

use super::abi::{Handle, Hsa};
use super::library::checked;
use crate::failure::Result;

/// Has no `Drop`, because one that a GPU may still write must be leaked.
pub(super) struct Signal {
    hsa: &'static Hsa,
    handle: Handle,
}

impl Signal {
    pub fn new(hsa: &'static Hsa) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: no consumers are named, and `handle` is ours to write.
        let status = unsafe { (hsa.hsa_signal_create)(1, 0, std::ptr::null(), &mut handle) };
        checked("hsa_signal_create", status).map(|()| Self { hsa, handle })
    }

    pub fn handle(&self) -> Handle {
        self.handle
    }

    fn value(&self) -> i64 {
        // SAFETY: `new` made the signal, and `destroy` would have taken `self`.
        unsafe { (self.hsa.hsa_signal_load_scacquire)(self.handle) }
    }

    pub fn is_set(&self) -> bool {
        self.value() < 1
    }

    pub fn tells_of_failure(&self) -> bool {
        self.value() < 0
    }

    /// # Safety
    /// The signal must be set, or never have been submitted.
    pub unsafe fn destroy(self) {
        // SAFETY: then no GPU will write it again.
        unsafe { (self.hsa.hsa_signal_destroy)(self.handle) };
    }
}
