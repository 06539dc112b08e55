//! Launch values: the arguments and sizes that kernels were most often launched with.
//!
//! A kernel keeps them in a [`table`] on the device. A drain adds what is new there to a [`file`](mod@file).

pub mod file;
pub mod table;

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Of one kernel. The first so many are recorded.
pub const MOST_SOURCES: usize = 128;
/// A sum keeps so many values of each source, and forgets the rarer ones.
const MOST_KEPT_VALUES: usize = 8;

/// Where a launch value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The threads along each side of a block, packed as [`SIDES`] says.
    Block,
    /// The blocks along each side of the grid, likewise.
    Grid,
    /// An argument, or the field of one that starts `offset` bytes into it.
    Argument { index: u16, offset: u32, bytes: u8 },
}

/// The first bit and the number of bits of the sides x, y and z in a value.
pub const SIDES: [(u32, u32); 3] = [(0, 32), (32, 16), (48, 16)];

/// The x, y and z of a block or a grid.
pub fn sides(value: u64) -> [u64; 3] {
    SIDES.map(|(shift, bits)| value >> shift & ((1 << bits) - 1))
}

/// A kernel whose arguments change is another kernel.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kernel {
    /// Its symbol, as LLVM's IR spells it: all in printable ASCII.
    pub name: String,
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    /// Its bits, extended with zeros.
    pub value: u64,
    /// At least so many launches had it.
    pub launches: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launches {
    pub count: u64,
    /// For each source, with the most frequent first.
    pub values: Vec<Vec<Seen>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaunchValues(pub BTreeMap<Kernel, Launches>);

impl LaunchValues {
    pub fn add(&mut self, kernel: Kernel, more: Launches) {
        let sum = self.0.entry(kernel).or_default();
        sum.count = sum.count.saturating_add(more.count);
        sum.values.resize(more.values.len(), Vec::new());
        for (values, more) in sum.values.iter_mut().zip(more.values) {
            for new in more {
                match values.iter_mut().find(|seen| seen.value == new.value) {
                    Some(seen) => seen.launches = seen.launches.saturating_add(new.launches),
                    None => values.push(new),
                }
            }
            values.sort_unstable_by_key(|seen| (Reverse(seen.launches), seen.value));
            values.truncate(MOST_KEPT_VALUES);
        }
    }

    pub fn add_all(&mut self, more: Self) {
        for (kernel, launches) in more.0 {
            self.add(kernel, launches);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn kernel() -> Kernel {
        let field = Source::Argument {
            index: 2,
            offset: 12,
            bytes: 4,
        };
        Kernel {
            name: "a kernel".into(),
            sources: vec![Source::Block, Source::Grid, field],
        }
    }

    /// Launches of [`kernel`] with only these values of its field, each with its count.
    pub(super) fn launched(count: u64, values: &[(u64, u64)]) -> LaunchValues {
        let seen = (values.iter()).map(|&(value, launches)| Seen { value, launches });
        let values = vec![Vec::new(), Vec::new(), seen.collect()];
        LaunchValues([(kernel(), Launches { count, values })].into())
    }

    #[test]
    fn a_sum_has_the_most_frequent_values_first() {
        let mut sum = launched(5, &[(7, 3), (8, 2)]);
        sum.add_all(launched(4, &[(8, 3), (9, 1)]));
        assert_eq!(sum, launched(9, &[(8, 5), (7, 3), (9, 1)]));
        for value in 10..100 {
            sum.add_all(launched(1, &[(value, 1)]));
        }
        let values = &sum.0[&kernel()].values[2];
        assert_eq!((values.len(), values[0].value), (MOST_KEPT_VALUES, 8));
    }

    #[test]
    fn sides_unpack() {
        assert_eq!(sides(3 << 48 | 2 << 32 | 70_000), [70_000, 2, 3]);
    }
}
