//! Shares one thread among the waves of a dispatch.
//!
//! Workgroups run one after another, in order. When none finishes within its turn they may be waiting for
//! later ones, so more become resident.

use std::time::Duration;

use crate::code::Code;
use crate::descriptor::{Kernel, Position};
use crate::execute::{Machine, Stop};
use crate::wave::Wave;
use crate::{Cause, Dispatch, Outcome};

/// Instructions that a wave runs before the next one has a turn.
const WAVE_TURN: u64 = 10_000;
/// Instructions that a workgroup runs before the next one has a turn.
const WORKGROUP_TURN: u64 = 200_000;
/// The most waves that run side by side. It is well above what the compute units claim to hold, so that
/// every cooperative launch fits.
const MAX_RESIDENT_WAVES: usize = 1024;
/// LDS is allocated in units of this many bytes.
const LDS_GRANULE: usize = 512;
/// Rounds of nothing but `s_sleep` after which the thread sleeps too, and for how long.
const IDLE_ROUNDS: u32 = 16;
const IDLE_PAUSE: Duration = Duration::from_micros(100);
/// A wave that does less than this between two sleeps is idle.
const BETWEEN_SLEEPS: u64 = 100;

pub struct Crash {
    pub cause: Cause,
    pub address: u64,
    pub workgroup: [u32; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    AtBarrier,
    AtGlobalBarrier,
    Ended,
}

#[derive(Default)]
struct Workgroup {
    id: [u32; 3],
    waves: Vec<(Wave, State)>,
    lds: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Finished,
    Worked,
    Idled,
}

pub struct Scheduler<'a> {
    dispatch: &'a Dispatch,
    kernel: Kernel,
    code: Code<'a>,
    machine: Machine<'a>,
    /// How many waves wait at the global barrier, and how many it takes.
    global_barrier: (u32, u32),
}

impl<'a> Scheduler<'a> {
    pub fn new(
        dispatch: &'a Dispatch,
        kernel: Kernel,
        code: Code<'a>,
        machine: Machine<'a>,
    ) -> Self {
        Self {
            dispatch,
            kernel,
            code,
            machine,
            global_barrier: (0, u32::MAX),
        }
    }

    pub fn run(&mut self) -> Result<Outcome, Crash> {
        let Dispatch {
            grid_size,
            workgroup_size,
            ..
        } = *self.dispatch;
        let [x, y, z] = [0, 1, 2].map(|axis| grid_size[axis].div_ceil(workgroup_size[axis].into()));
        let mut waiting = (0..z)
            .flat_map(|z| (0..y).flat_map(move |y| (0..x).map(move |x| [x, y, z])))
            // Hardware deals workgroups to the dies in turn.
            .zip((0..self.machine.chip.dies).cycle());
        let items: usize = workgroup_size.into_iter().map(usize::from).product();
        let most = MAX_RESIDENT_WAVES / items.div_ceil(self.kernel.lanes as usize);
        let (mut resident, mut spare) = (Vec::new(), Vec::new());
        let (mut wanted, mut idle_rounds) = (1, 0u32);
        while !grid_size.contains(&0) {
            while resident.len() < wanted
                && let Some((id, die)) = waiting.next()
            {
                let mut group = spare.pop().unwrap_or_default();
                self.start(&mut group, id, die, resident.len());
                resident.push(group);
            }
            if resident.is_empty() {
                break;
            }
            let (mut index, mut any_finished, mut all_idled) = (0, false, true);
            while let Some(group) = resident.get_mut(index) {
                if self.machine.supervisor.cancelled() {
                    return Ok(Outcome::Cancelled);
                }
                self.machine.global.refresh();
                let turn = self.turn(group)?;
                all_idled &= turn == Turn::Idled;
                if turn == Turn::Finished {
                    any_finished = true;
                    spare.push(resident.remove(index));
                } else {
                    index += 1;
                }
            }
            if self.global_barrier.0 >= self.global_barrier.1 {
                resident
                    .iter_mut()
                    .for_each(|group| group.release(State::AtGlobalBarrier));
                (self.global_barrier, all_idled) = ((0, u32::MAX), false);
            }
            wanted = if any_finished {
                1
            } else {
                (2 * resident.len()).min(most)
            };
            idle_rounds = if all_idled {
                idle_rounds.saturating_add(1)
            } else {
                0
            };
            if idle_rounds >= IDLE_ROUNDS {
                std::thread::sleep(IDLE_PAUSE);
            }
        }
        Ok(Outcome::Finished {
            wave_instructions: self.machine.executed,
            atomic_updates: self.machine.atomic_updates,
        })
    }

    fn start(&self, group: &mut Workgroup, id: [u32; 3], die: u32, slot: usize) {
        let size = [0, 1, 2].map(|axis| {
            let full = u32::from(self.dispatch.workgroup_size[axis]);
            full.min(self.dispatch.grid_size[axis] - id[axis] * full)
        });
        let count = size.iter().product::<u32>().div_ceil(self.kernel.lanes);
        group.id = id;
        group.lds.resize(
            (self.dispatch.group_segment_size as usize).next_multiple_of(LDS_GRANULE),
            0,
        );
        group.waves.resize_with(count as usize, || {
            (Wave::new(self.kernel.lanes), State::Ready)
        });
        for ((wave, state), index) in group.waves.iter_mut().zip(0..) {
            self.kernel.start(
                wave,
                Position {
                    workgroup: id,
                    size,
                    wave: index,
                },
            );
            (wave.die, wave.slot) = (die, slot as u32 * count + index);
            *state = State::Ready;
        }
    }

    fn turn(&mut self, group: &mut Workgroup) -> Result<Turn, Crash> {
        let start = self.machine.executed;
        let (mut waiting, mut busy) = (false, false);
        loop {
            for (wave, state) in group
                .waves
                .iter_mut()
                .filter(|(_, state)| *state == State::Ready)
            {
                let before = self.machine.executed;
                let stop = self
                    .machine
                    .run(&mut self.code, wave, &mut group.lds, WAVE_TURN);
                let stop = stop.map_err(|cause| Crash {
                    cause,
                    address: wave.pc,
                    workgroup: group.id,
                })?;
                waiting |= matches!(stop, Stop::Sleep | Stop::Polling);
                busy |= stop != Stop::Sleep || self.machine.executed - before > BETWEEN_SLEEPS;
                *state = match stop {
                    Stop::Preempted | Stop::Polling | Stop::Sleep => State::Ready,
                    Stop::Barrier => State::AtBarrier,
                    Stop::End => State::Ended,
                    Stop::GlobalBarrier { waves } => {
                        self.global_barrier = (self.global_barrier.0 + 1, waves);
                        State::AtGlobalBarrier
                    }
                };
            }
            if group.waves.iter().all(|&(_, state)| state == State::Ended) {
                return Ok(Turn::Finished);
            }
            if group
                .waves
                .iter()
                .all(|(_, state)| matches!(state, State::AtBarrier | State::Ended))
            {
                group.release(State::AtBarrier);
            }
            waiting |= group
                .waves
                .iter()
                .any(|&(_, state)| state == State::AtGlobalBarrier);
            if waiting || self.machine.executed - start >= WORKGROUP_TURN {
                return Ok(if busy { Turn::Worked } else { Turn::Idled });
            }
        }
    }
}

impl Workgroup {
    fn release(&mut self, from: State) {
        for (_, state) in self.waves.iter_mut().filter(|(_, state)| *state == from) {
            *state = State::Ready;
        }
    }
}
