//! A word for each lane of a wave, and masks with a bit for each.

use std::ops::{Deref, DerefMut};

pub const MAX_LANES: usize = 64;

/// A vector register. A wave of 32 uses the first half.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Lanes(pub [u32; MAX_LANES]);

pub static ZERO: Lanes = Lanes([0; MAX_LANES]);

pub static INDICES: Lanes = {
    let mut indices = [0; MAX_LANES];
    let mut lane = 0;
    while lane < MAX_LANES {
        indices[lane] = lane as u32;
        lane += 1;
    }
    Lanes(indices)
};

/// Each lane's bit within its half of a mask. Shifts by the lane number would not vectorise on every CPU.
const BIT: [u32; 32] = {
    let mut bits = [0; 32];
    let mut lane = 0;
    while lane < 32 {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// A mask that is also kept as a word for each lane. It changes far less often than it is used.
#[derive(Default)]
pub struct Selection {
    mask: u64,
    words: Lanes,
}

impl Selection {
    /// Copies the lanes of `mask`.
    #[inline(always)]
    pub fn copy(&mut self, mask: u64, source: &Lanes, target: &mut Lanes) {
        if mask == u64::MAX {
            *target = *source;
        } else if mask == u32::MAX.into() {
            target[..32].copy_from_slice(&source[..32]);
        } else {
            if mask != self.mask {
                self.mask = mask;
                self.words.expand(mask);
            }
            for lane in 0..if mask >> 32 == 0 { 32 } else { 64 } {
                target[lane] ^= (target[lane] ^ source[lane]) & self.words[lane];
            }
        }
    }
}

impl Lanes {
    /// Makes the lanes of `mask` all ones and the others zero.
    #[inline(always)]
    pub fn expand(&mut self, mask: u64) {
        for (half, target) in self.0.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            for lane in 0..32 {
                target[lane] =
                    u32::from((mask >> (32 * half)) as u32 & BIT[lane] != 0).wrapping_neg();
            }
        }
    }

    /// The mask of the lanes that are all ones, where the others are zero.
    #[inline(always)]
    pub fn compress(&self) -> u64 {
        let (mut low, mut high) = (0, 0);
        for lane in 0..32 {
            low |= self[lane] & BIT[lane];
            high |= self[32 + lane] & BIT[lane];
        }
        u64::from(low) | u64::from(high) << 32
    }
}

impl Default for Lanes {
    fn default() -> Self {
        ZERO
    }
}

impl Deref for Lanes {
    type Target = [u32; MAX_LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn each(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % MAX_LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Visits the lanes of a mask. A whole wave gets a plain loop, which the compiler can unroll.
#[inline(always)]
pub fn try_each<E>(mask: u64, mut visit: impl FnMut(usize) -> Result<(), E>) -> Result<(), E> {
    if mask == u64::MAX || mask == u32::MAX.into() {
        for eight in 0..if mask == u64::MAX { 8 } else { 4 } {
            for lane in 0..8 {
                visit(8 * eight + lane)?;
            }
        }
        return Ok(());
    }
    each(mask).try_for_each(visit)
}

/// A mask of the lowest `count` bits, for a count up to 64.
#[inline(always)]
pub fn first(count: u32) -> u64 {
    1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1)
}
