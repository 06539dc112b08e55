//! The table of contents of NVIDIA fat binaries (`.nv_fatbin`).

use super::cursor::Cursor;

pub(crate) const SECTION: &str = ".nv_fatbin";
pub(crate) const MAGIC: &[u8] = &0xba55_ed50u32.to_le_bytes();

/// The compute capability (90 for `sm_90`) of each cubin and PTX in a row of fat binaries, up to the
/// first damage.
pub fn capabilities(section: &[u8]) -> Vec<u32> {
    let mut entries = Vec::new();
    let mut cursor = Cursor::at(section, 0);
    while let Some(gap) = memchr::memmem::find(cursor.rest(), MAGIC) {
        cursor = Cursor::at(section, cursor.position() + gap);
        let Some((_, body)) = header_and_body(&mut cursor, |header| {
            header.take(6).and(header.u16()).map(u32::from)
        }) else {
            break;
        };
        let mut body = Cursor::at(body, 0);
        while let Some(entry) = next_entry(&mut body) {
            entries.push(entry);
        }
    }
    entries
}

/// Both levels keep the size of their body at offset 8, and that of their header before it.
fn header_and_body<'a>(
    cursor: &mut Cursor<'a>,
    header_size: impl Fn(&mut Cursor) -> Option<u32>,
) -> Option<(&'a [u8], &'a [u8])> {
    let header_size = header_size(&mut Cursor::at(cursor.rest(), 0))?;
    let header = cursor.take(header_size.into())?;
    Some((header, cursor.take(Cursor::at(header, 8).u64()?)?))
}

fn next_entry(cursor: &mut Cursor) -> Option<u32> {
    let (header, _) = header_and_body(cursor, |header| header.take(4).and(header.u32()))?;
    Cursor::at(header, 28).u32()
}
