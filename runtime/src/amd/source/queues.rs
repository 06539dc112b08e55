//! The compute queues that we have seen the program make. There may be others, so they serve only to
//! wait for kernels, and never to skip a read.

use crate::amd::bindings::hip;
use crate::amd::bindings::hsa::abi::HSA_QUEUE_TYPE_SINGLE;
use crate::amd::bindings::hsa::{Agent, Barrier, Queue, faults};
use crate::amd::life_cycle::running;
use crate::log::note;
use crate::os::threads::lock;
use crate::os::{loaded, stack};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_millis(5);
const OPENCL_LIBRARY: &str = "libamdocl64";

/// The library that has asked for a queue.
#[derive(Clone, Copy, PartialEq)]
pub enum Maker {
    Hip,
    OpenCl,
    Other,
}

/// When a queue may be given a barrier of ours, which tells us that its kernels have finished.
/// Without one we can only watch them start.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Barriers {
    Never,
    AtTheEnd,
    Always,
}

struct Watched {
    queue: Queue,
    agent: Agent,
    maker: Maker,
    barriers: Barriers,
    /// How many of its packets are known to have finished.
    finished: u64,
    barrier: Option<Barrier>,
}

struct Queues {
    /// By a number that names a queue while the lock is released. Unlike its address, it is never reused.
    live: BTreeMap<u64, Watched>,
    created: u64,
}

static QUEUES: Mutex<Queues> = Mutex::new(Queues {
    live: BTreeMap::new(),
    created: 0,
});

impl Maker {
    fn calling() -> Self {
        let is_called_by = |library| {
            stack::any(&mut |frame| {
                loaded::any(&|object| {
                    object.holds(frame.return_address) && object.is_named(library)
                })
            })
        };
        if is_called_by(hip::LIBRARY) {
            Self::Hip
        } else if is_called_by(OPENCL_LIBRARY) {
            Self::OpenCl
        } else {
            Self::Other
        }
    }
}

impl Barriers {
    /// A packet of ours is safe only if every producer reserves its slots from the queue's own index.
    fn allowed(maker: Maker, kind: u32, opencl_shares_its_index: &dyn Fn() -> bool) -> Self {
        match maker {
            // Only the call that made it tells: the queue's own field always says "multi".
            _ if kind == HSA_QUEUE_TYPE_SINGLE => Self::Never,
            // HIP has a way to wait of its own.
            Maker::Hip => Self::Never,
            Maker::OpenCl if opencl_shares_its_index() => Self::Always,
            Maker::OpenCl => Self::Never,
            // It may count on being the only producer all the same, but has stopped producing by then.
            Maker::Other => Self::AtTheEnd,
        }
    }
}

/// An OpenCL that counts slots for itself has to store the index, where today's only add to it.
fn opencl_shares_its_index() -> bool {
    loaded::any(&|object| {
        object.is_named(OPENCL_LIBRARY)
            && object.calls("hsa_queue_add_write_index")
            && !object.calls("hsa_queue_store_write_index")
    })
}

/// Call this inside the call that has made the queue. `kind` is the type that it asked for.
pub fn add(queue: Queue, agent: Agent, kind: u32) {
    let maker = Maker::calling();
    let watched = Watched {
        queue,
        agent,
        maker,
        barriers: Barriers::allowed(maker, kind, &opencl_shares_its_index),
        finished: 0,
        barrier: None,
    };
    let queues = &mut *lock(&QUEUES);
    queues.created += 1;
    queues.live.insert(queues.created, watched);
}

/// Call before the queue is destroyed. One that HSA hands out several times is listed as often.
pub fn remove(address: usize) {
    let live = &mut lock(&QUEUES).live;
    let mut found = live.extract_if(.., |_, watched| watched.queue.address() == address);
    if let Some((_, mut watched)) = found.next() {
        watched.collect_barrier();
    }
}

pub fn forget_all() {
    lock(&QUEUES).live.clear();
}

/// Returns once no thread of ours is in the middle of using a queue.
pub fn wait_until_unused() {
    drop(lock(&QUEUES));
}

pub fn has_one(maker: Maker, agent: Agent) -> bool {
    (lock(&QUEUES).live.values()).any(|watched| (watched.maker, watched.agent) == (maker, agent))
}

/// Waits for the packets submitted so far to the chosen queues, and says whether they finished in time.
pub fn wait(is_chosen: &dyn Fn(Maker, Agent) -> bool, is_the_end: bool, deadline: Instant) -> bool {
    let mut targets = None;
    let mut pause = Duration::from_micros(20);
    loop {
        let mut queues = lock(&QUEUES);
        if running().is_none() {
            return true;
        }
        let targets: &mut Vec<(u64, u64)> = targets.get_or_insert_with(|| {
            let chosen = (queues.live.iter()).filter(|(_, one)| is_chosen(one.maker, one.agent));
            chosen
                .map(|(&number, one)| (number, one.queue.submitted()))
                .collect()
        });
        targets.retain(|(number, target)| {
            let watched = queues.live.get_mut(number);
            watched.is_some_and(|watched| watched.is_short_of(*target, is_the_end))
        });
        drop(queues);
        if targets.is_empty() || Instant::now() >= deadline {
            return targets.is_empty();
        }
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

impl Watched {
    /// Whether it is still worth waiting for `target` packets. If need be, submits a barrier to find out.
    fn is_short_of(&mut self, target: u64, is_the_end: bool) -> bool {
        if faults::has_faulted(self.agent) {
            return false;
        }
        if let (Barriers::Never, _) | (Barriers::AtTheEnd, false) = (self.barriers, is_the_end) {
            return self.queue.started() < target;
        }
        self.collect_barrier();
        if self.finished < target && self.barrier.is_none() {
            match self.queue.submit_barrier() {
                Ok(barrier) => self.barrier = barrier,
                Err(cause) => {
                    note!("Cannot tell when kernels have finished: {cause}");
                    return self.queue.started() < target;
                }
            }
        }
        self.finished < target
    }

    fn collect_barrier(&mut self) {
        match self.barrier.take().map(Barrier::passed) {
            Some(Ok(packets)) => self.finished = packets,
            Some(Err(waiting)) => self.barrier = Some(waiting),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_barrier_goes_where_another_may_count_the_slots() {
        const MULTI: u32 = 0;
        let makers = [Maker::Hip, Maker::OpenCl, Maker::Other];
        let allowed = |kind, shares| makers.map(|maker| Barriers::allowed(maker, kind, &|| shares));
        use Barriers::*;
        assert_eq!(allowed(HSA_QUEUE_TYPE_SINGLE, true), [Never; 3]);
        assert_eq!(allowed(MULTI, true), [Never, Always, AtTheEnd]);
        assert_eq!(allowed(MULTI, false), [Never, Never, AtTheEnd]);
    }
}
