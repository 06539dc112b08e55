//! The kinds of memory that a lane can reach, behind one trait.

use crate::Cause;
use crate::lanes::Lanes;
use crate::memory::Global;

/// The most private memory that a lane can have.
const MAX_PRIVATE: usize = 256 << 10;

pub trait Space {
    /// Whether lanes with the same address reach the same bytes.
    const SHARED: bool = true;

    fn load<const WORDS: usize>(
        &mut self,
        lane: usize,
        address: u64,
    ) -> Result<[u32; WORDS], Cause>;
    fn store<const WORDS: usize>(
        &mut self,
        lane: usize,
        address: u64,
        words: [u32; WORDS],
    ) -> Result<(), Cause>;
    fn load_byte(&mut self, lane: usize, address: u64) -> Result<u8, Cause>;
    fn store_byte(&mut self, lane: usize, address: u64, byte: u8) -> Result<(), Cause>;

    fn load_short(&mut self, lane: usize, address: u64) -> Result<u16, Cause> {
        Ok(u16::from_le_bytes([
            self.load_byte(lane, address)?,
            self.load_byte(lane, address.wrapping_add(1))?,
        ]))
    }

    fn store_short(&mut self, lane: usize, address: u64, short: u16) -> Result<(), Cause> {
        self.store_byte(lane, address, short as u8)?;
        self.store_byte(lane, address.wrapping_add(1), (short >> 8) as u8)
    }

    /// Only one thread reaches LDS and private memory, so a load and a store are atomic there.
    fn update(
        &mut self,
        lane: usize,
        address: u64,
        wide: bool,
        mut change: impl FnMut(u64) -> u64,
    ) -> Result<(), Cause> {
        if wide {
            let [low, high] = self.load(lane, address)?;
            let new = change(u64::from(low) | u64::from(high) << 32);
            self.store(lane, address, [new as u32, (new >> 32) as u32])
        } else {
            let [old] = self.load(lane, address)?;
            self.store(lane, address, [change(old.into()) as u32])
        }
    }
}

impl Space for Global<'_> {
    #[inline(always)]
    fn load<const WORDS: usize>(&mut self, _: usize, address: u64) -> Result<[u32; WORDS], Cause> {
        self.read(address)
    }

    #[inline(always)]
    fn store<const WORDS: usize>(
        &mut self,
        _: usize,
        address: u64,
        words: [u32; WORDS],
    ) -> Result<(), Cause> {
        self.write(address, words)
    }

    fn load_byte(&mut self, _: usize, address: u64) -> Result<u8, Cause> {
        self.read(address).map(|[byte]| byte)
    }

    fn store_byte(&mut self, _: usize, address: u64, byte: u8) -> Result<(), Cause> {
        self.write(address, [byte])
    }

    fn load_short(&mut self, _: usize, address: u64) -> Result<u16, Cause> {
        self.read(address).map(|[short]| short)
    }

    fn store_short(&mut self, _: usize, address: u64, short: u16) -> Result<(), Cause> {
        self.write(address, [short])
    }

    #[inline(always)]
    fn update(
        &mut self,
        _: usize,
        address: u64,
        wide: bool,
        change: impl FnMut(u64) -> u64,
    ) -> Result<(), Cause> {
        Global::update(self, address, wide, change)
    }
}

/// A workgroup's memory. Past its end reads give zero and writes are dropped, and compilers rely on that.
pub struct Lds<'a>(pub &'a mut [u8]);

impl Lds<'_> {
    /// As many of `count` words as there are.
    #[inline(always)]
    fn words(&mut self, address: u64, count: usize) -> &mut [[u8; 4]] {
        let words = self
            .0
            .get_mut(address as u32 as usize..)
            .unwrap_or_default()
            .as_chunks_mut()
            .0;
        let count = count.min(words.len());
        &mut words[..count]
    }
}

impl Space for Lds<'_> {
    #[inline(always)]
    fn load<const WORDS: usize>(&mut self, _: usize, address: u64) -> Result<[u32; WORDS], Cause> {
        let start = address as u32 as usize;
        if let Some(bytes) = self.0.get(start..start + 4 * WORDS) {
            return Ok(std::array::from_fn(|index| {
                u32::from_le_bytes(bytes.as_chunks().0[index])
            }));
        }
        std::hint::cold_path();
        let present = self.words(address, WORDS);
        Ok(std::array::from_fn(|index| {
            present
                .get(index)
                .map_or(0, |&bytes| u32::from_le_bytes(bytes))
        }))
    }

    #[inline(always)]
    fn store<const WORDS: usize>(
        &mut self,
        _: usize,
        address: u64,
        words: [u32; WORDS],
    ) -> Result<(), Cause> {
        let present = self.words(address, WORDS);
        for (index, word) in words.into_iter().enumerate() {
            if let Some(bytes) = present.get_mut(index) {
                *bytes = word.to_le_bytes();
            }
        }
        Ok(())
    }

    fn load_byte(&mut self, _: usize, address: u64) -> Result<u8, Cause> {
        Ok(self.0.get(address as u32 as usize).copied().unwrap_or(0))
    }

    fn store_byte(&mut self, _: usize, address: u64, byte: u8) -> Result<(), Cause> {
        if let Some(target) = self.0.get_mut(address as u32 as usize) {
            *target = byte;
        }
        Ok(())
    }
}

/// A wave's private memory.
pub struct Private<'a>(pub &'a mut Vec<Lanes>);

impl Private<'_> {
    /// The words that hold the byte at `address`, and those after it, in all lanes.
    #[inline(always)]
    pub fn rows(&mut self, address: u64, count: usize) -> Result<&mut [Lanes], Cause> {
        let first = address as u32 as usize / 4;
        if first + count > self.0.len() {
            self.grow(address, first + count)?;
        }
        Ok(&mut self.0[first..first + count])
    }

    #[cold]
    fn grow(&mut self, address: u64, rows: usize) -> Result<(), Cause> {
        if 4 * rows > MAX_PRIVATE {
            return Err(Cause::StackOverflow {
                offset: (address as u32).into(),
                size: MAX_PRIVATE as u64,
            });
        }
        self.0.resize(rows, Lanes::default());
        Ok(())
    }

    #[cold]
    fn load_unaligned(
        &mut self,
        lane: usize,
        address: u64,
        words: &mut [u32],
    ) -> Result<(), Cause> {
        let rows = self.rows(address, words.len() + 1)?;
        let shift = 8 * (address % 4);
        for (word, rows) in words.iter_mut().zip(rows.windows(2)) {
            *word = rows[0][lane] >> shift | rows[1][lane] << (32 - shift);
        }
        Ok(())
    }

    #[cold]
    fn store_unaligned(&mut self, lane: usize, address: u64, words: &[u32]) -> Result<(), Cause> {
        let mut bytes = words.iter().flat_map(|word| word.to_le_bytes()).zip(0..);
        bytes.try_for_each(|(byte, offset)| {
            self.store_byte(lane, address.wrapping_add(offset), byte)
        })
    }
}

impl Space for Private<'_> {
    const SHARED: bool = false;

    #[inline(always)]
    fn load<const WORDS: usize>(
        &mut self,
        lane: usize,
        address: u64,
    ) -> Result<[u32; WORDS], Cause> {
        let mut words = [0; WORDS];
        if address.is_multiple_of(4) {
            words
                .iter_mut()
                .zip(self.rows(address, WORDS)?)
                .for_each(|(word, row)| *word = row[lane]);
        } else {
            self.load_unaligned(lane, address, &mut words)?;
        }
        Ok(words)
    }

    #[inline(always)]
    fn store<const WORDS: usize>(
        &mut self,
        lane: usize,
        address: u64,
        words: [u32; WORDS],
    ) -> Result<(), Cause> {
        if !address.is_multiple_of(4) {
            return self.store_unaligned(lane, address, &words);
        }
        self.rows(address, WORDS)?
            .iter_mut()
            .zip(words)
            .for_each(|(row, word)| row[lane] = word);
        Ok(())
    }

    fn load_byte(&mut self, lane: usize, address: u64) -> Result<u8, Cause> {
        Ok(self.rows(address, 1)?[0][lane].to_le_bytes()[address as usize % 4])
    }

    fn store_byte(&mut self, lane: usize, address: u64, byte: u8) -> Result<(), Cause> {
        let (word, shift) = (&mut self.rows(address, 1)?[0][lane], 8 * (address % 4));
        *word = *word & !(0xff << shift) | u32::from(byte) << shift;
        Ok(())
    }
}
