//! HSA signals as a GPU sees them: `amd_signal_t`.

use std::sync::atomic::Ordering;

use super::fault::Kind;
use super::{Queue, Stop};
use crate::abi::hsa;
use crate::address_space::Access;
use crate::sys::{self, Span};

pub struct Signal(Span);

impl Signal {
    /// A handle of zero is no signal.
    pub(super) fn find(queue: &Queue, handle: u64) -> Result<Option<Self>, Stop> {
        if handle == 0 {
            return Ok(None);
        }
        match queue
            .gpu
            .memory
            .structure(handle, hsa::SIGNAL_BYTES, Access::Write)
        {
            Ok(span) => Ok(Some(Self(span))),
            Err(bad) => Err(Kind::Memory(bad).because(format_args!("a packet's signal: {bad}"))),
        }
    }

    pub fn value(&self) -> i64 {
        self.0.u64(hsa::SIGNAL_VALUE).load(Ordering::Acquire) as i64
    }

    /// Tells the host that a packet has ended.
    pub(super) fn complete(self, queue: &Queue, start_time: u64) {
        self.0
            .u64(hsa::SIGNAL_START_TIME)
            .store(start_time, Ordering::Relaxed);
        self.0
            .u64(hsa::SIGNAL_END_TIME)
            .store(sys::now(), Ordering::Relaxed);
        // Once the value has changed, the host may destroy the signal.
        let has_event = self.0.u64(hsa::SIGNAL_MAILBOX).load(Ordering::Relaxed) != 0;
        let event_id = self.0.u32(hsa::SIGNAL_EVENT_ID).load(Ordering::Relaxed);
        self.0.u64(hsa::SIGNAL_VALUE).fetch_sub(1, Ordering::SeqCst);
        if has_event {
            queue.interrupt(event_id);
        }
        queue.services.watcher.look();
    }
}
