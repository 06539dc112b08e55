//! HSA signals as a GPU sees them: `amd_signal_t`.

use std::sync::atomic::Ordering;

use super::{Queue, Stop};
use crate::memory::Access;
use crate::sys::{self, Span};

const SIZE: u64 = 64;
const VALUE: u64 = 8;
const MAILBOX: u64 = 16;
const EVENT_ID: u64 = 24;
const START_TIME: u64 = 32;
const END_TIME: u64 = 40;

pub struct Signal(Span);

impl Signal {
    /// A handle of zero is no signal.
    pub(super) fn find(queue: &Queue, handle: u64) -> Result<Option<Self>, Stop> {
        if handle == 0 {
            return Ok(None);
        }
        match queue.gpu.memory.structure(handle, SIZE, Access::Write) {
            Ok(span) => Ok(Some(Self(span))),
            Err(bad) => Err(Stop::Fault(format!("a packet's signal: {bad}"))),
        }
    }

    pub fn value(&self) -> i64 {
        self.0.u64(VALUE).load(Ordering::Acquire) as i64
    }

    /// Tells the host that a packet has ended.
    pub(super) fn complete(self, queue: &Queue, start_time: u64) {
        self.0.u64(START_TIME).store(start_time, Ordering::Relaxed);
        self.0.u64(END_TIME).store(sys::now(), Ordering::Relaxed);
        // Once the value has changed, the host may destroy the signal.
        let has_event = self.0.u64(MAILBOX).load(Ordering::Relaxed) != 0;
        let event_id = self.0.u32(EVENT_ID).load(Ordering::Relaxed);
        self.0.u64(VALUE).fetch_sub(1, Ordering::SeqCst);
        if has_event {
            queue.interrupt(event_id);
        }
        queue.driver.watcher.look();
    }
}
