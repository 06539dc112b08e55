//! Whether the program has started CUDA's driver. Each context has a life of its own, which
//! `source/contexts.rs` follows. `docs/architecture.md` has the diagram.

use crate::atomic_state::{AtomicState, State};

pub static CUDA: AtomicState<CudaState> = AtomicState::new();

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CudaState {
    /// No hooked call has succeeded. We call nothing and take no lock, so a fork can leave none held.
    Unused,
    Started,
    /// A kernel outlasted the wait at exit. The program's teardown goes on to unload its code, and
    /// each unload would wait as long again, so none waits any more.
    Stuck,
}

#[derive(Clone, Copy)]
pub enum Event {
    CallSucceeded,
    GaveUpAtExit,
}

impl State for CudaState {
    type Event = Event;

    fn after(self, event: Event) -> Self {
        match (self, event) {
            (Self::Unused, Event::CallSucceeded) => Self::Started,
            (Self::Started, Event::GaveUpAtExit) => Self::Stuck,
            _ => self,
        }
    }

    fn pack(self) -> [u8; 8] {
        [self as u8, 0, 0, 0, 0, 0, 0, 0]
    }

    fn unpack([state, ..]: [u8; 8]) -> Self {
        [Self::Unused, Self::Started, Self::Stuck][usize::from(state)]
    }
}

#[cfg(test)]
mod tests {
    use super::Event::*;
    use super::*;
    use crate::atomic_state::after_all;

    #[test]
    fn it_only_ever_moves_forward() {
        for (events, state) in [
            (&[][..], CudaState::Unused),
            (&[GaveUpAtExit], CudaState::Unused),
            (&[CallSucceeded, CallSucceeded], CudaState::Started),
            (&[CallSucceeded, GaveUpAtExit], CudaState::Stuck),
            (
                &[CallSucceeded, GaveUpAtExit, CallSucceeded],
                CudaState::Stuck,
            ),
        ] {
            assert_eq!(after_all::<CudaState>(events), state);
        }
    }
}
