//! The program's queues, and the barrier by which we learn that one has finished its work.

use super::abi::{self, *};
use super::signal::Signal;
use crate::failure::Result;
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

/// A barrier of ours in a queue. Dropping it leaks its signal, which the GPU may still write.
pub struct Barrier {
    signal: Signal,
    packets: u64,
}

impl Queue {
    /// # Safety
    /// `queue` must come from HSA, and the result must not be used once it has been destroyed.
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
        // SAFETY: by the contract of `new` the queue exists, and HSA never changes these fields.
        unsafe { &*std::ptr::with_exposed_provenance(self.address) }
    }

    /// How many packets have been submitted.
    pub fn submitted(&self) -> u64 {
        // SAFETY: by the contract of `new` the queue exists, and any thread may read its indices.
        unsafe { (self.hsa.hsa_queue_load_write_index_scacquire)(self.fields()) }
    }

    /// How many packets the GPU has started. It need not have finished them.
    pub fn started(&self) -> u64 {
        // SAFETY: by the contract of `new` the queue exists, and any thread may read its indices.
        unsafe { (self.hsa.hsa_queue_load_read_index_scacquire)(self.fields()) }
    }

    /// `None` if the queue is full or another producer was quicker.
    pub fn submit_barrier(&self) -> Result<Option<Barrier>> {
        let signal = Signal::new(self.hsa)?;
        let Some(packets) = self.write_barrier(&signal) else {
            // SAFETY: it was not submitted.
            unsafe { signal.destroy() };
            return Ok(None);
        };
        Ok(Some(Barrier { signal, packets }))
    }

    /// Returns how many packets the queue has had, with this one.
    fn write_barrier(&self, signal: &Signal) -> Option<u64> {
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
            (*packet).completion_signal = signal.handle();
            // A ring in device memory is write-combined, and only this fence orders writes to it.
            #[cfg(target_arch = "x86_64")]
            std::arch::x86_64::_mm_sfence();
            AtomicU32::from_ptr(&raw mut (*packet).header).store(BARRIER_HEADER, Ordering::Release);
            (self.hsa.hsa_signal_store_screlease)(queue.doorbell_signal, index as i64);
        }
        Some(index + 1)
    }
}

impl Barrier {
    /// Once the GPU has passed it, how many packets that makes finished. Until then, the barrier again.
    pub fn passed(self) -> Result<u64, Self> {
        if !self.signal.is_set() {
            return Err(self);
        }
        // SAFETY: it is set.
        unsafe { self.signal.destroy() };
        Ok(self.packets)
    }
}
