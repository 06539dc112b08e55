//! Matrix products, whose elements are spread over the registers of a whole wave.

use crate::families::{Rounding, Value, scale_factor};
use crate::instruction::{Element, Layout, Matrix, Place};
use crate::wave::{Spot, Wave};

/// A lane holds no more than this many bits of a line in one piece, unless its elements are below a byte.
const PIECE_BITS: usize = 128;
/// The elements of a line that share a scale.
const SCALED_TOGETHER: usize = 32;

const A: usize = 0;
const B: usize = 1;

pub fn load_scales(wave: &mut Wave, sources: &[(Place, u8); 2]) {
    wave.matrix_scales = sources.map(|(place, first_bit)| {
        std::array::from_fn(|lane| wave.field(place, (lane, first_bit.into()), 8) as u8)
    });
}

pub fn multiply(wave: &mut Wave, matrix: &Matrix) {
    let Matrix {
        size, blocks, sum, ..
    } = *matrix;
    let mut results = Vec::with_capacity(blocks * size * size);
    for block in 0..blocks {
        let columns: Vec<_> = (0..size).map(|j| line(wave, matrix, B, block, j)).collect();
        for i in 0..size {
            let row = line(wave, matrix, A, block, i);
            for (j, column) in columns.iter().enumerate() {
                let spot = sum_spot(matrix, wave.lanes(), block, i, j);
                let addend = match matrix.addend {
                    Place::Vector(_) => wave.field(matrix.addend, spot, sum.bits()),
                    Place::Scalar(source) => wave.read(source),
                };
                let addend = value(addend, sum, matrix.negates[2]);
                let total = row
                    .iter()
                    .fold(addend, |total, &(k, a)| a.mul_add(column[k].1, total));
                results.push((spot, encode(total, matrix)));
            }
        }
    }
    for (spot, bits) in results {
        wave.set_field(matrix.destination, spot, sum.bits(), bits);
    }
}

/// The stored elements of a row of A or a column of B, each with its place in that line.
fn line(
    wave: &Wave,
    matrix: &Matrix,
    factor: usize,
    block: usize,
    line: usize,
) -> Vec<(usize, f64)> {
    let (register, element) = matrix.factors[factor];
    let halved = factor == A && matches!(matrix.layout, Layout::Sparse { .. });
    let stored = matrix.depth >> usize::from(halved);
    let entry = |k: usize| {
        let (lane, index) = factor_position(matrix, factor, stored, [block, line, k]);
        let bits = wave.field(
            Place::Vector(register),
            (lane, index * element.bits()),
            element.bits(),
        );
        let value = value(bits, element, matrix.negates[factor]);
        match matrix.layout {
            Layout::Sparse { indices, first_bit } if halved => {
                let within_four =
                    wave.field(Place::Vector(indices), (lane, first_bit + 2 * index), 2);
                (k / 2 * 4 + within_four as usize, value)
            }
            Layout::Scaled => {
                let lane = line + matrix.size * (k / SCALED_TOGETHER);
                (k, value * scale_factor(wave.matrix_scales[factor][lane]))
            }
            _ => (k, value),
        }
    };
    (0..stored).map(entry).collect()
}

/// The lane that holds element `k` of a line's `stored`, and which of that lane's elements it is.
fn factor_position(
    matrix: &Matrix,
    factor: usize,
    stored: usize,
    [block, line, k]: [usize; 3],
) -> (usize, usize) {
    let (block, rearrangement) = match matrix.layout {
        Layout::Wmma { .. } => return (line, k),
        Layout::Mfma { group, chosen, .. } if factor == A => {
            ((block >> group << group) + chosen, 0)
        }
        Layout::Mfma { b_lanes, .. } => (block, b_lanes as usize),
        Layout::Sparse { .. } | Layout::Scaled => (block, 0),
    };
    let sharing_lanes = 64 / (matrix.size * matrix.blocks);
    let (per_lane, bits) = (stored / sharing_lanes, matrix.factors[factor].1.bits());
    let piece = if bits < 8 {
        per_lane
    } else {
        per_lane.min(PIECE_BITS / bits)
    };
    let lane = line + matrix.size * (block + matrix.blocks * (k / piece % sharing_lanes));
    let lane = match rearrangement {
        0 => lane,
        half @ (1 | 2) => 32 * (half - 1) + lane % 32,
        3 => (lane + 16) % 64,
        quarter => 16 * (quarter - 4) + lane % 16,
    };
    (lane, k / piece / sharing_lanes * piece + k % piece)
}

fn sum_spot(matrix: &Matrix, lanes: usize, block: usize, i: usize, j: usize) -> Spot {
    let Matrix { size, blocks, .. } = *matrix;
    match matrix.layout {
        Layout::Wmma { high, .. } => {
            let half = if high && matrix.sum.bits() == 16 {
                16
            } else {
                0
            };
            ((size * i + j) % lanes, (size * i / lanes) * 32 + half)
        }
        _ if matrix.sum == Element::Double => {
            let at = j + size * (block + blocks * i);
            (at % lanes, at / lanes * 64)
        }
        _ => {
            // Each lane takes four consecutive rows of a column at a time.
            let at = j + size * (i / 4 + size / 4 * block);
            (at % lanes, (at / lanes * 4 + i % 4) * 32)
        }
    }
}

/// Integer sums stay far below 2^53, so they are exact too.
fn value(bits: u64, element: Element, negate: bool) -> f64 {
    let value = match element {
        Element::Float(format) => format.widen(bits as u32),
        Element::ShortSingle => f32::unpack(bits & !0x1fff).into(),
        Element::Double => f64::unpack(bits),
        Element::Integer {
            bits: width,
            signed: true,
        } => ((bits as i64) << (64 - width) >> (64 - width)) as f64,
        Element::Integer { signed: false, .. } => bits as f64,
    };
    if negate { -value } else { value }
}

fn encode(total: f64, matrix: &Matrix) -> u64 {
    match matrix.sum {
        Element::Float(format) => format.narrow(total, Rounding::default()).into(),
        Element::ShortSingle => (total as f32).pack(),
        Element::Double => total.pack(),
        Element::Integer { .. } if matches!(matrix.layout, Layout::Wmma { clamp: true, .. }) => {
            (total as i32).pack()
        }
        Element::Integer { .. } => total as i64 as u64,
    }
}
