//! The ways to make a queue that came after ROCm 7.2. We have no header to check these against.

use super::abi::{Handle, Queue, Status};
use crate::os::library::functions;

functions! {
    /// A missing function is never called, since nothing is redirected to its hook.
    pub struct LaterHsa {
        hsa_amd_queue_create: fn(Handle, *mut QueueDescriptor, u32) -> Status = Status::MAX,
        hsa_amd_counted_queue_acquire: fn(Handle, u32, u32, usize, usize, u64, *mut *mut Queue) -> Status = Status::MAX,
        hsa_amd_counted_queue_release: fn(*mut Queue) -> Status = Status::MAX,
    }
}

/// Where AMD's extension table has each, if it is long enough.
pub const COUNTED_QUEUE_ACQUIRE_OFFSET: usize = 624;
pub const COUNTED_QUEUE_RELEASE_OFFSET: usize = 632;
pub const QUEUE_CREATE_OFFSET: usize = 704;

pub const DESCRIPTOR_VERSION: u16 = 1;
pub const COMPUTE_ENGINE: u8 = 0;

/// `hsa_amd_queue_create_desc_t`
#[repr(C)]
pub struct QueueDescriptor {
    pub version: u16,
    flags: u16,
    pub engine: u8,
    before_queue: [u64; 3],
    /// Null if this one could not be made.
    pub queue: *mut Queue,
    before_kind: u64,
    /// For the compute engine: the type that was asked for.
    pub kind: u32,
    rest: [u32; 11],
}

const _: () = {
    use std::mem::offset_of;
    assert!(offset_of!(QueueDescriptor, queue) == 32 && offset_of!(QueueDescriptor, kind) == 48);
    assert!(size_of::<QueueDescriptor>() == 96);
};
