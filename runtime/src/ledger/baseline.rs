//! An image's counts at its last drain. The device's counters are never zeroed, since a kernel may
//! be adding to them.

use crate::failure::Result;
use gpu_pgo_profraw::Profile;

pub struct Baseline {
    /// That of the profile, which tells one code from another.
    pub fingerprint: u64,
    /// The counters, then the uniform counters, in LEB128: most take one byte, not eight.
    counts: Vec<u8>,
    /// How many flags (bitmap bits and single-byte counters) were set. A kernel only ever sets them,
    /// so the same number means the same flags. They are written whole each time, which does no harm.
    flags: u64,
}

impl Baseline {
    /// Leaves in `profile` the counts that `old` lacks. Returns the next baseline, and whether
    /// there is anything new.
    pub fn subtract(old: Option<&Self>, profile: &mut Profile) -> Result<(Self, bool)> {
        let fingerprint = profile.fingerprint();
        // A baseline holds only for its own code. Other code may have taken the address unseen.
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
        let flags = bits + bytes.iter().filter(|&&byte| byte == 0).count() as u64;
        let mut has_news = flags != old.map_or(0, |old| old.flags);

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
                flags,
            },
            has_news,
        ))
    }

    /// Call when a reset has unset the flags on the device.
    pub fn forget_flags(&mut self) {
        self.flags = 0;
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

/// The next number, or zero when there are no more.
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

#[cfg(test)]
mod tests {
    use super::*;
    use gpu_pgo_profraw::{Record, Section, Sections, Version};

    const WORDS: u64 = 11;
    const SINGLE_BYTES: u64 = 11 | 1 << 60;

    /// What a device holds for one function with the structural hash `hash`.
    fn device(word: u64, hash: u64, [counters, uniform, bitmap]: [Vec<u8>; 3]) -> Profile<'static> {
        let version = Version::new(word).unwrap();
        let record = Record {
            hash,
            counter_pointer: 0x1000,
            uniform_counter_pointer: 0x2000,
            bitmap_pointer: 0x3000,
            counter_count: (counters.len() / version.counter_size()) as u32,
            bitmap_size: bitmap.len() as u32,
            ..Record::default()
        };
        let at = |address, bytes: Vec<u8>| Section {
            address,
            bytes: bytes.into(),
        };
        let sections = Sections {
            records: at(0, record.encode(version)),
            counters: at(0x1000, counters),
            uniform_counters: at(0x2000, uniform),
            bitmap: at(0x3000, bitmap),
            ..Sections::default()
        };
        Profile::from_memory(version, sections).unwrap()
    }

    fn words(counts: &[u64]) -> Vec<u8> {
        Vec::from_iter(counts.iter().flat_map(|count| count.to_le_bytes()))
    }

    fn counted(counts: &[u64]) -> Profile<'static> {
        device(WORDS, 1, [words(counts), vec![], vec![]])
    }

    #[derive(Default)]
    struct Drains(Option<Baseline>);

    impl Drains {
        /// What is to be written, if anything is.
        fn news(&mut self, mut profile: Profile<'static>) -> Option<Profile<'static>> {
            let (next, has_news) = Baseline::subtract(self.0.as_ref(), &mut profile).unwrap();
            self.0 = Some(next);
            has_news.then_some(profile)
        }
    }

    #[test]
    fn each_drain_gives_what_came_since_the_last() {
        let mut drains = Drains::default();
        assert_eq!(drains.news(counted(&[0, 0])), None);
        assert_eq!(drains.news(counted(&[5, 0])), Some(counted(&[5, 0])));
        assert_eq!(drains.news(counted(&[5, 0])), None);
        assert_eq!(drains.news(counted(&[12, 3])), Some(counted(&[7, 3])));
    }

    #[test]
    fn a_count_of_any_length_is_kept_exactly() {
        let powers = (0..64).map(|bit| 1 << bit);
        let before = Vec::from_iter(
            powers
                .flat_map(|power| [power - 1, power])
                .chain([u64::MAX - 1]),
        );
        let after = Vec::from_iter(before.iter().map(|count| count + 1));
        let mut drains = Drains::default();
        drains.news(counted(&before));
        assert_eq!(drains.news(counted(&after)), Some(counted(&[1; 129])));
    }

    /// A copy that races with a kernel's additions can read less than the copy before it.
    #[test]
    fn a_count_that_falls_and_recovers_is_not_written_twice() {
        let mut drains = Drains::default();
        drains.news(counted(&[10, 1]));
        assert_eq!(drains.news(counted(&[4, 2])), Some(counted(&[0, 1])));
        assert_eq!(drains.news(counted(&[11, 2])), Some(counted(&[1, 0])));
    }

    #[test]
    fn uniform_counts_have_a_baseline_of_their_own() {
        let both = |all, uniform| device(WORDS, 1, [words(&[all]), words(&[uniform]), vec![]]);
        let mut drains = Drains::default();
        drains.news(both(100, 64));
        assert_eq!(drains.news(both(230, 192)), Some(both(130, 128)));
        assert_eq!(drains.news(both(230, 256)), Some(both(0, 64)));
    }

    #[test]
    fn other_code_at_the_same_address_starts_from_nothing() {
        let other = || device(WORDS, 2, [words(&[6]), vec![], vec![]]);
        let mut drains = Drains::default();
        drains.news(counted(&[5]));
        assert_eq!(drains.news(other()), Some(other()));
    }

    #[test]
    fn a_new_bit_is_news_and_the_bitmap_is_written_whole() {
        let with = |count, bits| device(WORDS, 1, [words(&[count]), vec![], vec![bits]]);
        let mut drains = Drains::default();
        assert_eq!(drains.news(with(3, 0b001)), Some(with(3, 0b001)));
        assert_eq!(drains.news(with(3, 0b001)), None);
        assert_eq!(drains.news(with(3, 0b101)), Some(with(0, 0b101)));
    }

    /// Such a counter starts as 0xff, and becomes 0 when it is reached.
    #[test]
    fn single_byte_counters_are_flags_and_are_news_again_after_a_reset() {
        let with = |bytes: [u8; 2]| device(SINGLE_BYTES, 1, [bytes.into(), vec![], vec![]]);
        let mut drains = Drains::default();
        assert_eq!(drains.news(with([0xff, 0xff])), None);
        assert_eq!(drains.news(with([0, 0xff])), Some(with([0, 0xff])));
        assert_eq!(drains.news(with([0, 0xff])), None);
        drains.0.as_mut().unwrap().forget_flags();
        assert_eq!(drains.news(with([0xff, 0])), Some(with([0xff, 0])));
    }
}
