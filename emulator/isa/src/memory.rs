//! The GPU's view of memory, and the only place that touches it through pointers.
#![allow(unsafe_code)]

use std::sync::Arc;

/// Flat addresses from here, for 4 GiB, reach the workgroup's LDS.
pub const LDS_APERTURE: u64 = 1 << 48;
/// Flat addresses from here, for 4 GiB, reach the lane's private memory.
pub const SCRATCH_APERTURE: u64 = 2 << 48;

/// One GPU's address space.
pub trait DeviceMemory {
    /// The mapping that holds `address`, if this GPU has one.
    fn region(&self, address: u64) -> Option<Region>;

    /// A number that changes whenever a mapping goes away. Running kernels then forget their regions.
    fn generation(&self) -> u64;
}

/// A run of device addresses, and the host memory behind it.
#[derive(Clone)]
#[allow(dead_code)]
pub struct Region {
    start: u64,
    size: u64,
    host: *mut u8,
    writable: bool,
    _owner: Option<Arc<dyn Send + Sync>>,
}

impl Region {
    /// # Safety
    /// `host` must be valid for `size` bytes (for writes too, if `writable`) while `owner` lives,
    /// and equal to `start` modulo 16.
    pub unsafe fn new(
        start: u64,
        size: u64,
        host: *mut u8,
        writable: bool,
        owner: Option<Arc<dyn Send + Sync>>,
    ) -> Self {
        Self {
            start,
            size,
            host,
            writable,
            _owner: owner,
        }
    }
}
