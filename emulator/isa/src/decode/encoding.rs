//! Tells an instruction's format and opcode from its first word, and where each family keeps its fields.

use crate::chips::{Chip, Family};

/// Bits `high` down to `low`, as the ISA manuals number them.
pub fn bits(word: u32, high: u32, low: u32) -> u32 {
    word << (31 - high) >> (31 - high + low)
}

pub fn bit(word: u32, index: u32) -> bool {
    word >> index & 1 != 0
}

/// The layouts of instructions, by the ISA manuals' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Scratch,
    Global,
    Mubuf,
    Mtbuf,
    Mimg,
}

impl Format {
    /// What heads its lines in a chip's list of opcodes.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Sop1 => "Sop1",
            Self::Sop2 => "Sop2",
            Self::Sopc => "Sopc",
            Self::Sopk => "Sopk",
            Self::Sopp => "Sopp",
            Self::Smem => "Smem",
            Self::Vop1 => "Vop1",
            Self::Vop2 => "Vop2",
            Self::Vopc => "Vopc",
            Self::Vop3 => "Vop3",
            Self::Vop3p => "Vop3p",
            Self::Vopd => "Vopd",
            Self::Ds => "Ds",
            Self::Flat => "Flat",
            Self::Scratch => "Scratch",
            Self::Global => "Global",
            Self::Mubuf => "Mubuf",
            Self::Mtbuf => "Mtbuf",
            Self::Mimg => "Mimg",
        }
    }
}

/// How one format is recognised.
pub struct Encoding {
    pub format: Format,
    /// The first word, masked with `mask`, equals `pattern`.
    pub mask: u32,
    pub pattern: u32,
    /// The highest and lowest bit of the opcode.
    pub opcode: (u32, u32),
}

const fn row(format: Format, mask: u32, pattern: u32, opcode: (u32, u32)) -> Encoding {
    Encoding {
        format,
        mask,
        pattern,
        opcode,
    }
}

const COMMON: &[Encoding] = &[
    row(Format::Vop1, 0xfe00_0000, 0x7e00_0000, (16, 9)),
    row(Format::Vopc, 0xfe00_0000, 0x7c00_0000, (24, 17)),
    row(Format::Vop2, 0x8000_0000, 0x0000_0000, (30, 25)),
    row(Format::Sop1, 0xff80_0000, 0xbe80_0000, (15, 8)),
    row(Format::Sopc, 0xff80_0000, 0xbf00_0000, (22, 16)),
    row(Format::Sopp, 0xff80_0000, 0xbf80_0000, (22, 16)),
    row(Format::Sopk, 0xf000_0000, 0xb000_0000, (27, 23)),
    row(Format::Sop2, 0xc000_0000, 0x8000_0000, (29, 23)),
    row(Format::Mtbuf, 0xfc00_0000, 0xe800_0000, (18, 15)),
];

const GFX9: &[Encoding] = &[
    row(Format::Smem, 0xfc00_0000, 0xc000_0000, (25, 18)),
    row(Format::Vop3p, 0xff80_0000, 0xd380_0000, (22, 16)),
    row(Format::Vop3, 0xfc00_0000, 0xd000_0000, (25, 16)),
    row(Format::Ds, 0xfc00_0000, 0xd800_0000, (24, 17)),
    row(Format::Flat, 0xfc00_c000, 0xdc00_0000, (24, 18)),
    row(Format::Scratch, 0xfc00_c000, 0xdc00_4000, (24, 18)),
    row(Format::Global, 0xfc00_c000, 0xdc00_8000, (24, 18)),
    row(Format::Mubuf, 0xfc00_0000, 0xe000_0000, (24, 18)),
    row(Format::Mimg, 0xfc00_0000, 0xf000_0000, (24, 18)),
];

const GFX11: &[Encoding] = &[
    row(Format::Smem, 0xfc00_0000, 0xf400_0000, (25, 18)),
    row(Format::Vop3p, 0xff00_0000, 0xcc00_0000, (22, 16)),
    row(Format::Vop3, 0xfc00_0000, 0xd400_0000, (25, 16)),
    // The opcode of the second half. The first half's opcodes are a subset.
    row(Format::Vopd, 0xfc00_0000, 0xc800_0000, (21, 17)),
    row(Format::Ds, 0xfc00_0000, 0xd800_0000, (25, 18)),
    row(Format::Flat, 0xfc03_0000, 0xdc00_0000, (24, 18)),
    row(Format::Scratch, 0xfc03_0000, 0xdc01_0000, (24, 18)),
    row(Format::Global, 0xfc03_0000, 0xdc02_0000, (24, 18)),
    row(Format::Mubuf, 0xfc00_0000, 0xe000_0000, (25, 18)),
    row(Format::Mimg, 0xfc00_0000, 0xf000_0000, (25, 18)),
];

/// What moves from one family to the next. Bits count through both words of an instruction.
pub struct Layout {
    formats: &'static [Encoding],
    /// VOP3 opcodes from here on have no short format.
    pub first_long_only: u32,
    /// The operand codes of two scalar registers.
    pub m0: u32,
    pub null: u32,
    /// The bits that give a scalar access a constant and a register offset. A family without them always has both.
    pub scalar_offsets: Option<(u32, u32)>,
    /// `glc` or `sc0`, which makes an atomic return the old value.
    pub flat_returns: u32,
    /// `sc1` or `scc`, with which a load passes the nearer caches by.
    pub flat_scope: Option<u32>,
    pub buffer_scope: Option<u32>,
    /// A load goes straight into LDS.
    pub flat_to_lds: Option<u32>,
    pub buffer_to_lds: Option<u32>,
    /// A load also writes a status.
    pub buffer_status: Option<u32>,
    /// There is a vector address.
    pub scratch_vector: u32,
    pub buffer_byte: u32,
    pub buffer_index: u32,
    pub global_data_share: u32,
}

pub fn layout(chip: &Chip) -> &'static Layout {
    match chip.family {
        Family::Gfx9 => &Layout {
            formats: GFX9,
            first_long_only: 0x1c0,
            m0: 124,
            null: 125,
            scalar_offsets: Some((17, 14)),
            flat_returns: 16,
            flat_scope: Some(25),
            buffer_scope: Some(15),
            flat_to_lds: Some(13),
            buffer_to_lds: Some(16),
            buffer_status: None,
            scratch_vector: 13,
            buffer_byte: 12,
            buffer_index: 13,
            global_data_share: 16,
        },
        Family::Gfx11 => &Layout {
            formats: GFX11,
            first_long_only: 0x200,
            m0: 125,
            null: 124,
            scalar_offsets: None,
            flat_returns: 14,
            flat_scope: None,
            buffer_scope: None,
            flat_to_lds: None,
            buffer_to_lds: None,
            buffer_status: Some(53),
            scratch_vector: 55,
            buffer_byte: 54,
            buffer_index: 55,
            global_data_share: 17,
        },
    }
}

/// A chip's formats. Where patterns overlap, the earlier one wins.
pub fn encodings(chip: &Chip) -> impl Iterator<Item = &'static Encoding> + use<> {
    COMMON.iter().chain(layout(chip).formats)
}

pub fn classify(chip: &'static Chip, word: u32) -> Option<(Format, u32)> {
    let found = encodings(chip).find(|encoding| word & encoding.mask == encoding.pattern)?;
    Some((found.format, bits(word, found.opcode.0, found.opcode.1)))
}
