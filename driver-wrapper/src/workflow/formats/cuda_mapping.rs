//! The coverage mappings of CUDA units, which the wrapper carries as small host objects.

use super::cursor::Cursor;

const MAGIC: &[u8] = b"GPUPGOCM";

/// Each architecture and mapping object in a host binary, cubin or fat binary.
pub fn objects(file: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    memchr::memmem::find_iter(file, MAGIC).filter_map(|start| {
        let mut entry = Cursor::at(file, start + MAGIC.len());
        let size = entry.u64()?;
        let architecture = str::from_utf8(entry.take(16)?).ok()?.trim_end_matches('\0');
        let object = entry.take(size)?;
        let is_plain = architecture
            .strip_prefix("sm_")?
            .chars()
            .all(|c| c.is_ascii_alphanumeric());
        (is_plain && object.starts_with(super::elf::MAGIC)).then_some((architecture, object))
    })
}
