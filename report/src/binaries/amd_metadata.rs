//! The metadata note of an AMD code object, which is a map in MessagePack.

use gpu_pgo_contract::target;
use rmp::Marker;
use rmp::decode::{
    read_array_len, read_bin_len, read_int, read_map_len, read_str_from_slice, read_str_len,
};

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
        map = after_value(value)?;
    }
    None
}

/// The bytes after the first value. `None` also for an extension type, which no metadata has.
///
/// rmp's `MessageLen` does this job, but in rmp 0.8.15 it panics on those types.
fn after_value(mut rest: &[u8]) -> Option<&[u8]> {
    let mut values_left = 1u64;
    while values_left > 0 {
        let header = &mut rest;
        let (inner_values, bytes) = match Marker::from_u8(*header.first()?) {
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                (2 * u64::from(read_map_len(header).ok()?), 0)
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                (read_array_len(header).ok()?.into(), 0)
            }
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                (0, read_str_len(header).ok()?)
            }
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => (0, read_bin_len(header).ok()?),
            Marker::Null | Marker::True | Marker::False => (0, 1),
            Marker::F32 => (0, 1 + 4),
            Marker::F64 => (0, 1 + 8),
            _ => read_int::<i128, _>(header).map(|_| (0, 0)).ok()?,
        };
        rest = rest.get(bytes as usize..)?;
        values_left = (values_left - 1).checked_add(inner_values)?;
    }
    Some(rest)
}

#[cfg(test)]
mod tests {
    use rmp::encode::{self, write_array_len, write_map_len, write_str};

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
    fn a_value_of_any_plain_type_is_passed_over() {
        let mut bytes = Vec::new();
        write_map_len(&mut bytes, 4).unwrap();
        encode::write_nil(&mut bytes).unwrap();
        encode::write_bool(&mut bytes, true).unwrap();
        encode::write_uint(&mut bytes, u64::MAX).unwrap();
        encode::write_sint(&mut bytes, -300).unwrap();
        encode::write_f32(&mut bytes, 1.0).unwrap();
        encode::write_f64(&mut bytes, 1.0).unwrap();
        encode::write_bin(&mut bytes, &[0xc7; 300]).unwrap();
        write_str(&mut bytes, &"long".repeat(100)).unwrap();
        bytes.extend(b"next");
        assert_eq!(after_value(&bytes), Some(&b"next"[..]));
    }

    #[test]
    fn an_extension_type_is_damage() {
        for marker in [Marker::FixExt1, Marker::Ext8, Marker::Reserved] {
            assert_eq!(after_value(&[marker.to_u8(), 0, 0, 0]), None);
        }
    }

    #[test]
    fn cut_metadata_has_no_target() {
        let bytes = metadata();
        let end = memchr::memmem::find(&bytes, b"xnack-").unwrap() + "xnack-".len();
        assert!((0..end).all(|size| target(&bytes[..size]).is_none()));
    }
}
