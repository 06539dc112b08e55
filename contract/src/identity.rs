//! What tells a report which GPU code a profile counts, and which kernels were meant to be measured.
//!
//! A profile knows a function by its name and its control flow alone, which kernels of two files may
//! share. So code with a coverage mapping has one more name, a *tag*, which no function has. It
//! reaches each profile with the other names, and LLVM's tools pass over it.

use byteorder::{ByteOrder, LittleEndian};

/// A chunk for a names section: its size, 0 for "not compressed", and one name.
pub fn tag(identity: u64) -> Vec<u8> {
    let name = format!("gpu-pgo.code.{identity:016x}");
    [&[name.len() as u8, 0], name.as_bytes()].concat()
}

/// The kernels of a unit that was compiled with a coverage mapping, also those that clang left out
/// of it. It is found by its first bytes: the magic, a count, and the hash of each symbol.
pub mod kernel_list {
    use super::{ByteOrder, LittleEndian};

    pub const MAGIC: &[u8; 8] = b"GPUPGOKL";
    /// The variable in an AMD image, and the section in a CUDA unit's mapping.
    pub const NAME: &str = "__gpu_pgo_kernels";

    pub fn encode(name_refs: &[u64]) -> Vec<u8> {
        let words = [name_refs.len() as u64]
            .into_iter()
            .chain(name_refs.iter().copied());
        MAGIC
            .iter()
            .copied()
            .chain(words.flat_map(u64::to_le_bytes))
            .collect()
    }

    /// The list that `bytes` start with.
    pub fn decode(bytes: &[u8]) -> Option<Vec<u64>> {
        let (count, rest) = bytes.strip_prefix(MAGIC)?.split_at_checked(8)?;
        let words = rest
            .as_chunks()
            .0
            .get(..LittleEndian::read_u64(count).try_into().ok()?)?;
        Some(words.iter().map(|word| u64::from_le_bytes(*word)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_a_chunk_of_one_name() {
        assert_eq!(tag(0xab), b"\x1d\0gpu-pgo.code.00000000000000ab");
    }

    #[test]
    fn a_list_of_kernels_reads_back_unless_it_is_cut_off() {
        let bytes = kernel_list::encode(&[7, u64::MAX]);
        assert_eq!(
            kernel_list::decode(&[&bytes[..], b"more bytes"].concat()),
            Some(vec![7, u64::MAX])
        );
        assert!((0..bytes.len()).all(|size| kernel_list::decode(&bytes[..size]).is_none()));
    }
}
