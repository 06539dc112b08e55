//! A state machine in one atomic word. It takes no lock, so it can be read and moved on in a forked
//! child, in a signal handler, and under any lock of the program's.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

pub trait State: Copy {
    type Event: Copy;

    /// The state that `event` leads to.
    fn after(self, event: Self::Event) -> Self;

    /// The first state must be all zeros.
    fn pack(self) -> [u8; 8];

    fn unpack(bytes: [u8; 8]) -> Self;
}

pub struct AtomicState<S>(AtomicU64, PhantomData<S>);

impl<S: State> AtomicState<S> {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0), PhantomData)
    }

    pub fn get(&self) -> S {
        S::unpack(self.0.load(Ordering::SeqCst).to_ne_bytes())
    }

    /// Returns the state *before* the event, which tells one of several racing threads that it was first.
    pub fn apply(&self, event: S::Event) -> S {
        let step =
            |word: u64| u64::from_ne_bytes(S::unpack(word.to_ne_bytes()).after(event).pack());
        let before = self.0.update(Ordering::SeqCst, Ordering::SeqCst, step);
        S::unpack(before.to_ne_bytes())
    }
}

/// Where `events` lead from the first state. Each step is checked to survive packing.
#[cfg(test)]
pub fn after_all<S: State + PartialEq + std::fmt::Debug>(events: &[S::Event]) -> S {
    let state = AtomicState::<S>::new();
    for &event in events {
        let before = state.apply(event);
        assert_eq!(state.get(), before.after(event));
    }
    state.get()
}
