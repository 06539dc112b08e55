//! Sections as a compiler and a linker would lay them out, made without the code under test.

use gpu_pgo_profraw::{Profile, Section, Sections, Version};

#[derive(Clone, Debug)]
pub struct Unit {
    pub name_ref: u64,
    /// Half of each was counted by whole waves.
    pub counts: Vec<u64>,
    pub bitmap: Vec<u8>,
    pub value_sites: u16,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub version: u64,
    pub units: Vec<Unit>,
    /// Of the records, counters, bitmaps and uniform counters.
    pub addresses: [u64; 4],
    pub names: Vec<u8>,
}

impl Image {
    pub fn sections(&self) -> Sections<'static> {
        let (is_v11, has_bytes) = (self.version as u32 == 11, self.version >> 60 & 1 == 1);
        let mut bytes: [Vec<u8>; 4] = Default::default();
        for unit in &self.units {
            let end = |section: usize| self.addresses[section] + bytes[section].len() as u64;
            let pointer = |section| end(section).wrapping_sub(end(0));
            let mut words = vec![unit.name_ref, !unit.name_ref, pointer(1)];
            words.extend(is_v11.then(|| pointer(3)));
            words.extend([pointer(2), 0xf00d, 0]);
            let wave_size = if is_v11 && unit.counts[0] > 0 { 64 } else { 0 };
            let [records, counters, bitmap, uniform] = &mut bytes;
            records.extend(words.iter().flat_map(|word| word.to_le_bytes()));
            records.extend((unit.counts.len() as u32).to_le_bytes());
            records.extend([unit.value_sites, 0].map(u16::to_le_bytes).concat());
            if self.version as u32 > 9 {
                records.extend([0, wave_size].map(u16::to_le_bytes).concat());
            }
            records.extend((unit.bitmap.len() as u32).to_le_bytes());
            records.resize(records.len().next_multiple_of(8), 0);
            bitmap.extend(&unit.bitmap);
            for &count in &unit.counts {
                match has_bytes {
                    true => counters.push(if count > 0 { 0 } else { 0xff }),
                    false => counters.extend(count.to_le_bytes()),
                }
                if is_v11 {
                    uniform.extend((count / 2).to_le_bytes());
                }
            }
        }
        let mut section = |index: usize| Section {
            address: self.addresses[index],
            bytes: std::mem::take(&mut bytes[index]).into(),
        };
        Sections {
            records: section(0),
            counters: section(1),
            bitmap: section(2),
            uniform_counters: section(3),
            names: self.names.clone().into(),
        }
    }

    pub fn profile(&self) -> Profile<'static> {
        Profile::from_memory(Version::new(self.version).unwrap(), self.sections()).unwrap()
    }
}
