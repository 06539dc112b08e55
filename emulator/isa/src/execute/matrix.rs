//! Matrix products, whose elements are spread over the registers of a whole wave.

use crate::families::{Float, Half, Value, brain_float};
use crate::instruction::{Element, Layout, Matrix, Place, Vgpr};
use crate::lanes;
use crate::wave::Wave;

/// A lane, and how many bits into that lane's run of registers.
type Spot = (usize, usize);

pub fn multiply(wave: &mut Wave, matrix: &Matrix) {
    let Matrix {
        size,
        depth,
        blocks,
        factors: [(a, a_type), (b, b_type)],
        sum,
        ..
    } = *matrix;
    let mut results = Vec::with_capacity(blocks * size * size);
    for block in 0..blocks {
        let factor = |first: bool, register, element| -> Vec<f64> {
            let spots = (0..size * depth)
                .map(|at| factor_spot(matrix, first, block, at / depth, at % depth));
            spots
                .map(|spot| value(read(wave, register, spot, element), element))
                .collect()
        };
        let (rows, columns) = (factor(true, a, a_type), factor(false, b, b_type));
        for (i, row) in rows.chunks(depth).enumerate() {
            for (j, column) in columns.chunks(depth).enumerate() {
                let spot = sum_spot(matrix, wave.lanes(), block, i, j);
                let addend = match matrix.addend {
                    Place::Vector(register) => read(wave, register, spot, sum),
                    Place::Scalar(source) => wave.read(source),
                };
                let total = row
                    .iter()
                    .zip(column)
                    .fold(value(addend, sum), |total, (a, &b)| a.mul_add(b, total));
                results.push((spot, encode(total, matrix)));
            }
        }
    }
    for ((lane, at), bits) in results {
        let register = usize::from(matrix.destination) + at / 32;
        let mask = (lanes::first(sum.bits() as u32) as u32) << (at % 32);
        let word = &mut wave.vectors[register][lane];
        *word = *word & !mask | (bits as u32) << (at % 32) & mask;
        if sum == Element::Double {
            wave.vectors[register + 1][lane] = (bits >> 32) as u32;
        }
    }
}

/// Element `k` of a row of A, or of a column of B.
fn factor_spot(matrix: &Matrix, first: bool, block: usize, line: usize, k: usize) -> Spot {
    let bits = matrix.factors[0].1.bits();
    let Layout::Mfma {
        group,
        chosen,
        b_lanes,
    } = matrix.layout
    else {
        return (line, k * bits);
    };
    let per_lane = matrix.blocks * matrix.size * matrix.depth / 64;
    let block = if first {
        (block >> group << group) + chosen
    } else {
        block
    };
    let lane = line + matrix.size * (block + matrix.blocks * (k / per_lane));
    let lane = match if first { 0 } else { b_lanes as usize } {
        0 => lane,
        half @ (1 | 2) => 32 * (half - 1) + lane % 32,
        3 => (lane + 16) % 64,
        quarter => 16 * (quarter - 4) + lane % 16,
    };
    (lane, k % per_lane * bits)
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
        Layout::Mfma { .. } if matrix.sum == Element::Double => {
            let at = j + size * (block + blocks * i);
            (at % lanes, at / lanes * 64)
        }
        Layout::Mfma { .. } => {
            // Each lane takes four consecutive rows of a column at a time.
            let at = j + size * (i / 4 + size / 4 * block);
            (at % lanes, (at / lanes * 4 + i % 4) * 32)
        }
    }
}

/// The bits from `spot` on. Those above the element's are left for `value` to ignore.
fn read(wave: &Wave, first: Vgpr, (lane, at): Spot, element: Element) -> u64 {
    let word = |index: usize| u64::from(wave.vectors[usize::from(first) + at / 32 + index][lane]);
    if element == Element::Double {
        word(0) | word(1) << 32
    } else {
        word(0) >> (at % 32)
    }
}

/// Integer sums stay far below 2^53, so they are exact too.
fn value(bits: u64, element: Element) -> f64 {
    match element {
        Element::Half => Half::unpack(bits).widen(),
        Element::BrainFloat => brain_float(bits as u16),
        Element::Single => f32::unpack(bits).widen(),
        Element::Double => f64::unpack(bits),
        Element::Integer {
            bits: width,
            signed: true,
        } => ((bits as i64) << (64 - width) >> (64 - width)) as f64,
        Element::Integer {
            bits: width,
            signed: false,
        } => (bits & lanes::first(width.into())) as f64,
    }
}

fn encode(total: f64, matrix: &Matrix) -> u64 {
    match matrix.sum {
        Element::Half => Half::narrow(total).pack(),
        Element::BrainFloat => {
            let single = f32::narrow(total).pack();
            (single + 0x7fff + (single >> 16 & 1)) >> 16
        }
        Element::Single => f32::narrow(total).pack(),
        Element::Double => total.pack(),
        Element::Integer { .. } if matches!(matrix.layout, Layout::Wmma { clamp: true, .. }) => {
            (total as i32).pack()
        }
        Element::Integer { .. } => total as i64 as u64,
    }
}
