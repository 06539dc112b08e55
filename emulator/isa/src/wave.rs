//! The state of one wave.

use crate::instruction::{EXEC, Place, Scalar, Sgpr, Vgpr};
use crate::lanes::{self, Lanes, MAX_LANES, Selection};

/// A lane, and how many bits into that lane's run of registers.
pub type Spot = (usize, usize);

pub struct Wave {
    pub pc: u64,
    /// The scalar registers. There are more than in hardware, so that every `Sgpr` is an index.
    pub scalars: [u32; 256],
    /// The vector registers, up to the highest that the code so far has named.
    pub vectors: Vec<Lanes>,
    /// Private memory, a word of each lane at a time. It grows as it is used.
    pub private: Vec<Lanes>,
    /// A bit for each of the 32 or 64 lanes.
    pub all_lanes: u64,
    pub selection: Selection,
    /// The MODE register.
    pub mode: u32,
    /// Whether `s_set_gpr_idx_on` is in force.
    pub indexing: bool,
    /// Its place among the resident waves, for the registers that identify hardware.
    pub slot: u32,
    /// The die (XCC) that its workgroup went to.
    pub die: u32,
    /// The exponents by which the next matrix product may scale A and B.
    pub matrix_scales: [[u8; MAX_LANES]; 2],
}

impl Wave {
    pub fn new(lanes: u32) -> Self {
        Self {
            pc: 0,
            scalars: [0; _],
            vectors: vec![Lanes::default()],
            private: Vec::new(),
            all_lanes: lanes::first(lanes),
            selection: Selection::default(),
            mode: 0,
            indexing: false,
            slot: 0,
            die: 0,
            matrix_scales: [[0; _]; _],
        }
    }

    #[inline(always)]
    pub fn lanes(&self) -> usize {
        if self.all_lanes == u64::MAX { 64 } else { 32 }
    }

    #[inline(always)]
    pub fn word(&self, register: Sgpr) -> u32 {
        self.scalars[usize::from(register)]
    }

    #[inline(always)]
    pub fn pair(&self, register: Sgpr) -> u64 {
        u64::from(self.word(register)) | u64::from(self.word(register.wrapping_add(1))) << 32
    }

    /// Reads a register together with the next one. Users of 32 bits ignore the rest.
    #[inline(always)]
    pub fn read(&self, source: Scalar) -> u64 {
        match source {
            Scalar::Register(register) => self.pair(register),
            Scalar::Constant(value) => value,
        }
    }

    #[inline(always)]
    pub fn write(&mut self, register: Sgpr, value: u64, wide: bool) {
        self.scalars[usize::from(register)] = value as u32;
        if wide {
            self.scalars[usize::from(register.wrapping_add(1))] = (value >> 32) as u32;
        }
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.pair(EXEC) & self.all_lanes
    }

    #[inline(always)]
    pub fn write_mask(&mut self, register: Sgpr, mask: u64) {
        self.write(register, mask, self.lanes() == 64);
    }

    #[inline(always)]
    pub fn reserve_vectors(&mut self, count: usize) {
        if self.vectors.len() < count {
            self.vectors.resize(count, Lanes::default());
        }
    }

    /// An element of `width` bits, which may reach from one register into the next.
    pub fn field(&self, place: Place, (lane, at): Spot, width: usize) -> u64 {
        let from_spot = match place {
            Place::Scalar(source) => self.read(source) >> at,
            Place::Vector(first) => {
                let registers = &self.vectors[usize::from(first) + at / 32..];
                let high = if at % 32 + width > 32 {
                    registers[1][lane]
                } else {
                    0
                };
                (u64::from(registers[0][lane]) | u64::from(high) << 32) >> (at % 32)
            }
        };
        from_spot & lanes::first(width as u32)
    }

    pub fn set_field(&mut self, first: Vgpr, (lane, at): Spot, width: usize, value: u64) {
        let (mask, value) = (lanes::first(width as u32) << (at % 32), value << (at % 32));
        let registers = self.vectors[usize::from(first) + at / 32..].iter_mut();
        for (register, shift) in registers.zip([0, 32]) {
            register[lane] ^= (register[lane] ^ (value >> shift) as u32) & (mask >> shift) as u32;
        }
    }

    /// Whether 32-bit denormals are kept. `-fgpu-flush-denormals-to-zero` turns that off.
    #[inline(always)]
    pub fn keeps_denormals(&self) -> bool {
        self.mode >> 4 & 3 != 0
    }
}
