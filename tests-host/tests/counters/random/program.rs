//! The functions of one program, for the frame in `fixtures/counters/random/`.

use super::writer::{self, Extras};
use gpu_pgo_tests_host::fixture;

/// Of a random one.
pub const KERNELS_IN_A_PROGRAM: usize = 12;

pub struct Program {
    pub name: String,
    pub text: String,
    pub kernels: usize,
    pub extras: Extras,
    /// It must be right with counters even where the plain build is wrong.
    pub is_mended: bool,
}

impl Program {
    /// Kernels that once went wrong.
    pub fn hard() -> Self {
        Self::fixed("hard", 10)
    }

    /// Nothing keeps hipRTC from dropping the vote in the last kernel, with counters or without.
    pub fn hard_without_votes() -> Self {
        Self::fixed("hard", 9)
    }

    /// Kernels for each way of counting without a vote.
    pub fn shortcuts() -> Self {
        Self::fixed("shortcuts", KERNELS_IN_A_PROGRAM)
    }

    /// Kernels for the ticks that a lane notes in a bit for each iteration.
    pub fn histories() -> Self {
        Self::fixed("histories", 6)
    }

    /// Kernels with selects outside loops, which are flags with a vote.
    pub fn selects() -> Self {
        Self::fixed("selects", 5)
    }

    pub fn fixed(name: &str, kernels: usize) -> Self {
        let file = fixture(&format!("counters/random/{name}.h"));
        Self {
            name: name.into(),
            text: std::fs::read_to_string(file).expect("a fixture"),
            kernels,
            extras: Extras::default(),
            is_mended: true,
        }
    }

    pub fn random(seed: u64) -> Self {
        let extras = Extras {
            cycles_with_two_entries: seed % 3 == 2,
            heap: seed % 11 == 10,
            tail_calls: seed % 5 == 3,
        };
        Self {
            name: format!("seed-{seed}"),
            text: writer::functions(seed, KERNELS_IN_A_PROGRAM, extras),
            kernels: KERNELS_IN_A_PROGRAM,
            extras,
            is_mended: false,
        }
    }

    /// The names of those whose counts are compared.
    pub fn functions(&self) -> impl Iterator<Item = String> + use<> {
        let names = |number| ["function", "pure"].map(|kind| format!("{kind}{number}"));
        (0..self.kernels).flat_map(names)
    }
}
