//! The parts of a unit's description that hold no address.

use byteorder::{ByteOrder, LittleEndian};

const MAGIC: u32 = u32::from_le_bytes(*b"spr1");

/// The two addresses of an owner.
pub const OWNER_SIZE: usize = 16;

/// What a unit's cells hold, and so what a [`Term`] means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// A term's cell has what whole waves counted, and the next cell the rest. `factor` times both
    /// goes to the counter, and `factor` times the first to the uniform counter.
    Counts = 0,
    /// A term clears the single-byte counter if its cell has the bit `factor`.
    Bits = 1,
    /// `factor` times the one cell goes to the counter.
    Totals = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub contents: Contents,
    /// How many cells, each a u64, one copy has.
    pub cells: u32,
    /// A copy starts every so many cells.
    pub stride: u32,
    pub copies: u32,
    /// How many functions have terms.
    pub owners: u32,
    pub terms: u32,
}

impl Header {
    pub const SIZE: usize = 32;

    pub fn encode(&self) -> [u8; Self::SIZE] {
        let (contents, unused) = (self.contents as u32, 0);
        encode(&[
            MAGIC,
            contents,
            self.cells,
            self.stride,
            self.copies,
            self.owners,
            self.terms,
            unused,
        ])
    }

    /// `None` if it is in a layout that this release does not know.
    pub fn decode(bytes: &[u8; Self::SIZE]) -> Option<Self> {
        let [MAGIC, contents, cells, stride, copies, owners, terms, _] = decode(bytes) else {
            return None;
        };
        let mut known = [Contents::Counts, Contents::Bits, Contents::Totals].into_iter();
        Some(Self {
            contents: known.find(|&known| known as u32 == contents)?,
            cells,
            stride,
            copies,
            owners,
            terms,
        })
    }
}

/// What one cell gives to one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// The function, by its place among the owners.
    pub owner: u32,
    /// The counter, by its place among that function's.
    pub index: u32,
    pub cell: u32,
    pub factor: u32,
}

impl Term {
    pub const SIZE: usize = 16;

    pub fn encode(&self) -> [u8; Self::SIZE] {
        encode(&[self.owner, self.index, self.cell, self.factor])
    }

    pub fn decode(bytes: &[u8; Self::SIZE]) -> Self {
        let [owner, index, cell, factor] = decode(bytes);
        Self {
            owner,
            index,
            cell,
            factor,
        }
    }
}

fn encode<const SIZE: usize>(fields: &[u32]) -> [u8; SIZE] {
    let mut bytes = [0; SIZE];
    LittleEndian::write_u32_into(fields, &mut bytes);
    bytes
}

fn decode<const FIELDS: usize>(bytes: &[u8]) -> [u32; FIELDS] {
    let mut fields = [0; FIELDS];
    LittleEndian::read_u32_into(bytes, &mut fields);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_reads_back_from_the_released_layout() {
        let header = Header {
            contents: Contents::Totals,
            cells: 3,
            stride: 4,
            copies: 5,
            owners: 6,
            terms: 7,
        };
        let released = *b"spr1\x02\0\0\0\x03\0\0\0\x04\0\0\0\x05\0\0\0\x06\0\0\0\x07\0\0\0\0\0\0\0";
        assert_eq!(header.encode(), released);
        assert_eq!(Header::decode(&released), Some(header));
        for (place, byte) in [(3, b'2'), (4, 3)] {
            let mut later = released;
            later[place] = byte;
            assert_eq!(Header::decode(&later), None);
        }
    }

    #[test]
    fn a_term_reads_back_from_the_released_layout() {
        let term = Term {
            owner: 1,
            index: 2,
            cell: 3,
            factor: 0x504,
        };
        let released = *b"\x01\0\0\0\x02\0\0\0\x03\0\0\0\x04\x05\0\0";
        assert_eq!(term.encode(), released);
        assert_eq!(Term::decode(&released), term);
    }
}
