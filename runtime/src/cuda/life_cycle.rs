//! Whether the program has started CUDA's driver, and whether we saw it do so. Each context has a life
//! of its own, which `source/contexts.rs` follows. `docs/cuda.md` has the diagram.

use crate::atomic_state::{AtomicState, State};

pub static CUDA: AtomicState<CudaState> = AtomicState::new();

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CudaState {
    pub phase: Phase,
    /// A kernel outlasted the wait at exit. The program's teardown goes on to unload its code, and
    /// each unload would wait as long again, so none waits any more.
    pub is_stuck: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// In this phase and the next we take no lock, so a fork can leave none held.
    Unused,
    /// A hooked `cuInit` has begun.
    Starting,
    Started,
    /// It has a caller that our hooks do not reach, so there may be references to contexts, stream
    /// captures and code that we do not know of.
    StartedUnseen,
}

#[derive(Clone, Copy)]
pub enum Event {
    StartBegan,
    /// A hooked call of the driver's.
    CallSucceeded,
    /// The driver has told us that it is running.
    FoundRunning,
    /// A call of a CUDA runtime has succeeded that has none of our stand-ins.
    RanUnseen,
    GaveUpAtExit,
}

impl CudaState {
    pub fn is_started(self) -> bool {
        matches!(self.phase, Phase::Started | Phase::StartedUnseen)
    }

    pub fn has_unseen_callers(self) -> bool {
        self.phase == Phase::StartedUnseen
    }
}

impl State for CudaState {
    type Event = Event;

    fn after(mut self, event: Event) -> Self {
        match (self.phase, event) {
            (Phase::Unused, Event::StartBegan) => self.phase = Phase::Starting,
            (Phase::Starting, Event::CallSucceeded) => self.phase = Phase::Started,
            (Phase::Unused, Event::CallSucceeded | Event::FoundRunning) | (_, Event::RanUnseen) => {
                self.phase = Phase::StartedUnseen
            }
            (_, Event::GaveUpAtExit) => self.is_stuck = true,
            _ => {}
        }
        self
    }

    fn pack(self) -> [u8; 8] {
        [self.phase as u8, self.is_stuck.into(), 0, 0, 0, 0, 0, 0]
    }

    fn unpack([phase, is_stuck, ..]: [u8; 8]) -> Self {
        use Phase::*;
        Self {
            phase: [Unused, Starting, Started, StartedUnseen][usize::from(phase)],
            is_stuck: is_stuck != 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Event::*;
    use super::Phase::*;
    use super::*;
    use crate::atomic_state::after_all;

    #[test]
    fn a_start_is_unseen_unless_a_hooked_one_began_first() {
        for (events, phase) in [
            (&[][..], Unused),
            (&[StartBegan, FoundRunning], Starting),
            (&[StartBegan, CallSucceeded, FoundRunning], Started),
            (&[CallSucceeded], StartedUnseen),
            (&[FoundRunning, StartBegan, CallSucceeded], StartedUnseen),
            (&[StartBegan, CallSucceeded, RanUnseen], StartedUnseen),
        ] {
            let is_stuck = false;
            assert_eq!(
                after_all::<CudaState>(events),
                CudaState { phase, is_stuck }
            );
        }
        assert!(after_all::<CudaState>(&[CallSucceeded, GaveUpAtExit, CallSucceeded]).is_stuck);
    }
}
