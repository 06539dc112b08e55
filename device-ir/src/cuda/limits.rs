//! Which limit a kernel needs, given the registers that it takes with counting and without.

use std::collections::HashMap;
use std::ops::RangeInclusive;

/// The most registers that a thread may take.
pub(crate) const CAP_ATTRIBUTE: &str = "nvvm.maxnreg";
/// How many blocks a multiprocessor must be able to hold.
pub(super) const BLOCKS_ATTRIBUTE: &str = "nvvm.minctasm";

/// The most registers for a thread at each of the largest block sizes, from 1,024 threads down.
const CAPS: [u32; 7] = [64, 72, 80, 96, 128, 168, 255];
/// The most registers for a thread with which a multiprocessor holds all its warps.
const FULL_OCCUPANCY: u32 = 32;
/// So few more that `ptxas` may do without them and not spill.
const JUST_OVER: RangeInclusive<u32> = 33..=38;
/// The registers by which the plain usage may be too high. It is of a unit with its counting taken
/// out again, which is not quite the code of an uninstrumented build.
const MARGIN: u32 = 8;
/// With no more resident blocks than this, one more is worth a small spill.
const FEW_BLOCKS: u32 = 2;
const SMALL_SPILL_BYTES: u32 = 32;

#[derive(Debug, PartialEq)]
pub(super) enum Limit {
    /// The most registers. The kernel might not launch otherwise.
    Cap(u32),
    /// An attribute that is only for speed, and is taken off again if the kernel then spills too much.
    Squeeze {
        attribute: &'static str,
        value: u32,
        most_spilled_bytes: u32,
    },
}

/// What `ptxas` gives a kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub registers: u32,
    pub spilled_bytes: u32,
}

/// By kernel. Empty if `ptxas` cannot be asked.
pub type Usages = HashMap<String, Usage>;

/// `threads` is the kernel's launch bound, `plain` its usage without counting and `now` that with it.
/// For a usage that is unknown, the worst is assumed.
pub(super) fn limit(
    threads: Option<u32>,
    plain: Option<Usage>,
    now: Option<Usage>,
) -> Option<Limit> {
    let Usage {
        registers,
        spilled_bytes,
    } = plain.unwrap_or(Usage {
        registers: 1,
        spilled_bytes: 0,
    });
    let now = now.map(|usage| usage.registers);
    if let Some(threads) = threads {
        let blocks = resident_blocks(now?, threads);
        return (blocks <= FEW_BLOCKS && blocks < resident_blocks(registers, threads)).then_some(
            Limit::Squeeze {
                attribute: BLOCKS_ATTRIBUTE,
                value: blocks + 1,
                most_spilled_bytes: spilled_bytes + SMALL_SPILL_BYTES,
            },
        );
    }
    let cap = cap_for(registers);
    if now.is_none_or(|count| count > cap) {
        return Some(Limit::Cap(cap));
    }
    (registers <= FULL_OCCUPANCY && JUST_OVER.contains(&now?)).then_some(Limit::Squeeze {
        attribute: CAP_ATTRIBUTE,
        value: FULL_OCCUPANCY,
        most_spilled_bytes: 0,
    })
}

/// How many threads a multiprocessor holds.
///
/// Each quarter of it has 16,384 registers, given out 8 a thread at a time.
pub(crate) fn resident_threads(registers: u32) -> u32 {
    16384 / (32 * registers.next_multiple_of(8).max(FULL_OCCUPANCY)) * 4 * 32
}

fn resident_blocks(registers: u32, threads: u32) -> u32 {
    resident_threads(registers) / threads.max(1).next_multiple_of(32)
}

/// The lowest cap that the kernel kept to without counting.
fn cap_for(plain_registers: u32) -> u32 {
    let fitting = CAPS.into_iter().find(|cap| cap + MARGIN >= plain_registers);
    fitting.unwrap_or(CAPS[CAPS.len() - 1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_never_costs_a_block_size() {
        let most_threads = |registers: u32| resident_threads(registers).min(1024);
        for plain in 1..=255 {
            assert!(
                most_threads(cap_for(plain)) >= most_threads(plain.saturating_sub(MARGIN).max(1))
            );
        }
        assert_eq!(
            [cap_for(30), cap_for(72), cap_for(73), cap_for(120)],
            [64, 64, 72, 128]
        );
    }

    #[test]
    fn only_a_kernel_that_loses_something_is_limited() {
        let limit = |threads, plain, now| {
            let usage = |registers| {
                Some(Usage {
                    registers,
                    spilled_bytes: 4,
                })
            };
            limit(threads, usage(plain), usage(now))
        };
        let squeeze = |attribute, value, most_spilled_bytes| {
            Some(Limit::Squeeze {
                attribute,
                value,
                most_spilled_bytes,
            })
        };
        assert_eq!(limit(None, 60, 70), Some(Limit::Cap(64)));
        assert_eq!(limit(None, 30, 36), squeeze(CAP_ATTRIBUTE, 32, 0));
        assert_eq!([limit(None, 30, 48), limit(None, 34, 36)], [None, None]);
        // 384 threads fit twice with 80 registers each, and once with 81 to 168.
        assert_eq!(limit(Some(384), 80, 110), squeeze(BLOCKS_ATTRIBUTE, 2, 36));
        assert_eq!(
            [limit(Some(384), 81, 160), limit(Some(128), 48, 64)],
            [None, None]
        );
    }
}
