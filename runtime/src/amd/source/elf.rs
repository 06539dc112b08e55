//! Finds a section of a little-endian ELF64 file.

pub fn section<'a>(file: &'a [u8], name_with_nul: &[u8]) -> Option<&'a [u8]> {
    const HEADER_SIZE: usize = 64;
    let number =
        |bytes: &[u8]| (bytes.iter().rev()).fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let contents = |header: &[u8; HEADER_SIZE]| {
        let rest = file.get(number(&header[24..32])..)?;
        rest.get(..number(&header[32..40]))
    };
    let start = file.first_chunk::<HEADER_SIZE>()?;
    let headers = file.get(number(&start[40..48])..)?.as_chunks().0;
    let headers = headers.get(..number(&start[60..62]))?;
    let names = contents(headers.get(number(&start[62..64]))?)?;
    let is_wanted = |header: &&[u8; HEADER_SIZE]| {
        let name = names.get(number(&header[..4])..);
        name.is_some_and(|name| name.starts_with(name_with_nul))
    };
    contents(headers.iter().find(is_wanted)?)
}
