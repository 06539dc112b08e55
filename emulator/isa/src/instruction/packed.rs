//! Instructions whose operands are runs of registers, packed with elements of any width.

use arrayvec::ArrayVec;

use super::{Place, Vgpr};
use crate::families::FloatFormat;

/// `D = A × B + C`, in `blocks` independent products of size × depth by depth × size.
pub struct Matrix {
    pub layout: Layout,
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
    pub factors: [(Vgpr, Element); 2],
    pub addend: Place,
    pub destination: Vgpr,
    pub sum: Element,
    /// For A, B and C.
    pub negates: [bool; 3],
}

#[derive(Clone, Copy)]
pub enum Layout {
    /// A group of `2^group` blocks all use the A of its member `chosen`; `b_lanes` rearranges B.
    Mfma {
        group: u32,
        chosen: usize,
        b_lanes: u32,
    },
    /// A holds two of every four elements. From `first_bit` on, two bits of `indices` give each one's place.
    Sparse { indices: Vgpr, first_bit: usize },
    /// Every 32 elements of a line share one of the scales that the wave loaded last.
    Scaled,
    /// 16-bit sums live in one half of their registers.
    Wmma { high: bool, clamp: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Float(FloatFormat),
    /// An f32 of which only ten bits of the fraction count (xf32).
    ShortSingle,
    Double,
    Integer {
        bits: u8,
        signed: bool,
    },
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Self::Float(format) => format.bits(),
            Self::ShortSingle => 32,
            Self::Double => 64,
            Self::Integer { bits, .. } => bits.into(),
        }
    }
}

/// Converts `count` floats in each lane, and leaves the destination's other bits as they are.
pub struct Conversion {
    pub from: FloatFormat,
    pub to: FloatFormat,
    pub count: usize,
    /// With two sources, the elements come from each in turn.
    pub sources: ArrayVec<Run, 2>,
    pub destination: Vgpr,
    pub first_bit: usize,
    /// An f32 whose exponent multiplies what is widened, and divides what is narrowed.
    pub scale: Option<Place>,
    /// Makes the rounding stochastic.
    pub seed: Option<Place>,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub place: Place,
    pub first_bit: usize,
    pub absolute: bool,
    pub negate: bool,
}

/// What a load goes on to do with its data.
#[derive(Clone, Copy)]
pub enum Delivery {
    /// Each lane stores it after its neighbour's, from M0 plus `offset` on.
    IntoLds { offset: u32 },
    /// Each 16 lanes have read a tile by rows of 16 elements, and each lane keeps one column.
    Transposed { element_bits: usize },
}
