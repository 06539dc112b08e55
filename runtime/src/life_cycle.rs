//! How far the process is on its way to exit. Each vendor has a life cycle of its own beside this one,
//! and `docs/architecture.md` draws them all.

use crate::atomic_state::{AtomicState, State};

pub static PROCESS: AtomicState<ProcessState> = AtomicState::new();

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProcessState {
    phase: Phase,
    /// The [`GpuUse`]s that have registered the exit handler since the last module was opened.
    armed_by: u8,
    /// Those that ever have.
    seen: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Running,
    /// A kernel outlasted the wait at exit, or at the end of a GPU runtime. Several drains follow
    /// that one, and each would wait as long again, so none waits any more.
    Stuck,
    /// The first drain of the exit is over. More follow, for what destructors launch.
    Exiting,
    ExitingStuck,
}

/// A sign that the program uses a GPU.
#[derive(Clone, Copy)]
pub enum GpuUse {
    HsaCodeLoaded = 1,
    HsaQueueMade = 2,
    CudaStarted = 4,
    CudaCodeUsed = 8,
}

#[derive(Clone, Copy)]
pub enum Event {
    ModuleOpened,
    GpuUsed(GpuUse),
    GaveUpAtExit,
    DrainedAtExit,
}

impl ProcessState {
    pub fn is_exiting(self) -> bool {
        matches!(self.phase, Phase::Exiting | Phase::ExitingStuck)
    }

    pub fn waits_for_kernels(self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Exiting)
    }

    pub fn is_armed_by(self, sign: GpuUse) -> bool {
        self.armed_by & sign as u8 != 0
    }

    pub fn has_seen(self, sign: GpuUse) -> bool {
        self.seen & sign as u8 != 0
    }
}

impl State for ProcessState {
    type Event = Event;

    fn after(mut self, event: Event) -> Self {
        match (event, self.phase) {
            (Event::ModuleOpened, _) => self.armed_by = 0,
            (Event::GpuUsed(sign), _) => {
                self.armed_by |= sign as u8;
                self.seen |= sign as u8;
            }
            (Event::GaveUpAtExit, Phase::Running) => self.phase = Phase::Stuck,
            (Event::DrainedAtExit, Phase::Running) => self.phase = Phase::Exiting,
            (Event::GaveUpAtExit, Phase::Exiting) | (Event::DrainedAtExit, Phase::Stuck) => {
                self.phase = Phase::ExitingStuck
            }
            (Event::GaveUpAtExit | Event::DrainedAtExit, _) => {}
        }
        self
    }

    fn pack(self) -> [u8; 8] {
        [self.phase as u8, self.armed_by, self.seen, 0, 0, 0, 0, 0]
    }

    fn unpack([phase, armed_by, seen, ..]: [u8; 8]) -> Self {
        use Phase::*;
        let phase = [Running, Stuck, Exiting, ExitingStuck][usize::from(phase)];
        Self {
            phase,
            armed_by,
            seen,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Event::*;
    use super::*;
    use crate::atomic_state::after_all;

    #[test]
    fn neither_the_exit_nor_giving_up_is_ever_undone() {
        for (events, is_exiting, waits) in [
            (&[][..], false, true),
            (&[GaveUpAtExit, GaveUpAtExit], false, false),
            (&[DrainedAtExit, DrainedAtExit], true, true),
            (&[GaveUpAtExit, DrainedAtExit, DrainedAtExit], true, false),
            (&[DrainedAtExit, GaveUpAtExit, ModuleOpened], true, false),
        ] {
            let state: ProcessState = after_all(events);
            assert_eq!(
                (state.is_exiting(), state.waits_for_kernels()),
                (is_exiting, waits)
            );
        }
    }

    #[test]
    fn each_use_arms_the_exit_once_for_each_module() {
        let uses = [
            GpuUse::HsaCodeLoaded,
            GpuUse::HsaQueueMade,
            GpuUse::CudaStarted,
            GpuUse::CudaCodeUsed,
        ];
        let armed =
            |events: &[Event]| uses.map(|sign| after_all::<ProcessState>(events).is_armed_by(sign));
        let [first, second, _, last] = uses.map(GpuUsed);
        assert_eq!(armed(&[]), [false; 4]);
        assert_eq!(armed(&[first, last]), [true, false, false, true]);
        assert_eq!(
            armed(&[first, ModuleOpened, second]),
            [false, true, false, false]
        );
        let state: ProcessState = after_all(&[first, ModuleOpened]);
        assert_eq!(
            uses.map(|sign| state.has_seen(sign)),
            [true, false, false, false]
        );
    }

    #[test]
    fn one_of_several_threads_is_first() {
        let state = AtomicState::<ProcessState>::new();
        let sign = GpuUse::CudaStarted;
        let firsts = std::thread::scope(|scope| {
            let arm = || !state.apply(GpuUsed(sign)).is_armed_by(sign);
            [(); 8]
                .map(|()| scope.spawn(arm))
                .map(|thread| thread.join().unwrap())
        });
        assert_eq!(firsts.iter().filter(|&&is_first| is_first).count(), 1);
    }
}
