//! Lets queues sleep until memory changes.
//!
//! A program submits work with a plain store, which no thread can block on. So one thread looks for
//! all queues, ever less often while nothing happens. Every call into the driver looks too: a program
//! that submits work usually waits for it next.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use crate::sys;

const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// A pause is the time since the last activity, divided by this.
const IDLE_TIME_PER_PAUSE: u32 = 8;

struct Sleeper {
    ready: Box<dyn Fn() -> bool + Send + Sync>,
    woken: Mutex<bool>,
    alarm: Condvar,
}

#[derive(Default)]
pub struct Watcher {
    sleepers: Mutex<Vec<Arc<Sleeper>>>,
    new_sleeper: Condvar,
    last_activity: AtomicU64,
}

impl Watcher {
    /// Returns once `ready` has been true. Any thread may call it meanwhile.
    pub fn sleep_until(&self, ready: impl Fn() -> bool + Send + Sync + 'static) {
        if ready() {
            return;
        }
        let sleeper = Arc::new(Sleeper {
            ready: Box::new(ready),
            woken: Mutex::new(false),
            alarm: Condvar::new(),
        });
        self.last_activity.store(sys::now(), Ordering::Relaxed);
        self.sleepers.lock().unwrap().push(sleeper.clone());
        self.new_sleeper.notify_one();
        let woken = sleeper.woken.lock().unwrap();
        drop(sleeper.alarm.wait_while(woken, |woken| !*woken));
    }

    /// Wakes those that are ready.
    pub fn look(&self) {
        wake_ready(&mut self.sleepers.lock().unwrap());
    }

    pub fn run(&self) -> ! {
        let mut sleepers = self.sleepers.lock().unwrap();
        loop {
            wake_ready(&mut sleepers);
            let last_activity = self.last_activity.load(Ordering::Relaxed);
            let idle = Duration::from_nanos(sys::now().saturating_sub(last_activity));
            let pause = (idle / IDLE_TIME_PER_PAUSE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            sleepers = if sleepers.is_empty() {
                self.new_sleeper.wait(sleepers).unwrap()
            } else {
                self.new_sleeper.wait_timeout(sleepers, pause).unwrap().0
            };
        }
    }
}

fn wake_ready(sleepers: &mut Vec<Arc<Sleeper>>) {
    for sleeper in sleepers.extract_if(.., |sleeper| (sleeper.ready)()) {
        *sleeper.woken.lock().unwrap() = true;
        sleeper.alarm.notify_one();
    }
}
