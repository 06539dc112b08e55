//! Adding up profiles of the same code.

use crate::{Error, Function, Profile};

/// A function as it is before it has run.
fn at_rest(function: Function) -> Function {
    Function {
        wave_size: 0,
        ..function
    }
}

fn add_words(sums: &mut [u8], others: &[u8]) {
    for (sum, other) in sums.as_chunks_mut().0.iter_mut().zip(others.as_chunks().0) {
        let total = u64::from_le_bytes(*sum).saturating_add(u64::from_le_bytes(*other));
        *sum = total.to_le_bytes();
    }
}

impl Profile<'_> {
    /// Adds `other`'s counts to ours. After an error nothing has changed.
    pub fn merge(&mut self, other: &Profile) -> Result<(), Error> {
        self.check_same_code(other)?;
        let has_byte_counters = self.version.has_byte_counters();
        let values = self.values_mut();
        if has_byte_counters {
            let pairs = values.counters.iter_mut().zip(&*other.counters);
            pairs.for_each(|(ours, theirs)| *ours &= theirs);
        } else {
            add_words(values.counters, &other.counters);
        }
        add_words(values.uniform_counters, &other.uniform_counters);
        let pairs = values.bitmap.iter_mut().zip(&*other.bitmap);
        pairs.for_each(|(ours, theirs)| *ours |= theirs);
        let deltas = self.deltas();
        for (index, function) in other.functions().enumerate() {
            if function.wave_size != 0 {
                self.set_record(index, &function, deltas);
            }
        }
        Ok(())
    }

    pub fn check_same_code(&self, other: &Profile) -> Result<(), Error> {
        let differing = if self.version != other.version {
            "version words"
        } else if self.section_sizes() != other.section_sizes() {
            "section sizes"
        } else if self.names != other.names {
            "function names"
        } else if !(self.functions().map(at_rest)).eq(other.functions().map(at_rest)) {
            "function records"
        } else if self.build_ids != other.build_ids {
            "build ids"
        } else {
            return Ok(());
        };
        Err(Error::Mismatch(differing))
    }

    fn section_sizes(&self) -> [usize; 4] {
        [
            &self.records,
            &self.counters,
            &self.bitmap,
            &self.uniform_counters,
        ]
        .map(|bytes| bytes.len())
    }

    /// A hash that profiles of the same code share. It names files, so it must never change.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = Hash(self.version.word());
        (self.section_sizes().into_iter()).for_each(|size| hash.word(size as u64));
        for function in self.functions() {
            hash.word(function.name_ref);
            hash.word(function.hash);
            hash.word(function.counters_offset ^ (u64::from(function.counter_count) << 32));
        }
        hash.bytes(&self.names);
        self.build_ids.iter().for_each(|id| hash.bytes(id));
        hash.0
    }
}

struct Hash(u64);

impl Hash {
    fn word(&mut self, word: u64) {
        let mixed = (self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.0 = (mixed ^ (mixed >> 32)).wrapping_add(1);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        self.word(bytes.len() as u64);
        words
            .iter()
            .for_each(|&word| self.word(u64::from_le_bytes(word)));
        rest.iter().for_each(|&byte| self.word(byte.into()));
    }
}
