//! The header of a raw profile: u64 fields, some of which older versions lack.

use crate::{Error, Version};
use byteorder::{ByteOrder, LittleEndian};

const MAGIC: u64 = 0xff6c_7072_6f66_7281;

fn last_value_kind(version: Version) -> u64 {
    version.layout().value_kinds as u64 - 1
}

#[derive(Default)]
pub(crate) struct Header {
    pub build_ids_size: u64,
    pub record_count: u64,
    pub padding_before_counters: u64,
    pub counter_count: u64,
    pub padding_after_counters: u64,
    pub bitmap_size: u64,
    pub padding_after_bitmap: u64,
    pub uniform_count: u64,
    pub padding_after_uniform: u64,
    pub uniform_delta: u64,
    pub names_size: u64,
    pub counters_delta: u64,
    pub bitmap_delta: u64,
    pub names_delta: u64,
    pub vtable_count: u64,
    pub vtable_names_size: u64,
}

impl Header {
    /// The fields between the version word and `ValueKindLast`, in the file's order.
    fn fields(&mut self, version: Version) -> Vec<&mut u64> {
        let mut fields = vec![
            &mut self.build_ids_size,
            &mut self.record_count,
            &mut self.padding_before_counters,
            &mut self.counter_count,
            &mut self.padding_after_counters,
            &mut self.bitmap_size,
            &mut self.padding_after_bitmap,
        ];
        if version.has_uniform_counters() {
            fields.push(&mut self.uniform_count);
            fields.push(&mut self.padding_after_uniform);
            fields.push(&mut self.uniform_delta);
        }
        fields.extend([
            &mut self.names_size,
            &mut self.counters_delta,
            &mut self.bitmap_delta,
            &mut self.names_delta,
        ]);
        if version.has_virtual_tables() {
            fields.extend([&mut self.vtable_count, &mut self.vtable_names_size]);
        }
        fields
    }

    /// Takes a header off the front of `bytes`.
    pub fn take(bytes: &mut &[u8]) -> Result<(Version, Self), Error> {
        let magic = MAGIC.to_le_bytes();
        if !bytes.starts_with(&magic) && !magic.starts_with(bytes) {
            return Err(Error::NotAProfile);
        }
        let mut word = || {
            let (word, rest) = bytes.split_at_checked(8).ok_or(Error::CutShort("header"))?;
            *bytes = rest;
            Ok(LittleEndian::read_u64(word))
        };
        word()?;
        let version = Version::new(word()?)?;
        let mut header = Self::default();
        for field in header.fields(version) {
            *field = word()?;
        }
        if word()? != last_value_kind(version) {
            return Err(Error::Malformed("unknown kinds of value profile"));
        }
        Ok((version, header))
    }

    pub fn encode(mut self, version: Version) -> Vec<u8> {
        let mut words = vec![MAGIC, version.word()];
        words.extend(self.fields(version).into_iter().map(|field| *field));
        words.push(last_value_kind(version));
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }
}
