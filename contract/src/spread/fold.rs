//! Adds what a device counted in cells to a copy of LLVM's counters.

use super::description::{Contents, Header, OWNER_SIZE, Term};
use byteorder::{ByteOrder, LittleEndian};
use std::fmt;

/// Four times what the rewrite allows itself.
const MOST_UNIT_BYTES: u64 = 256 << 20;
const MOST_READ_BYTES: usize = 4 << 20;

/// The host's copy of a section, and where that section lies on the device.
pub struct Section<'a> {
    pub address: u64,
    pub bytes: &'a mut [u8],
}

#[derive(Debug, PartialEq, Eq)]
pub enum SpreadError {
    /// Says which part is wrong.
    Malformed(&'static str),
    Unreadable {
        address: u64,
    },
    OutOfMemory,
}

impl fmt::Display for SpreadError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Malformed(part) => write!(formatter, "the spread counters have {part}"),
            Self::Unreadable { address } => {
                write!(formatter, "cannot read the spread counters at {address:#x}")
            }
            Self::OutOfMemory => formatter.write_str("no memory to add up the spread counters"),
        }
    }
}

impl std::error::Error for SpreadError {}

/// Fills a buffer from a device address, and says whether it could.
pub type Read<'a> = dyn FnMut(u64, &mut [u8]) -> bool + 'a;

/// Adds to fresh copies of the counters what the device holds elsewhere. The device is only read,
/// and no result is ever less than that of an earlier call.
pub fn fold(
    mut spread: &[u8],
    mut counters: Section,
    mut uniform: Section,
    read: &mut Read,
) -> Result<(), SpreadError> {
    while !spread.is_empty() {
        // A linker may pad between units.
        if let Some(([0, 0, 0, 0, 0, 0, 0, 0], rest)) = spread.split_first_chunk() {
            spread = rest;
            continue;
        }
        let unit = Unit::take(&mut spread)?;
        let cells = unit.gather(read)?;
        for term in unit.terms.as_chunks().0 {
            unit.apply(Term::decode(term), &cells, &mut counters, &mut uniform)?;
        }
    }
    Ok(())
}

struct Unit<'a> {
    contents: Contents,
    cells: usize,
    stride: usize,
    copies: usize,
    address: u64,
    owners: &'a [u8],
    terms: &'a [u8],
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Result<&'a [u8], SpreadError> {
    bytes
        .split_off(..count)
        .ok_or(SpreadError::Malformed("a description that is cut short"))
}

fn zeroed<T: Clone + Default>(count: usize) -> Result<Vec<T>, SpreadError> {
    let mut items = Vec::new();
    items
        .try_reserve_exact(count)
        .map_err(|_| SpreadError::OutOfMemory)?;
    items.resize(count, T::default());
    Ok(items)
}

impl<'a> Unit<'a> {
    fn take(spread: &mut &'a [u8]) -> Result<Self, SpreadError> {
        let header = &take(spread, Header::SIZE)?.as_chunks().0[0];
        let Some(Header {
            contents,
            cells,
            stride,
            copies,
            owners,
            terms,
        }) = Header::decode(header)
        else {
            return Err(SpreadError::Malformed(
                "a layout from another version of gpu-pgo",
            ));
        };
        let address = LittleEndian::read_u64(take(spread, 8)?);
        let all_cells = u64::from(stride) * u64::from(copies);
        let is_sane = (1..=MOST_UNIT_BYTES / 8).contains(&all_cells)
            && cells <= stride
            && u64::from(cells) <= 2 * u64::from(terms)
            && address.checked_add(all_cells * 8).is_some();
        if !is_sane {
            return Err(SpreadError::Malformed("an impossible size"));
        }
        Ok(Self {
            contents,
            cells: cells as usize,
            stride: stride as usize,
            copies: copies as usize,
            address,
            owners: take(spread, owners as usize * OWNER_SIZE)?,
            terms: take(spread, terms as usize * Term::SIZE)?,
        })
    }

    /// Each cell, over all copies.
    fn gather(&self, read: &mut Read) -> Result<Vec<u64>, SpreadError> {
        let mut cells: Vec<u64> = zeroed(self.cells)?;
        let all_bytes = self.stride * self.copies * 8;
        let mut buffer: Vec<u8> = zeroed(all_bytes.min(MOST_READ_BYTES))?;
        let mut place = 0;
        for start in (0..all_bytes).step_by(MOST_READ_BYTES) {
            let piece = &mut buffer[..MOST_READ_BYTES.min(all_bytes - start)];
            let address = self.address + start as u64;
            if !read(address, piece) {
                return Err(SpreadError::Unreadable { address });
            }
            let mut rest = piece.as_chunks().0;
            while !rest.is_empty() {
                let run;
                (run, rest) = rest.split_at(rest.len().min(self.stride - place));
                for (cell, &bytes) in cells.iter_mut().skip(place).zip(run) {
                    *cell = match self.contents == Contents::Bits {
                        true => *cell | u64::from_le_bytes(bytes),
                        false => cell.wrapping_add(u64::from_le_bytes(bytes)),
                    };
                }
                place = (place + run.len()) % self.stride;
            }
        }
        Ok(cells)
    }

    fn apply(
        &self,
        Term {
            owner,
            index,
            cell,
            factor,
        }: Term,
        cells: &[u64],
        counters: &mut Section,
        uniform: &mut Section,
    ) -> Result<(), SpreadError> {
        let addresses = self.owners.as_chunks().0.as_chunks().0;
        let (Some(&addresses), Some(&first), Some(&last)) = (
            addresses.get(owner as usize),
            cells.get(cell as usize),
            cells.get(cell as usize + usize::from(self.contents == Contents::Counts)),
        ) else {
            return Err(SpreadError::Malformed("a term that is out of range"));
        };
        let [counters_address, uniform_address] = addresses.map(u64::from_le_bytes);
        let factor = u64::from(factor);
        match self.contents {
            Contents::Bits => {
                let [byte] = counters.entry(counters_address, index)?;
                if first & factor != 0 {
                    *byte = 0;
                }
            }
            Contents::Totals => {
                counters.add(counters_address, index, first.wrapping_mul(factor))?
            }
            Contents::Counts => {
                let total = first.wrapping_add(last);
                counters.add(counters_address, index, total.wrapping_mul(factor))?;
                if uniform_address != 0 && !uniform.bytes.is_empty() {
                    uniform.add(uniform_address, index, first.wrapping_mul(factor))?;
                }
            }
        }
        Ok(())
    }
}

impl Section<'_> {
    fn entry<const N: usize>(
        &mut self,
        array: u64,
        index: u32,
    ) -> Result<&mut [u8; N], SpreadError> {
        let offset = array.checked_sub(self.address);
        offset
            .and_then(|offset| offset.checked_add(u64::from(index) * N as u64))
            .and_then(|offset| self.bytes.get_mut(usize::try_from(offset).ok()?..))
            .and_then(<[u8]>::first_chunk_mut)
            .ok_or(SpreadError::Malformed("a counter outside its section"))
    }

    fn add(&mut self, array: u64, index: u32, amount: u64) -> Result<(), SpreadError> {
        let entry = self.entry(array, index)?;
        *entry = u64::from_le_bytes(*entry)
            .wrapping_add(amount)
            .to_le_bytes();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNTERS: u64 = 0x1000;
    const UNIFORM: u64 = 0x2000;
    const COPIES: u64 = 0x10_0000;

    fn words(values: &[u64]) -> Vec<u8> {
        values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect()
    }

    /// Two cells, and one owner whose arrays start 8 bytes into their sections.
    fn description(contents: u32, stride: u32, copies: u32, terms: &[[u32; 4]]) -> Vec<u8> {
        let header = [
            u32::from_le_bytes(*b"spr1"),
            contents,
            2,
            stride,
            copies,
            1,
            terms.len() as u32,
            0,
        ];
        let mut bytes = header.map(u32::to_le_bytes).concat();
        bytes.extend(words(&[COPIES, COUNTERS + 8, UNIFORM + 8]));
        bytes.extend(
            terms
                .as_flattened()
                .iter()
                .flat_map(|field| field.to_le_bytes()),
        );
        bytes
    }

    fn folded(spread: &[u8], device: &[u64], start: [u64; 3]) -> Result<[Vec<u8>; 2], SpreadError> {
        let (device, mut counters, mut uniform) = (words(device), words(&start), words(&[0; 3]));
        let mut read = |address: u64, buffer: &mut [u8]| {
            let rest = device.get(address.wrapping_sub(COPIES) as usize..);
            let bytes = rest.and_then(|rest| rest.get(..buffer.len()));
            bytes.map(|bytes| buffer.copy_from_slice(bytes)).is_some()
        };
        let [counters_section, uniform_section] =
            [(COUNTERS, &mut counters), (UNIFORM, &mut uniform)]
                .map(|(address, bytes)| Section { address, bytes });
        fold(spread, counters_section, uniform_section, &mut read)?;
        Ok([counters, uniform])
    }

    #[test]
    fn adds_every_copy_of_every_unit() {
        let unit = description(0, 3, 2, &[[0, 0, 0, 1], [0, 1, 0, 3]]);
        let spread = [&unit[..], &[0; 8], &unit].concat();
        let (whole, total) = (64 + (1 << 40), 64 + (1 << 40) + 5 + 2);
        assert_eq!(
            folded(&spread, &[64, 5, 999, 1 << 40, 2, 999], [7, 1, 0]),
            Ok([
                words(&[7, 1 + 2 * total, 6 * total]),
                words(&[0, 2 * whole, 6 * whole])
            ])
        );
    }

    #[test]
    fn a_copy_may_straddle_two_reads() {
        let stride = MOST_READ_BYTES / 8 - 1;
        let mut device = vec![0; 2 * stride];
        (device[0], device[stride], device[stride + 1]) = (1, 10, 100);
        let spread = description(0, stride as u32, 2, &[[0, 0, 0, 1]]);
        assert_eq!(
            folded(&spread, &device, [0; 3]),
            Ok([words(&[0, 111, 0]), words(&[0, 11, 0])])
        );
    }

    #[test]
    fn a_total_has_one_cell_and_no_uniform_count() {
        let spread = description(2, 2, 2, &[[0, 0, 0, 1], [0, 1, 1, 3]]);
        assert_eq!(
            folded(&spread, &[1, 10, 100, 1000], [0; 3]),
            Ok([words(&[0, 101, 3030]), words(&[0; 3])])
        );
    }

    #[test]
    fn bits_clear_single_bytes() {
        let spread = description(1, 2, 1, &[[0, 0, 1, 1], [0, 1, 1, 2], [0, 2, 1, 4]]);
        let [counters, _] = folded(&spread, &[0, 0b101], [u64::MAX; 3]).unwrap();
        assert_eq!(counters[7..12], [0xff, 0, 0xff, 0, 0xff]);
    }

    #[test]
    fn damage_is_an_error() {
        let good = description(0, 2, 1, &[[0, 0, 0, 1]]);
        for length in 1..good.len() {
            assert!(folded(&good[..length], &[1, 2], [0; 3]).is_err());
        }
        for bad in [
            description(3, 2, 1, &[[0, 0, 0, 1]]),
            description(0, 0, 1, &[[0, 0, 0, 1]]),
            description(0, u32::MAX, u32::MAX, &[[0, 0, 0, 1]]),
            description(0, 2, 1, &[[1, 0, 0, 1]]),
            description(0, 2, 1, &[[0, 2, 0, 1]]),
            description(0, 2, 1, &[[0, 0, 2, 1]]),
        ] {
            assert!(matches!(
                folded(&bad, &[1, 2], [0; 3]),
                Err(SpreadError::Malformed(_))
            ));
        }
        assert_eq!(
            folded(&good, &[1], [0; 3]),
            Err(SpreadError::Unreadable { address: COPIES })
        );
    }
}
