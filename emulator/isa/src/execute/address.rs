//! Works out where each lane of a memory instruction points.

use crate::decode::encoding::{bit, bits};
use crate::instruction::{Address, Sgpr, Vgpr};
use crate::lanes::{self, Lanes, MAX_LANES, ZERO};
use crate::wave::Wave;
use crate::{Cause, LDS_APERTURE, SCRATCH_APERTURE};

const SWIZZLE: u32 = 1 << 31;
const ADD_LANE_INDEX: u32 = 1 << 23;

/// The buffer through which gfx9 code reaches private memory. Its base counts from the wave's own memory.
pub const SCRATCH_DESCRIPTOR: [u32; 4] = [0, SWIZZLE, u32::MAX, ADD_LANE_INDEX];

/// An address in each lane. In LDS and private memory only its low 32 bits count.
pub type Addresses = [u64; MAX_LANES];

/// The active lanes, by the memory that they reach. The others lie outside their buffer.
#[derive(Default)]
pub struct Destinations {
    pub global: u64,
    pub lds: u64,
    pub private: u64,
}

/// A buffer descriptor.
pub struct Buffer {
    pub base: u64,
    stride: u64,
    records: u64,
    swizzled: bool,
    adds_lane_index: bool,
}

impl Buffer {
    pub fn read(wave: &Wave, first: Sgpr) -> Self {
        let [_, second, records, last] = [0, 1, 2, 3].map(|index| wave.word(first + index));
        Self {
            base: wave.pair(first) & lanes::first(48),
            stride: bits(second, 29, 16).into(),
            records: records.into(),
            swizzled: bit(second, 31),
            adds_lane_index: last & ADD_LANE_INDEX != 0,
        }
    }

    pub fn size(&self) -> u64 {
        self.records * self.stride.max(1)
    }
}

#[inline(always)]
pub fn resolve(
    wave: &Wave,
    address: &Address,
    addresses: &mut Addresses,
) -> Result<Destinations, Cause> {
    let exec = wave.exec();
    let vector = |register: Vgpr| &wave.vectors[usize::from(register)];
    let optional = |register: Option<Vgpr>| register.map_or(&ZERO, vector);
    let mut destinations = Destinations::default();
    let (base, index) = match *address {
        Address::Flat { pointer, offset } => {
            let (low, high) = (vector(pointer), vector(pointer + 1));
            let mut any_high = 0;
            for lane in 0..MAX_LANES {
                addresses[lane] = (u64::from(low[lane]) | u64::from(high[lane]) << 32)
                    .wrapping_add_signed(offset.into());
                any_high |= high[lane];
            }
            if u64::from(any_high) >= LDS_APERTURE >> 32 {
                destinations.lds = exec & within(high, LDS_APERTURE);
                destinations.private = exec & within(high, SCRATCH_APERTURE);
            }
            destinations.global = exec & !destinations.lds & !destinations.private;
            return Ok(destinations);
        }
        Address::Based {
            base,
            index,
            offset,
        } => {
            destinations.global = exec;
            (
                wave.pair(base).wrapping_add_signed(offset.into()),
                vector(index),
            )
        }
        Address::Private {
            base,
            index,
            offset,
        } => {
            destinations.private = exec;
            (
                wave.read(base).wrapping_add_signed(offset.into()),
                optional(index),
            )
        }
        Address::Lds { index, offset } => {
            destinations.lds = exec;
            (offset.into(), vector(index))
        }
        Address::Buffer {
            descriptor,
            base,
            index,
            byte,
            offset,
        } => {
            let (buffer, base) = (
                Buffer::read(wave, descriptor),
                u64::from(wave.read(base) as u32),
            );
            if !(buffer.swizzled && buffer.adds_lane_index && index.is_none()) {
                destinations.global = in_buffer(
                    &buffer,
                    base,
                    optional(index),
                    optional(byte),
                    offset,
                    addresses,
                )? & exec;
                return Ok(destinations);
            }
            // Scalar offsets into scratch count the bytes of all 64 lanes.
            destinations.private = exec;
            (
                (buffer.base + base) / 64 + u64::from(offset),
                optional(byte),
            )
        }
    };
    for lane in 0..MAX_LANES {
        addresses[lane] = base.wrapping_add(index[lane].into());
    }
    Ok(destinations)
}

#[inline(always)]
fn within(high_words: &Lanes, aperture: u64) -> u64 {
    let mut flags = *high_words;
    flags
        .iter_mut()
        .for_each(|word| *word = u32::from(*word == (aperture >> 32) as u32).wrapping_neg());
    flags.compress()
}

/// Returns the lanes that start within the buffer.
#[inline(never)]
fn in_buffer(
    buffer: &Buffer,
    base: u64,
    index: &Lanes,
    byte: &Lanes,
    offset: u32,
    addresses: &mut Addresses,
) -> Result<u64, Cause> {
    if buffer.swizzled {
        return Err(Cause::Unsupported("a swizzled buffer"));
    }
    let mut inside = 0;
    for (lane, address) in addresses.iter_mut().enumerate() {
        let record = u64::from(index[lane])
            + if buffer.adds_lane_index {
                lane as u64
            } else {
                0
            };
        let offset = record * buffer.stride + u64::from(byte[lane].wrapping_add(offset));
        *address = buffer.base + base + offset;
        inside |= u64::from(offset < buffer.size()) << lane;
    }
    Ok(inside)
}
