//! The driver's events: how a GPU's interrupts reach threads that sleep.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::sys::Errno;

/// A signal event's id is also its slot in the page of mailboxes.
const SIGNAL_IDS: Range<u32> = 1..4096;
const OTHER_IDS: Range<u32> = 1 << 30..1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signal,
    /// The driver sets it at a memory fault.
    Memory,
    Other,
}

#[derive(Clone, Copy)]
pub struct MemoryFault {
    pub gpu_id: u32,
    pub page: u64,
    /// The page is there, and was written to.
    pub read_only: bool,
}

struct Event {
    kind: Kind,
    /// Tells this event from an earlier one with the same id.
    serial: u64,
    auto_reset: bool,
    set: bool,
    /// One more than the number of times it was set.
    age: u64,
    waiters: u32,
    fault: Option<MemoryFault>,
}

impl Event {
    /// Returns whether a thread waits for it.
    fn fire(&mut self) -> bool {
        let awaited = self.waiters > 0;
        self.set = !(self.auto_reset && awaited);
        self.age += 1;
        awaited
    }
}

#[derive(Default)]
struct Table {
    by_id: BTreeMap<u32, Event>,
    last_serial: u64,
}

#[derive(Default)]
pub struct Events {
    table: Mutex<Table>,
    changed: Condvar,
}

/// One of the events that a thread waits for.
pub struct Wanted {
    pub id: u32,
    /// The age at which the thread last saw the event, or 0 if it keeps no track.
    pub age: u64,
    /// After the wait, the fault that has set the event.
    pub fault: Option<MemoryFault>,
}

impl Wanted {
    pub fn new(id: u32, age: u64) -> Self {
        Self {
            id,
            age,
            fault: None,
        }
    }
}

/// How an event stood when a wait began.
struct Start {
    serial: u64,
    age: u64,
    fired: bool,
}

impl Events {
    pub fn create(&self, kind: Kind, auto_reset: bool) -> Result<u32, Errno> {
        let mut table = self.table.lock().unwrap();
        let ids = if kind == Kind::Signal {
            SIGNAL_IDS
        } else {
            OTHER_IDS
        };
        let mut taken = table.by_id.range(ids.clone()).map(|(id, _)| *id);
        let id = ids
            .into_iter()
            .find(|id| taken.next() != Some(*id))
            .ok_or(Errno::NOSPC)?;
        table.last_serial += 1;
        let serial = table.last_serial;
        table.by_id.insert(
            id,
            Event {
                kind,
                serial,
                auto_reset,
                set: false,
                age: 1,
                waiters: 0,
                fault: None,
            },
        );
        Ok(id)
    }

    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        let event = self
            .table
            .lock()
            .unwrap()
            .by_id
            .remove(&id)
            .ok_or(Errno::INVAL)?;
        if event.waiters > 0 {
            self.changed.notify_all();
        }
        Ok(())
    }

    pub fn set(&self, id: u32) -> Result<(), Errno> {
        let mut table = self.table.lock().unwrap();
        let awaited = table.by_id.get_mut(&id).ok_or(Errno::INVAL)?.fire();
        drop(table);
        if awaited {
            self.changed.notify_all();
        }
        Ok(())
    }

    pub fn set_memory_events(&self, fault: MemoryFault) {
        let mut table = self.table.lock().unwrap();
        for event in table
            .by_id
            .values_mut()
            .filter(|event| event.kind == Kind::Memory)
        {
            event.fault = Some(fault);
            event.fire();
        }
        self.changed.notify_all();
    }

    pub fn reset(&self, id: u32) -> Result<(), Errno> {
        let mut table = self.table.lock().unwrap();
        table.by_id.get_mut(&id).ok_or(Errno::INVAL)?.set = false;
        Ok(())
    }

    /// Waits for all of the events or for any, and updates their ages. False means a timeout.
    pub fn wait(
        &self,
        wanted: &mut [Wanted],
        all: bool,
        timeout: Option<Duration>,
    ) -> Result<bool, Errno> {
        let mut table = self.table.lock().unwrap();
        if !wanted
            .iter()
            .all(|wanted| table.by_id.contains_key(&wanted.id))
        {
            return Err(Errno::INVAL);
        }
        let starts: Vec<_> = wanted
            .iter()
            .map(|wanted| table.begin_wait(wanted))
            .collect();
        let pending = |table: &mut Table| table.satisfied(wanted, &starts, all) == Ok(false);
        table = match timeout {
            Some(timeout) => {
                self.changed
                    .wait_timeout_while(table, timeout, pending)
                    .unwrap()
                    .0
            }
            None => self.changed.wait_while(table, pending).unwrap(),
        };
        let outcome = table.satisfied(wanted, &starts, all);
        for (wanted, start) in wanted.iter_mut().zip(&starts) {
            let event = table.by_id.get_mut(&wanted.id);
            if let Some(event) = event.filter(|event| event.serial == start.serial) {
                event.waiters -= 1;
                wanted.fault = event
                    .fault
                    .filter(|_| start.fired || event.age != start.age);
                if wanted.age != 0 && outcome == Ok(true) {
                    wanted.age = event.age;
                }
            }
        }
        outcome
    }
}

impl Table {
    fn begin_wait(&mut self, wanted: &Wanted) -> Start {
        let event = self
            .by_id
            .get_mut(&wanted.id)
            .expect("checked under the same lock");
        let fired = event.set || (wanted.age != 0 && wanted.age != event.age);
        event.set &= !event.auto_reset;
        event.waiters += 1;
        Start {
            serial: event.serial,
            age: event.age,
            fired,
        }
    }

    /// Fails if one of the events was destroyed.
    fn satisfied(&self, wanted: &[Wanted], starts: &[Start], all: bool) -> Result<bool, Errno> {
        let mut fired = 0;
        for (wanted, start) in wanted.iter().zip(starts) {
            let event = self
                .by_id
                .get(&wanted.id)
                .filter(|event| event.serial == start.serial);
            let event = event.ok_or(Errno::IO)?;
            fired += usize::from(start.fired || event.age != start.age);
        }
        Ok(fired == wanted.len() || (!all && fired > 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn poll(events: &Events, id: u32, age: u64) -> (bool, u64) {
        let mut wanted = [Wanted::new(id, age)];
        let fired = events.wait(&mut wanted, true, Some(Duration::ZERO));
        (fired.unwrap(), wanted[0].age)
    }

    #[test]
    fn an_event_stays_set_until_it_is_taken_or_reset() {
        let events = Events::default();
        let [automatic, manual] =
            [true, false].map(|auto| events.create(Kind::Signal, auto).unwrap());
        for id in [automatic, manual] {
            events.set(id).unwrap();
            assert!(poll(&events, id, 0).0);
        }
        assert!(!poll(&events, automatic, 0).0);
        assert!(poll(&events, manual, 0).0);
        events.reset(manual).unwrap();
        assert!(!poll(&events, manual, 0).0);
    }

    #[test]
    fn its_age_tells_a_second_waiter_what_the_first_one_took() {
        let events = Events::default();
        let id = events.create(Kind::Signal, true).unwrap();
        events.set(id).unwrap();
        assert_eq!(poll(&events, id, 1), (true, 2));
        assert_eq!(poll(&events, id, 1), (true, 2));
        assert_eq!(poll(&events, id, 2), (false, 2));
    }

    #[test]
    fn destroying_an_event_fails_its_waiter_even_if_the_id_is_used_again() {
        let events = Events::default();
        let id = events.create(Kind::Signal, true).unwrap();
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| events.wait(&mut [Wanted::new(id, 0)], true, None));
            while events.table.lock().unwrap().by_id[&id].waiters == 0 {
                std::thread::yield_now();
            }
            events.destroy(id).unwrap();
            assert_eq!(events.create(Kind::Signal, true), Ok(id));
            assert_eq!(waiter.join().unwrap(), Err(Errno::IO));
        });
    }

    #[test]
    fn signal_events_run_out_with_the_mailboxes() {
        let events = Events::default();
        let created = std::iter::from_fn(|| events.create(Kind::Signal, true).ok()).count();
        assert_eq!(created, 4095);
        assert!(events.create(Kind::Other, true).is_ok());
    }
}
