//! Queues. Each has a thread of its own, so a kernel that never ends holds up only its queue.

mod aql;
mod fault;
mod sdma;
mod signal;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::address_space::{Access, BadAddress};
use crate::events::Events;
use crate::gpu::Gpu;
use crate::sys::{Errno, Span, Thread};
use crate::watcher::Watcher;

/// The `mmap` offset of the page where the program announces new packets. Nothing listens to these
/// doorbells: queues watch their write pointers.
pub const DOORBELLS_OFFSET: u64 = 1 << 62;
pub const DOORBELL_PAGE_BYTES: u64 = 8192;
const MAX_QUEUES: u32 = 1024;
const SMALLEST_RING: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Takes AQL packets, and runs kernels.
    Compute,
    /// Takes SDMA packets, and copies memory.
    Dma,
}

/// Where a queue lies in its GPU's address space.
#[derive(Clone, Copy)]
pub struct Layout {
    pub ring: u64,
    pub ring_bytes: u64,
    pub read_pointer: u64,
    pub write_pointer: u64,
    /// Where hardware would save the waves of a compute queue. This one is an address of the CPU's.
    pub save_area: u64,
}

/// What the driver shares among all queues.
#[derive(Clone, Copy)]
pub struct Services {
    pub watcher: &'static Watcher,
    pub events: &'static Events,
    pub dispatch_delay: Duration,
}

/// The queues of a process, by id.
#[derive(Default)]
pub struct Queues(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_id: BTreeMap<u32, (Arc<Queue>, Thread)>,
    watcher: Option<Thread>,
}

impl Queues {
    pub fn create(
        &self,
        services: Services,
        gpu: &'static Gpu,
        engine: Engine,
        layout: Layout,
    ) -> Result<u32, Errno> {
        if !layout.ring_bytes.is_power_of_two() || layout.ring_bytes < SMALLEST_RING {
            return Err(Errno::INVAL);
        }
        let queue = Arc::new(Queue::new(services, gpu, layout).map_err(|_| Errno::FAULT)?);
        let mut table = self.0.lock().unwrap();
        let id = (0..MAX_QUEUES)
            .find(|id| !table.by_id.contains_key(id))
            .ok_or(Errno::NOMEM)?;
        if table.watcher.is_none() {
            table.watcher = Some(Thread::spawn(c"emulator-watch", move || {
                services.watcher.run()
            })?);
        }
        let running = queue.clone();
        let thread = Thread::spawn(c"emulator-queue", move || running.run(engine))?;
        table.by_id.insert(id, (queue, thread));
        gpu.statistics.queues.add(1);
        Ok(id)
    }

    /// Stops the queue, in the middle of a kernel if need be.
    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        let (queue, thread) = self
            .0
            .lock()
            .unwrap()
            .by_id
            .remove(&id)
            .ok_or(Errno::INVAL)?;
        queue.destroyed.store(true, Ordering::Release);
        queue.services.watcher.look();
        thread.join();
        Ok(())
    }

    pub fn check(&self, id: u32) -> Result<(), Errno> {
        let known = self.0.lock().unwrap().by_id.contains_key(&id);
        known.then_some(()).ok_or(Errno::INVAL)
    }

    pub fn any(&self) -> bool {
        !self.0.lock().unwrap().by_id.is_empty()
    }
}

/// Why a queue does not go on to its next packet.
#[derive(Debug, PartialEq, Eq)]
enum Stop {
    /// It was destroyed, or another queue of its GPU had a memory fault.
    Halted,
    Fault(fault::Kind, String),
}

struct Queue {
    services: Services,
    gpu: &'static Gpu,
    layout: Layout,
    ring: Span,
    read_pointer: Span,
    write_pointer: Span,
    destroyed: AtomicBool,
}

impl Queue {
    fn new(services: Services, gpu: &'static Gpu, layout: Layout) -> Result<Self, BadAddress> {
        Ok(Self {
            services,
            gpu,
            layout,
            ring: gpu
                .memory
                .structure(layout.ring, layout.ring_bytes, Access::Read)?,
            read_pointer: gpu
                .memory
                .structure(layout.read_pointer, 8, Access::Write)?,
            write_pointer: gpu
                .memory
                .structure(layout.write_pointer, 8, Access::Read)?,
            destroyed: AtomicBool::new(false),
        })
    }

    fn run(self: Arc<Self>, engine: Engine) {
        let step = match engine {
            Engine::Compute => aql::step,
            Engine::Dma => sdma::step,
        };
        loop {
            match step(&self) {
                Ok(()) => {}
                Err(Stop::Halted) => return,
                Err(Stop::Fault(kind, what)) => return fault::raise(&self, kind, &what),
            }
        }
    }

    fn is_halted(&self) -> bool {
        self.destroyed.load(Ordering::Acquire) || self.gpu.faulted.load(Ordering::Acquire)
    }

    fn read_position(&self) -> u64 {
        self.read_pointer.u64(0).load(Ordering::Relaxed)
    }

    fn write_position(&self) -> u64 {
        self.write_pointer.u64(0).load(Ordering::Acquire)
    }

    fn advance_to(&self, position: u64) {
        self.read_pointer.u64(0).store(position, Ordering::Release);
    }

    fn wait_until(
        self: &Arc<Self>,
        ready: impl Fn(&Self) -> bool + Send + Sync + 'static,
    ) -> Result<(), Stop> {
        let queue = self.clone();
        self.services
            .watcher
            .sleep_until(move || queue.is_halted() || ready(&queue));
        if self.is_halted() {
            Err(Stop::Halted)
        } else {
            Ok(())
        }
    }

    fn interrupt(&self, event_id: u32) {
        // The driver drops an interrupt for an event that is gone.
        let _ = self.services.events.set(event_id);
    }
}
