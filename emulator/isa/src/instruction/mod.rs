//! Decoded instructions: what is left when encodings and chips no longer matter.

mod packed;

use arrayvec::ArrayVec;

pub use packed::{Conversion, Delivery, Element, Layout, Matrix, Run};

use crate::Cause;
use crate::families::atomic::Update;
use crate::families::{Formula, MAX_SOURCES, Type};
use crate::lanes::MAX_LANES;

/// A scalar register, by its number in the encodings.
pub type Sgpr = u8;
pub const VCC: Sgpr = 106;
/// The register for indices and messages. The families number it differently, and the decoder maps both to this.
pub const M0: Sgpr = 124;
pub const EXEC: Sgpr = 126;
/// Takes what is written to the null register.
pub const DISCARD: Sgpr = 208;
/// The scalar condition code, kept as a register that holds 0 or 1.
pub const SCC: Sgpr = 240;

/// A vector register. Accumulation registers follow the ordinary ones.
pub type Vgpr = u16;
pub const FIRST_ACCUMULATOR: Vgpr = 256;
/// Holds data on its way into LDS. No encoding names it.
pub const STAGING: Vgpr = 512;
/// Stands for each lane's own index.
pub const LANE_INDEX: Vgpr = Vgpr::MAX;

pub struct Instruction {
    pub address: u64,
    pub operation: Operation,
}

// A tag of its own is quicker to test than one that hides in a field.
#[repr(u8)]
#[allow(clippy::large_enum_variant, reason = "the large one is the common one")]
pub enum Operation {
    Nothing,
    Scalar(ScalarAlu),
    Vector(VectorAlu),
    /// Two operations that both read before either writes: packed halves, dual issue, a swap.
    Pair(Box<[VectorAlu; 2]>),
    CrossLane(CrossLane),
    Matrix(Box<Matrix>),
    /// For A and for B of the next product: where each lane's exponent is, and its first bit.
    MatrixScales([(Place, u8); 2]),
    Conversion(Box<Conversion>),
    ScalarMemory(ScalarMemory),
    VectorMemory(VectorMemory),
    LoadAndDeliver(VectorMemory, Delivery),
    System(System),
    /// Every block ends with one, and has no other.
    Control(Control),
}

#[derive(Clone, Copy)]
pub enum Scalar {
    Register(Sgpr),
    Constant(u64),
}

pub struct ScalarAlu {
    pub formula: Formula,
    /// Those that the formula does not take are ignored.
    pub sources: [Scalar; 3],
    pub destination: Sgpr,
    /// Receives the destination's old value, or its new one if the flag is set.
    pub copy: Option<(Sgpr, bool)>,
}

#[derive(Clone)]
pub struct VectorAlu {
    pub formula: Formula,
    pub inputs: ArrayVec<Input, MAX_SOURCES>,
    pub output: Output,
    /// Where the lanes' flags go.
    pub flags: [Option<Sgpr>; 2],
    /// Makes the first input come from other lanes.
    pub shuffle: Option<Box<Shuffle>>,
    /// A bit for each input that is indexed by M0, and bit 3 for the output.
    pub indexed: u8,
}

#[derive(Clone, Copy)]
pub enum Place {
    Vector(Vgpr),
    Scalar(Scalar),
}

/// Part of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub shift: u8,
    pub bits: u8,
}

impl Field {
    pub const WHOLE: Self = Self { shift: 0, bits: 32 };

    pub fn half(high: bool) -> Self {
        Self {
            shift: 16 * u8::from(high),
            bits: 16,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Input {
    pub place: Place,
    pub of_type: Type,
    pub field: Field,
    pub sign_extend: bool,
    /// The field holds a 16-bit float, and the formula takes a 32-bit one.
    pub from_half: bool,
    pub absolute: bool,
    pub negate: bool,
}

#[derive(Clone, Copy)]
pub struct Output {
    pub register: Vgpr,
    pub field: Field,
    pub rest: Rest,
    /// A float result is multiplied by two to this power, and then perhaps clamped to [0, 1].
    pub scale: i8,
    pub clamp: bool,
}

/// What happens to the bits outside a written field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zero,
    SignExtend,
    Preserve,
}

/// Data-parallel primitives (DPP).
#[derive(Clone)]
pub struct Shuffle {
    /// The lane that each lane reads, if there is one.
    pub from: [Option<u8>; MAX_LANES],
    /// The lanes that the row and bank masks let write.
    pub enabled: u64,
    pub reads_inactive: bool,
    /// Whether a lane without a source reads zero. If not, it does not write.
    pub zero_fill: bool,
}

pub enum CrossLane {
    /// Copies one lane to a scalar register: the one that is named, or else the first active one.
    Read {
        destination: Sgpr,
        source: Vgpr,
        lane: Option<Scalar>,
    },
    Write {
        destination: Vgpr,
        source: Scalar,
        lane: Scalar,
    },
    /// Each lane reads the lane that the pattern names.
    Gather {
        destination: Vgpr,
        source: Vgpr,
        pattern: Pattern,
        reads_inactive: bool,
        zero_fill: bool,
    },
    /// Exchanges the odd rows of the first register with the even rows of the second.
    SwapRows {
        registers: [Vgpr; 2],
        row_lanes: usize,
        reads_inactive: bool,
        zero_fill: bool,
    },
    /// Each lane writes to the lane whose byte address it holds.
    Scatter {
        destination: Vgpr,
        source: Vgpr,
        address: Vgpr,
        offset: u32,
    },
}

pub enum Pattern {
    ByteAddress {
        address: Vgpr,
        offset: u32,
    },
    Swizzle(u16),
    /// Sixteen four-bit lane numbers, within the row or in the row next to it.
    Rows {
        selectors: [Scalar; 2],
        across: bool,
    },
    OtherHalf,
}

pub struct ScalarMemory {
    /// A pointer, or a buffer descriptor.
    pub base: Sgpr,
    pub buffer: bool,
    pub offset: i64,
    pub register_offset: Scalar,
    pub data: Sgpr,
    pub words: u8,
    pub store: bool,
}

pub struct VectorMemory {
    pub address: Address,
    pub access: Access,
    /// Another access, so many bytes on, as in `ds_read2`.
    pub second: Option<(i32, Access)>,
    /// It asks for the value that others wrote last, as a loop that waits for them does.
    pub polls: bool,
}

pub enum Address {
    /// A 64-bit address in each lane, which may lie in an aperture.
    Flat {
        pointer: Vgpr,
        offset: i32,
    },
    Based {
        base: Sgpr,
        index: Vgpr,
        offset: i32,
    },
    Private {
        base: Scalar,
        index: Option<Vgpr>,
        offset: i32,
    },
    Lds {
        index: Vgpr,
        offset: u32,
    },
    Buffer {
        descriptor: Sgpr,
        base: Scalar,
        index: Option<Vgpr>,
        byte: Option<Vgpr>,
        offset: u32,
    },
}

#[derive(Clone, Copy)]
pub enum Access {
    Load {
        register: Vgpr,
        words: u8,
    },
    Store {
        register: Vgpr,
        words: u8,
    },
    /// One or two bytes, extended to fill a field of the register.
    LoadPart {
        register: Vgpr,
        bytes: u8,
        signed: bool,
        field: Field,
    },
    StorePart {
        register: Vgpr,
        bytes: u8,
        high: bool,
    },
    Atomic {
        update: Update,
        wide: bool,
        operands: [Vgpr; 2],
        old: Option<Vgpr>,
    },
}

pub enum System {
    Fence,
    Interrupt,
    ReadClock {
        destination: Sgpr,
        wide: bool,
        real_time: bool,
    },
    GetRegister {
        destination: Sgpr,
        field: HardwareField,
    },
    SetRegister {
        source: Scalar,
        field: HardwareField,
    },
    /// Scalar moves with M0 added to one of the register numbers.
    MoveIndexed {
        destination: Sgpr,
        source: Scalar,
        wide: bool,
        index_destination: bool,
    },
    /// Starts, changes or ends the indexing of vector operands by M0.
    Indexing {
        index: Option<Scalar>,
        operands: Option<u8>,
        enable: Option<bool>,
    },
}

#[derive(Clone, Copy)]
pub struct HardwareField {
    pub register: u32,
    pub shift: u32,
    pub bits: u32,
}

pub enum Control {
    /// Tests SCC or a lane mask.
    Branch {
        flag: Scalar,
        when_set: bool,
        target: u64,
    },
    Jump {
        target: Scalar,
        link: Sgpr,
    },
    Barrier,
    /// A barrier between workgroups. The register holds the number of waves, less one.
    GlobalBarrier {
        waves: Vgpr,
    },
    Sleep,
    End,
    Fault(Cause),
}
