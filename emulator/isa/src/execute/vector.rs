//! Vector arithmetic: gathers the sources, applies a formula to all lanes, and writes the active ones.

use crate::families::{Float, Half, MAX_SOURCES, Results, Sources, Type, Value};
use crate::instruction::{Field, Input, LANE_INDEX, M0, Output, Place, Rest, Shuffle, VectorAlu};
use crate::lanes::{self, INDICES, Lanes, ZERO};
use crate::wave::Wave;

/// Room for operands that are not simply registers, and for results.
#[derive(Default)]
pub struct Workbench {
    operands: [[Lanes; 2]; MAX_SOURCES],
    results: [Results; 2],
}

impl Workbench {
    #[inline(always)]
    pub fn single(&mut self, wave: &mut Wave, alu: &VectorAlu) {
        let moved;
        let alu = if alu.indexed != 0 || wave.indexing {
            moved = indexed(wave, alu);
            &moved
        } else {
            alu
        };
        let written = compute(wave, alu, &mut self.operands, &mut self.results[0]);
        commit(wave, alu, &mut self.results[0], written);
    }

    #[inline(always)]
    pub fn pair(&mut self, wave: &mut Wave, pair: &[VectorAlu; 2]) {
        for (alu, results) in pair.iter().zip(&mut self.results) {
            compute(wave, alu, &mut self.operands, results);
        }
        for (alu, results) in pair.iter().zip(&mut self.results) {
            commit(wave, alu, results, wave.exec());
        }
    }
}

/// The same operation, with M0 added to some register numbers.
#[cold]
fn indexed(wave: &mut Wave, alu: &VectorAlu) -> VectorAlu {
    let m0 = wave.word(M0);
    let operands = if wave.indexing {
        m0 >> 12
    } else {
        alu.indexed.into()
    };
    let mut moved = alu.clone();
    let inputs =
        moved
            .inputs
            .iter_mut()
            .take(3)
            .zip(0..)
            .filter_map(|(input, at)| match &mut input.place {
                Place::Vector(register) if *register != LANE_INDEX => Some((register, at)),
                _ => None,
            });
    for (register, at) in inputs.chain([(&mut moved.output.register, 3)]) {
        if operands >> at & 1 != 0 {
            // A negative index wraps, and stays within the registers that could exist.
            *register = register.wrapping_add(m0 as u16) & 0xff;
            wave.reserve_vectors(usize::from(*register) + 2);
        }
    }
    moved
}

/// Returns the lanes to write.
#[inline(always)]
fn compute(
    wave: &Wave,
    alu: &VectorAlu,
    operands: &mut [[Lanes; 2]; MAX_SOURCES],
    results: &mut Results,
) -> u64 {
    let mut active = wave.exec();
    if active == 0 {
        return 0;
    }
    let flushes = !wave.keeps_denormals();
    let mut sources = Sources {
        low: [&ZERO; _],
        high: [&ZERO; _],
    };
    for (at, (input, [low, high])) in alu.inputs.iter().zip(operands).enumerate() {
        let wide = input.of_type.is_wide();
        let shuffle = alu.shuffle.as_deref().filter(|_| at == 0);
        let flush = flushes && input.of_type == f32::TYPE;
        let modified = input.field != Field::WHOLE || input.absolute || input.negate || flush;
        match input.place {
            Place::Vector(register) => {
                let index = usize::from(register);
                let own_low = if register == LANE_INDEX {
                    &INDICES
                } else {
                    &wave.vectors[index]
                };
                let own_high = if wide {
                    &wave.vectors[index + 1]
                } else {
                    own_low
                };
                if !modified && shuffle.is_none() {
                    (sources.low[at], sources.high[at]) = (own_low, own_high);
                    continue;
                }
                *low = *own_low;
                if wide {
                    *high = *own_high;
                }
            }
            Place::Scalar(source) if input.of_type.is_flag() => low.expand(wave.read(source)),
            Place::Scalar(source) => {
                let value = wave.read(source);
                low.fill(value as u32);
                if wide {
                    high.fill((value >> 32) as u32);
                }
            }
        }
        if let Some(shuffle) = shuffle {
            active = rearrange(shuffle, active, low, high);
        }
        if modified && !input.of_type.is_flag() {
            modify(input, flush, if wide { high } else { low });
        }
        (sources.low[at], sources.high[at]) = (low, high);
    }
    alu.formula.evaluate_lanes(&sources, active, results);
    active
}

/// Returns the lanes that still write.
fn rearrange(shuffle: &Shuffle, exec: u64, low: &mut Lanes, high: &mut Lanes) -> u64 {
    let (old_low, old_high) = (*low, *high);
    let mut written = exec & shuffle.enabled;
    for lane in lanes::each(written) {
        let from =
            shuffle.from[lane].filter(|&from| shuffle.reads_inactive || exec >> from & 1 != 0);
        (low[lane], high[lane]) = from.map_or((0, 0), |from| {
            (old_low[usize::from(from)], old_high[usize::from(from)])
        });
        if from.is_none() && !shuffle.zero_fill {
            written &= !(1 << lane);
        }
    }
    written
}

/// Applies source modifiers to the word that holds the sign.
#[inline(always)]
fn modify(input: &Input, flush: bool, words: &mut Lanes) {
    if input.field != Field::WHOLE {
        let (up, down) = (
            32 - input.field.bits - input.field.shift,
            32 - input.field.bits,
        );
        if input.sign_extend {
            words
                .iter_mut()
                .for_each(|word| *word = ((*word << up) as i32 >> down) as u32);
        } else {
            words
                .iter_mut()
                .for_each(|word| *word = *word << up >> down);
        }
    }
    if input.from_half {
        widen_halves(words);
    }
    if flush {
        flush_denormals(words);
    }
    if input.absolute || input.negate {
        let sign = if input.of_type.bits == 16 {
            1 << 15
        } else {
            1 << 31
        };
        let (keep, flip) = (
            !(sign * u32::from(input.absolute)),
            sign * u32::from(input.negate),
        );
        words
            .iter_mut()
            .for_each(|word| *word = *word & keep ^ flip);
    }
}

#[inline(never)]
fn widen_halves(words: &mut Lanes) {
    words
        .iter_mut()
        .for_each(|word| *word = (Half(*word as u16).widen() as f32).to_bits());
}

#[inline(never)]
fn flush_denormals(words: &mut Lanes) {
    words.iter_mut().for_each(|word| {
        *word &= if *word & 0x7f80_0000 == 0 {
            1 << 31
        } else {
            u32::MAX
        }
    });
}

#[inline(always)]
fn commit(wave: &mut Wave, alu: &VectorAlu, results: &mut Results, written: u64) {
    if let Some(result) = alu.formula.result {
        let output = &alu.output;
        let register = usize::from(output.register);
        if output.clamp || output.scale != 0 {
            scale_and_clamp(output, result, results, written);
        }
        if !wave.keeps_denormals() && result == f32::TYPE {
            flush_denormals(&mut results.low);
        }
        if output.field != Field::WHOLE {
            place_field(output, &mut results.low, &wave.vectors[register]);
        }
        wave.selection
            .copy(written, &results.low, &mut wave.vectors[register]);
        if result.is_wide() {
            wave.selection
                .copy(written, &results.high, &mut wave.vectors[register + 1]);
        }
    }
    if alu.formula.flag {
        let mask = results.flag.compress() & written;
        for &register in alu.flags.iter().flatten() {
            wave.write_mask(register, mask);
        }
    }
}

#[inline(always)]
fn place_field(output: &Output, words: &mut Lanes, old: &Lanes) {
    let Field { shift, bits } = output.field;
    let mask = (lanes::first(bits.into()) as u32) << shift;
    let (up, down) = (32 - bits, 32 - bits - shift);
    if output.rest == Rest::SignExtend {
        words
            .iter_mut()
            .for_each(|word| *word = ((*word << up) as i32 >> down) as u32);
    } else {
        let kept = if output.rest == Rest::Preserve {
            !mask
        } else {
            0
        };
        words
            .iter_mut()
            .zip(old.iter())
            .for_each(|(word, old)| *word = *word << shift & mask | old & kept);
    }
}

#[inline(never)]
fn scale_and_clamp(output: &Output, result: Type, results: &mut Results, written: u64) {
    fn adjust<T: Float>(output: &Output, bits: u64) -> u64 {
        let scaled = T::unpack(bits).widen() * 2f64.powi(output.scale.into());
        let clamped = if scaled > 0.0 { scaled.min(1.0) } else { 0.0 };
        T::narrow(if output.clamp { clamped } else { scaled }).pack()
    }
    let adjust = match result {
        Half::TYPE => adjust::<Half>,
        f32::TYPE => adjust::<f32>,
        f64::TYPE => adjust::<f64>,
        _ => return,
    };
    for lane in lanes::each(written) {
        let bits = adjust(
            output,
            u64::from(results.low[lane]) | u64::from(results.high[lane]) << 32,
        );
        (results.low[lane], results.high[lane]) = (bits as u32, (bits >> 32) as u32);
    }
}
