//! The program's HSA queues. They tell which GPUs have run anything, and let us wait for kernels
//! without HIP, whose ways to wait have no time limit and end stream captures.

use crate::amd::bindings::hip;
use crate::amd::bindings::hsa::{Agent, Barrier, Queue};
use crate::amd::life_cycle::running;
use crate::log::note;
use crate::os::threads::lock;
use crate::request::Occasion;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_millis(5);

struct Watched {
    queue: Queue,
    agent: Agent,
    /// Names the queue while the lock is released. Unlike its address, it is never reused.
    serial: u64,
    /// How many of its packets are known to have finished.
    finished: u64,
    barrier: Option<Barrier>,
}

struct Queues {
    live: Vec<Watched>,
    created: u64,
    /// The packets of the queues that have been destroyed.
    retired: BTreeMap<Agent, u64>,
    /// Whether the hooks were in place before HSA started.
    is_complete: bool,
}

static QUEUES: Mutex<Queues> = Mutex::new(Queues::new(false));

impl Queues {
    const fn new(is_complete: bool) -> Self {
        Self {
            live: Vec::new(),
            created: 0,
            retired: BTreeMap::new(),
            is_complete,
        }
    }

    /// True if the hooks were there from the start and have seen a queue. If they have seen none, the
    /// program may make its queues in a way that we do not know.
    fn knows_all(&self) -> bool {
        self.is_complete && self.created > 0
    }
}

/// How many packets a GPU has been given.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    /// It may have queues that we have not seen.
    Unknown,
    /// Some may still be running.
    Submitted(u64),
    Finished(u64),
}

pub fn watch_from_the_start() {
    *lock(&QUEUES) = Queues::new(true);
}

pub fn forget_all() {
    *lock(&QUEUES) = Queues::new(false);
}

/// Returns once no thread of ours is in the middle of using a queue.
pub fn wait_until_unused() {
    drop(lock(&QUEUES));
}

pub fn knows_all() -> bool {
    lock(&QUEUES).knows_all()
}

pub fn add(queue: Queue, agent: Agent) {
    let mut queues = lock(&QUEUES);
    queues.created += 1;
    let serial = queues.created;
    queues.live.push(Watched {
        queue,
        agent,
        serial,
        finished: 0,
        barrier: None,
    });
}

/// Call before the queue is destroyed. One that HSA hands out several times is listed as often.
pub fn remove(address: usize) {
    let mut queues = lock(&QUEUES);
    if let Some(index) = queues
        .live
        .iter()
        .position(|watched| watched.queue.address() == address)
    {
        let mut watched = queues.live.swap_remove(index);
        watched.collect_barrier();
        *queues.retired.entry(watched.agent).or_default() += watched.queue.submitted();
    }
}

pub fn activity(agent: Agent) -> Activity {
    let queues = lock(&QUEUES);
    if !queues.knows_all() {
        return Activity::Unknown;
    }
    let (mut packets, mut is_idle) = (queues.retired.get(&agent).copied().unwrap_or(0), true);
    for watched in queues.live.iter().filter(|watched| watched.agent == agent) {
        let submitted = watched.queue.submitted();
        packets += submitted;
        is_idle &= watched.finished == submitted;
    }
    if is_idle {
        Activity::Finished(packets)
    } else {
        Activity::Submitted(packets)
    }
}

/// Whether every queue of every GPU is known to be idle.
pub fn are_all_finished() -> bool {
    let queues = lock(&QUEUES);
    let is_finished = |watched: &Watched| watched.finished == watched.queue.submitted();
    queues.knows_all() && queues.live.iter().all(is_finished)
}

/// Waits for the packets submitted so far, and says whether they finished in time.
pub fn wait(occasion: Occasion, deadline: Instant) -> bool {
    let is_clr = hip::is_clr_loaded();
    let targets = |queues: &Queues| {
        BTreeMap::from_iter(
            queues
                .live
                .iter()
                .map(|one| (one.serial, one.queue.submitted())),
        )
    };
    let targets = targets(&lock(&QUEUES));
    // Whatever the limit, an idle queue gets the moment that it takes to pass a barrier.
    let deadline = deadline.max(Instant::now() + Duration::from_millis(100));
    let mut pause = Duration::from_micros(20);
    loop {
        let mut queues = lock(&QUEUES);
        if running().is_none() {
            return true;
        }
        let mut is_done = true;
        for watched in &mut queues.live {
            let target = targets.get(&watched.serial).copied().unwrap_or(0);
            // A barrier goes into HIP's and OpenCL's queues at any time, since those reserve slots
            // atomically. Other code may count on being its queue's only producer, so until the exit
            // we only watch its packets start.
            let is_shared = is_clr && !watched.queue.has_one_producer();
            is_done &= match is_shared || occasion == Occasion::Exit {
                true => watched.has_finished(target),
                false => watched.queue.started() >= target,
            };
        }
        drop(queues);
        if is_done || Instant::now() >= deadline {
            return is_done;
        }
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

impl Watched {
    fn collect_barrier(&mut self) {
        match self.barrier.take().map(Barrier::passed) {
            Some(Ok(packets)) => self.finished = packets,
            Some(Err(waiting)) => self.barrier = Some(waiting),
            None => {}
        }
    }

    /// Whether `target` packets have finished. If that is not known, submits a barrier to find out.
    fn has_finished(&mut self, target: u64) -> bool {
        self.collect_barrier();
        if self.finished < target && self.barrier.is_none() {
            match self.queue.submit_barrier() {
                Ok(barrier) => self.barrier = barrier,
                Err(cause) => {
                    note!("Cannot tell when kernels have finished: {cause}");
                    return self.queue.started() >= target;
                }
            }
        }
        self.finished >= target
    }
}
