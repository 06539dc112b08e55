//! How a CUDA unit's coverage mapping travels in the host's object, since PTX has no sections.
//!
//! An entry is `GPUPGOCM`, a size as a u64, the architecture in 16 bytes, and an ELF object of that
//! size, which `llvm-cov -object` reads. Entries follow each other at multiples of 8.

use crate::target;
use byteorder::{ByteOrder, LittleEndian};

/// The host's section, and the device variable that stands in for it where there is no host side.
pub const SECTION: &str = "__gpu_pgo_cuda_mapping";
/// What each entry starts with, so that it is found in any kind of file.
pub const MAGIC: &[u8; 8] = b"GPUPGOCM";

const ARCHITECTURE_SIZE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// As in `sm_90`.
    pub architecture: &'a str,
    pub object: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let size = self.object.len().next_multiple_of(8);
        let mut bytes = [*MAGIC, (size as u64).to_le_bytes()].concat();
        let header_size = bytes.len() + ARCHITECTURE_SIZE;
        bytes.extend(self.architecture.bytes());
        bytes.resize(header_size, 0);
        bytes.extend(self.object);
        bytes.resize(header_size + size, 0);
        bytes
    }

    /// The entry that `bytes` start with. `None` also where the magic is there by chance.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (size, rest) = bytes.strip_prefix(MAGIC)?.split_at_checked(8)?;
        let (architecture, rest) = rest.split_at_checked(ARCHITECTURE_SIZE)?;
        let architecture = str::from_utf8(architecture).ok()?.trim_end_matches('\0');
        let object = rest.get(..usize::try_from(LittleEndian::read_u64(size)).ok()?)?;
        (target::cuda_capability(architecture).is_some() && object.starts_with(b"\x7fELF"))
            .then_some(Self {
                architecture,
                object,
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: Entry = Entry {
        architecture: "sm_90a",
        object: b"\x7fELF1234",
    };

    #[test]
    fn an_entry_reads_back_unless_it_is_cut_off() {
        let bytes = ENTRY.encode();
        assert_eq!(
            bytes,
            b"GPUPGOCM\x08\0\0\0\0\0\0\0sm_90a\0\0\0\0\0\0\0\0\0\0\x7fELF1234"
        );
        assert_eq!(Entry::decode(&[&bytes[..], b"more"].concat()), Some(ENTRY));
        assert!((0..bytes.len()).all(|length| Entry::decode(&bytes[..length]).is_none()));
    }

    #[test]
    fn the_next_entry_is_aligned() {
        let short = Entry {
            object: b"\x7fELF1",
            ..ENTRY
        };
        assert_eq!(short.encode().len(), ENTRY.encode().len());
    }

    #[test]
    fn a_name_that_could_be_a_path_is_no_entry() {
        for architecture in ["sm_90/../x", "gfx90a", ""] {
            let bytes = Entry {
                architecture,
                ..ENTRY
            };
            assert_eq!(Entry::decode(&bytes.encode()), None);
        }
    }
}
