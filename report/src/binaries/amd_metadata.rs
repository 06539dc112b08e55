//! The metadata note of an AMD code object, which is a map in MessagePack.

use gpu_pgo_contract::target;
use rmp::decode::{MessageLen, read_map_len, read_str_from_slice};

/// What the code was built for, such as `gfx90a:xnack-`.
pub fn target(metadata: &[u8]) -> Option<&str> {
    let (id, _) = read_str_from_slice(value_of("amdhsa.target", metadata)?).ok()?;
    target::of_amd_id(id)
}

/// The bytes from a key's value on.
fn value_of<'a>(wanted: &str, mut map: &'a [u8]) -> Option<&'a [u8]> {
    for _ in 0..read_map_len(&mut map).ok()? {
        let (key, value) = read_str_from_slice(map).ok()?;
        if key == wanted {
            return Some(value);
        }
        map = value.get(MessageLen::len_of(value).ok()?..)?;
    }
    None
}

#[cfg(test)]
mod tests {
    use rmp::encode::{write_array_len, write_map_len, write_str};

    use super::*;

    /// The key also stands in a list before and after its own entry, as a kernel's name could.
    fn metadata() -> Vec<u8> {
        let mut bytes = Vec::new();
        let decoy = |bytes: &mut Vec<u8>, key| {
            write_str(bytes, key).unwrap();
            write_array_len(bytes, 2).unwrap();
            write_str(bytes, "amdhsa.target").unwrap();
            write_str(bytes, "amdgcn-amd-amdhsa--gfx1100").unwrap();
        };
        write_map_len(&mut bytes, 3).unwrap();
        decoy(&mut bytes, "amdhsa.kernels");
        write_str(&mut bytes, "amdhsa.target").unwrap();
        write_str(&mut bytes, "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-").unwrap();
        decoy(&mut bytes, "amdhsa.version");
        bytes
    }

    #[test]
    fn only_the_maps_own_key_counts() {
        assert_eq!(target(&metadata()), Some("gfx90a:sramecc+:xnack-"));
    }

    #[test]
    fn cut_metadata_has_no_target() {
        let bytes = metadata();
        let end = memchr::memmem::find(&bytes, b"xnack-").unwrap() + "xnack-".len();
        assert!((0..end).all(|size| target(&bytes[..size]).is_none()));
    }
}
