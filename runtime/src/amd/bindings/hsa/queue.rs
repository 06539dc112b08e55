//! The program's queues, and the barrier by which we learn that one has finished its work.

use super::abi::{self, *};
use super::{Hsa, checked};
use crate::Result;
use std::sync::atomic::{AtomicU32, Ordering};

/// Waits for all earlier packets, and makes their writes visible to the whole system.
const BARRIER_HEADER: u32 = HSA_PACKET_TYPE_BARRIER_AND
    | 1 << HSA_PACKET_HEADER_BARRIER
    | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
    | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;

pub struct Queue {
    hsa: &'static Hsa,
    address: usize,
}

/// Has no `Drop`: one that a queue may still write must be leaked.
pub struct Signal {
    hsa: &'static Hsa,
    handle: Handle,
}

impl Queue {
    /// # Safety
    /// The result must be dropped before `queue` is destroyed.
    pub unsafe fn new(hsa: &'static Hsa, queue: *mut abi::Queue) -> Self {
        Self {
            hsa,
            address: queue.expose_provenance(),
        }
    }

    pub fn address(&self) -> usize {
        self.address
    }

    fn fields(&self) -> &abi::Queue {
        // SAFETY: the queue is alive, and these fields never change.
        unsafe { &*std::ptr::with_exposed_provenance(self.address) }
    }

    pub fn has_one_producer(&self) -> bool {
        self.fields().r#type == HSA_QUEUE_TYPE_SINGLE
    }

    /// How many packets have been submitted.
    pub fn submitted(&self) -> u64 {
        // SAFETY: the queue is alive.
        unsafe { (self.hsa.hsa_queue_load_write_index_scacquire)(self.fields()) }
    }

    /// How many packets the GPU has started. It need not have finished them.
    pub fn started(&self) -> u64 {
        // SAFETY: the queue is alive.
        unsafe { (self.hsa.hsa_queue_load_read_index_scacquire)(self.fields()) }
    }

    /// Submits a barrier that sets `signal`, and returns how many packets that makes. None if the
    /// queue is full or another producer was quicker.
    pub fn submit_barrier(&self, signal: &Signal) -> Option<u64> {
        let (queue, index) = (self.fields(), self.submitted());
        if index.wrapping_sub(self.started()) >= queue.size.into() {
            return None;
        }
        // SAFETY: HSA's protocol for several producers: the slot is ours once the exchange succeeds,
        // and the GPU reads it only after the header is stored.
        unsafe {
            if (self.hsa.hsa_queue_cas_write_index_scacq_screl)(queue, index, index + 1) != index {
                return None;
            }
            let packet = queue
                .base_address
                .add((index % u64::from(queue.size)) as usize);
            (*packet).reserved1 = 0;
            (*packet).dep_signal = [0; 5];
            (*packet).reserved2 = 0;
            (*packet).completion_signal = signal.handle;
            AtomicU32::from_ptr(&raw mut (*packet).header).store(BARRIER_HEADER, Ordering::SeqCst);
            (self.hsa.hsa_signal_store_screlease)(queue.doorbell_signal, index as i64);
        }
        Some(index + 1)
    }
}

impl Signal {
    pub fn new(hsa: &'static Hsa) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: no consumers are named, and `handle` is ours to write.
        let status = unsafe { (hsa.hsa_signal_create)(1, 0, std::ptr::null(), &mut handle) };
        checked("hsa_signal_create", status).map(|()| Self { hsa, handle })
    }

    pub(super) fn handle(&self) -> Handle {
        self.handle
    }

    fn value(&self) -> i64 {
        // SAFETY: the signal is alive until `destroy`.
        unsafe { (self.hsa.hsa_signal_load_scacquire)(self.handle) }
    }

    pub fn is_set(&self) -> bool {
        self.value() < 1
    }

    pub(super) fn tells_of_failure(&self) -> bool {
        self.value() < 0
    }

    /// Only for a signal that is set, or was never submitted.
    pub fn destroy(self) {
        // SAFETY: no queue refers to the signal any more.
        unsafe { (self.hsa.hsa_signal_destroy)(self.handle) };
    }
}
