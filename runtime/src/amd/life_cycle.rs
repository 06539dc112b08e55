//! Whether HSA may be called, and how its calls reach our hooks. `docs/architecture.md` has the diagram.

use super::bindings::hsa::Hsa;
use crate::atomic_state::{AtomicState, State};

pub static HSA: AtomicState<HsaState> = AtomicState::new();

/// The library, if the program has started it and we may call it now.
pub fn running() -> Option<&'static Hsa> {
    let is_open = || HSA.get().phase == Phase::Open;
    // The second look notices a start that began after the first.
    Hsa::bound().filter(|hsa| is_open() && hsa.is_started() && is_open())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HsaState {
    phase: Phase,
    route: Route,
    /// Whether a drain is sure to run at exit before HSA's static destructors do.
    pub is_teardown_guarded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    /// HSA itself can be asked whether it is running.
    Open,
    /// This many threads are starting it. ROCm 6.3 says that it is running as soon as `hsa_init`
    /// has begun, long before its agents can be walked.
    Starting(u16),
    /// It is being shut down or torn down, although it may still say that it is running.
    Closed,
    /// The same as `Starting`, but it stays closed afterwards unless it is reopened meanwhile.
    StartingClosed(u16),
}

/// Which of the two sets of hooks does the work.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    /// Those in the import slots of HSA's callers.
    Imports,
    /// Those in HSA's own table. They have seen `users` calls of `hsa_init` that no `hsa_shut_down`
    /// has balanced.
    Table { users: u32 },
}

#[derive(Clone, Copy)]
pub enum Event {
    /// A thread has called `hsa_init` while HSA was not running.
    StartBegan,
    StartEnded,
    /// `OnLoad`: HSA is starting, and our hooks are in its table.
    TableLent,
    /// A later `hsa_init` has succeeded, through the table.
    UserCame,
    /// `hsa_shut_down` has been called, through the table.
    UserLeaving,
    /// `OnUnload`: the last user has gone.
    TableReturned,
    Close,
    Reopen,
    TeardownGuarded,
}

impl Phase {
    fn new(is_closed: bool, starters: u16) -> Self {
        match (is_closed, starters) {
            (false, 0) => Self::Open,
            (false, _) => Self::Starting(starters),
            (true, 0) => Self::Closed,
            (true, _) => Self::StartingClosed(starters),
        }
    }

    fn starters(self) -> u16 {
        match self {
            Self::Open | Self::Closed => 0,
            Self::Starting(starters) | Self::StartingClosed(starters) => starters,
        }
    }
}

impl HsaState {
    pub fn is_closed(self) -> bool {
        matches!(self.phase, Phase::Closed | Phase::StartingClosed(_))
    }

    /// If so, the hooks in import slots only pass calls on.
    pub fn has_table(self) -> bool {
        self.route != Route::Imports
    }

    /// How many users of HSA the table's hooks know of.
    pub fn users(self) -> u32 {
        match self.route {
            Route::Imports => 0,
            Route::Table { users } => users,
        }
    }
}

impl State for HsaState {
    type Event = Event;

    fn after(mut self, event: Event) -> Self {
        let (is_closed, starters) = (self.is_closed(), self.phase.starters());
        match (event, &mut self.route) {
            (Event::StartBegan, _) => self.phase = Phase::new(is_closed, starters.wrapping_add(1)),
            (Event::StartEnded, _) => self.phase = Phase::new(is_closed, starters.wrapping_sub(1)),
            (Event::Close, _) => self.phase = Phase::new(true, starters),
            (Event::Reopen, _) => self.phase = Phase::new(false, starters),
            (Event::TableLent, route) => {
                *route = Route::Table { users: 1 };
                self.phase = Phase::new(false, starters);
            }
            (Event::UserCame, Route::Table { users }) => *users = users.saturating_add(1),
            // Only HSA knows that a user was the last, and it says so with `OnUnload`.
            (Event::UserLeaving, Route::Table { users }) => *users -= u32::from(*users > 1),
            (Event::TableReturned, Route::Table { users }) => *users = 0,
            (Event::UserCame | Event::UserLeaving | Event::TableReturned, Route::Imports) => {}
            (Event::TeardownGuarded, _) => self.is_teardown_guarded = true,
        }
        self
    }

    fn pack(self) -> [u8; 8] {
        let [a, b, c, d] = self.users().to_ne_bytes();
        let [e, f] = self.phase.starters().to_ne_bytes();
        let phase_and_route = u8::from(self.is_closed()) | u8::from(self.has_table()) << 1;
        [
            a,
            b,
            c,
            d,
            e,
            f,
            phase_and_route,
            self.is_teardown_guarded.into(),
        ]
    }

    fn unpack([a, b, c, d, e, f, phase_and_route, is_guarded]: [u8; 8]) -> Self {
        let users = u32::from_ne_bytes([a, b, c, d]);
        Self {
            phase: Phase::new(phase_and_route & 1 != 0, u16::from_ne_bytes([e, f])),
            route: match phase_and_route & 2 {
                0 => Route::Imports,
                _ => Route::Table { users },
            },
            is_teardown_guarded: is_guarded != 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Event::*;
    use super::*;
    use crate::atomic_state::after_all;

    fn state(events: &[Event]) -> HsaState {
        after_all(events)
    }

    #[test]
    fn it_is_open_only_when_every_start_has_ended() {
        assert_eq!(state(&[]).phase, Phase::Open);
        assert_eq!(state(&[StartBegan; 300]).phase, Phase::Starting(300));
        let one_left = [StartBegan, StartBegan, TableLent, StartEnded];
        assert_eq!(state(&one_left).phase, Phase::Starting(1));
        assert_eq!(state(&one_left).after(StartEnded).phase, Phase::Open);
    }

    #[test]
    fn a_start_alone_does_not_reopen_it() {
        for (events, phase) in [
            (&[Close, StartBegan][..], Phase::StartingClosed(1)),
            (&[Close, StartBegan, StartEnded], Phase::Closed),
            (&[StartBegan, Close, StartEnded], Phase::Closed),
            (&[Close, StartBegan, TableLent], Phase::Starting(1)),
            (&[Close, Reopen], Phase::Open),
        ] {
            assert_eq!(state(events).phase, phase);
        }
    }

    #[test]
    fn the_last_user_counts_until_hsa_takes_its_table_back() {
        for (events, users) in [
            (&[TableLent, UserCame, UserCame][..], 3),
            (&[TableLent, UserCame, UserLeaving], 1),
            (&[TableLent, UserLeaving, UserLeaving], 1),
            (&[TableLent, UserLeaving, TableReturned], 0),
            (&[TableLent, UserCame, TableReturned, TableLent], 1),
        ] {
            assert_eq!(state(events).route, Route::Table { users });
        }
        let without_table = state(&[UserCame, UserLeaving, TableReturned]);
        assert_eq!(without_table, state(&[]));
    }

    #[test]
    fn the_teardown_stays_guarded_over_a_restart() {
        assert!(!state(&[TableLent, Close]).is_teardown_guarded);
        assert!(state(&[TeardownGuarded, TableReturned, Close, TableLent]).is_teardown_guarded);
    }
}
