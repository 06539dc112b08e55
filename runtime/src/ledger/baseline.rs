//! An image's counts at its last drain. The device's counters are never zeroed, since a kernel may
//! be adding to them.

use crate::Result;
use gpu_pgo_profraw::Profile;

pub struct Baseline {
    pub fingerprint: u64,
    /// The counters, then the uniform counters, in LEB128: most take one byte, not eight.
    counts: Vec<u8>,
    /// How many bitmap bits and single-byte counters were set. Neither is ever unset on a device,
    /// and writing one twice changes nothing.
    marks: u64,
}

impl Baseline {
    /// Leaves in `profile` the counts that `old` lacks. Returns the next baseline, and whether
    /// there is anything new.
    pub fn subtract(old: Option<&Self>, profile: &mut Profile) -> Result<(Self, bool)> {
        let fingerprint = profile.fingerprint();
        // Other code at the same address has replaced the old without our seeing it.
        let old = old.filter(|old| old.fingerprint == fingerprint);
        let mut old_counts = old.map_or([].iter(), |old| old.counts.iter());

        let has_byte_counters = profile.version().has_byte_counters();
        let values = profile.values_mut();
        let (words, bytes) = match has_byte_counters {
            true => (&mut [][..], &*values.counters),
            false => (values.counters, &[][..]),
        };
        let bits: u64 = values
            .bitmap
            .iter()
            .map(|byte| u64::from(byte.count_ones()))
            .sum();
        let marks = bits + bytes.iter().filter(|&&byte| byte == 0).count() as u64;
        let mut has_news = marks != old.map_or(0, |old| old.marks);

        let mut counts = Vec::new();
        let sections = [words, values.uniform_counters];
        for word in sections
            .into_iter()
            .flat_map(|section| section.as_chunks_mut().0)
        {
            let (now, before) = (u64::from_le_bytes(*word), take_number(&mut old_counts));
            *word = now.saturating_sub(before).to_le_bytes();
            has_news |= now > before;
            append_number(&mut counts, now.max(before))?;
        }
        counts.shrink_to_fit();
        Ok((
            Self {
                fingerprint,
                counts,
                marks,
            },
            has_news,
        ))
    }

    pub fn forget_marks(&mut self) {
        self.marks = 0;
    }
}

#[inline(always)]
fn append_number(bytes: &mut Vec<u8>, mut number: u64) -> Result<()> {
    const LONGEST: usize = 10;
    if bytes.capacity() - bytes.len() < LONGEST {
        bytes.try_reserve(LONGEST)?;
    }
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    Ok(())
}

/// Zero when there are no more.
#[inline(always)]
fn take_number(bytes: &mut std::slice::Iter<u8>) -> u64 {
    let mut number = 0;
    for (index, byte) in bytes.enumerate() {
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            break;
        }
    }
    number
}
