//! Finds AMD code objects in a file: bare, in offload bundles, or in compressed ones.
//!
//! The whole file is searched, since libraries also embed code objects as plain data.

use std::io::Read;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use gimli::{EndianSlice, LittleEndian, Reader};
use md5::{Digest, Md5};
use memchr::memmem;

use super::elf;

/// Where clang puts the bundles of a host binary.
pub const SECTION: &str = ".hip_fatbin";

const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

pub(crate) const MAX_UNPACKED_SIZE: u64 = 8 << 30;
const MAX_ENTRIES: u64 = 4096;
const MAX_ID_SIZE: u64 = 4096;

const CUT_OFF: &str = "it is cut off";

pub(crate) fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(PLAIN_MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

pub(crate) fn is_spirv(entry: &[u8]) -> bool {
    entry.starts_with(&0x0723_0203u32.to_le_bytes())
}

pub struct Search<'a> {
    /// The part of the file that holds nothing but bundles. Damage there is an error; elsewhere it
    /// only shows that the magic was a coincidence.
    pub bundles_only: Range<usize>,
    pub max_unpacked_size: u64,
    pub found: &'a mut dyn FnMut(&[u8]) -> Result<()>,
}

enum Container<'a> {
    Borrowed(Vec<&'a [u8]>),
    Unpacked(Vec<u8>),
}

impl Search<'_> {
    /// Calls `found` with each code object or SPIR-V module in turn, so that only one bundle is unpacked at a time.
    pub fn run(&mut self, file: &[u8]) -> Result<()> {
        let mut starts: Vec<usize> = [PLAIN_MAGIC, COMPRESSED_MAGIC, elf::MAGIC]
            .into_iter()
            .flat_map(|magic| memmem::find_iter(file, magic))
            .collect();
        starts.sort_unstable();
        let mut next = 0;
        for start in starts {
            if start < next {
                continue;
            }
            let place = || format!("cannot read the offload bundle at offset {start:#x}");
            let (container, size) = match self.open(&file[start..]) {
                Ok(opened) => opened,
                Err(error) if self.bundles_only.contains(&start) => {
                    return Err(error.context(place()));
                }
                Err(_) => continue,
            };
            next = start + size;
            let entries = match &container {
                Container::Borrowed(entries) => entries.clone(),
                Container::Unpacked(bundle) => plain_entries(bundle).with_context(place)?.0,
            };
            for entry in entries
                .into_iter()
                .filter(|entry| elf::is_amdgpu(entry) || is_spirv(entry))
            {
                (self.found)(entry)?;
            }
        }
        Ok(())
    }

    /// What starts at the first byte, and its size.
    fn open<'a>(&self, bytes: &'a [u8]) -> Result<(Container<'a>, usize)> {
        if bytes.starts_with(PLAIN_MAGIC) {
            let (entries, size) = plain_entries(bytes)?;
            Ok((Container::Borrowed(entries), size))
        } else if bytes.starts_with(COMPRESSED_MAGIC) {
            let (bundle, size) = unpack(bytes, self.max_unpacked_size)?;
            Ok((Container::Unpacked(bundle), size))
        } else {
            let image = elf::amdgpu_extent(bytes).context("it is not a whole code object")?;
            Ok((Container::Borrowed(vec![image]), image.len()))
        }
    }
}

/// The entries of a plain bundle, and where the last one ends.
fn plain_entries(bundle: &[u8]) -> Result<(Vec<&[u8]>, usize)> {
    let header = bundle
        .strip_prefix(PLAIN_MAGIC)
        .context("what it holds is not a plain bundle")?;
    let mut header = EndianSlice::new(header, LittleEndian);
    let count = header.read_u64().ok().context(CUT_OFF)?;
    ensure!(
        count <= MAX_ENTRIES,
        "it claims {count} entries, and the limit is {MAX_ENTRIES}"
    );
    let (mut entries, mut end) = (Vec::new(), 0);
    for _ in 0..count {
        let mut field = || header.read_u64().ok().context(CUT_OFF);
        let (offset, size, id_size) = (field()?, field()?, field()?);
        ensure!(
            id_size <= MAX_ID_SIZE,
            "an entry's id claims {id_size} bytes, and the limit is {MAX_ID_SIZE}"
        );
        let id = header.split(id_size as usize).ok().context(CUT_OFF)?;
        // The host's entry is empty, and its offset may lie past the end.
        if size == 0 {
            continue;
        }
        let place = offset as usize..offset.saturating_add(size) as usize;
        end = end.max(place.end);
        let cut_off = || format!("its entry {} is cut off", id.escape_ascii());
        entries.push(bundle.get(place).with_context(cut_off)?);
    }
    Ok((entries, end.max(bundle.len() - header.len())))
}

/// The plain bundle inside a compressed one, and the size of the compressed one.
fn unpack(bytes: &[u8], limit: u64) -> Result<(Vec<u8>, usize)> {
    let mut header = EndianSlice::new(&bytes[COMPRESSED_MAGIC.len()..], LittleEndian);
    let version = header.read_u16().ok().context(CUT_OFF)?;
    let method = header.read_u16().ok().context(CUT_OFF)?;
    let mut size_field = || match version {
        1 | 2 => header.read_u32().ok().map(u64::from).context(CUT_OFF),
        3 => header.read_u64().ok().context(CUT_OFF),
        _ => bail!("its compression header has version {version}; versions 1 to 3 are known"),
    };
    let total_size = (version != 1).then(&mut size_field).transpose()?;
    let plain_size = size_field()?;
    let hash = header.split(8).ok().context(CUT_OFF)?;
    ensure!(
        plain_size <= limit,
        "it would unpack to {plain_size} bytes, and the limit is {limit}"
    );
    let header_size = bytes.len() - header.len();
    let stream = match total_size {
        Some(total) => bytes.get(header_size..total as usize),
        None => Some(header.slice()),
    }
    .context(CUT_OFF)?;

    // The buffer grows with the data, so a false size allocates nothing.
    let plain = match method {
        0 => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(
            stream,
            usize::try_from(plain_size)?,
        )
        .ok(),
        1 => unpack_zstd(stream, plain_size),
        _ => bail!("it uses compression method {method}; zlib and zstd are known"),
    };
    let plain = plain
        .filter(|plain| plain.len() as u64 == plain_size && Md5::digest(plain).starts_with(&hash))
        .context("its compressed data is damaged")?;
    Ok((
        plain,
        total_size.map_or(header_size, |total| total as usize),
    ))
}

fn unpack_zstd(stream: &[u8], size: u64) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let decoder = ruzstd::decoding::StreamingDecoder::new(stream).ok()?;
    decoder.take(size).read_to_end(&mut plain).ok()?;
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An AMD ELF header whose only section header ends the file, with a tag to tell it by.
    fn code_object(tag: u8) -> Vec<u8> {
        let mut image = vec![0; 128];
        image[..6].copy_from_slice(b"\x7fELF\x02\x01");
        (image[18], image[40], image[58], image[60]) = (224, 64, 64, 1);
        image[15] = tag;
        image
    }

    fn plain(tags: &[u8]) -> Vec<u8> {
        let id = b"hipv4-amdgcn-amd-amdhsa--gfx90a";
        let mut bundle = [PLAIN_MAGIC, &(tags.len() as u64).to_le_bytes()].concat();
        for index in 0..tags.len() as u64 {
            bundle.extend(
                [512 + 128 * index, 128, id.len() as u64]
                    .map(u64::to_le_bytes)
                    .concat(),
            );
            bundle.extend(id);
        }
        bundle.resize(512, 0);
        bundle.extend(tags.iter().flat_map(|&tag| code_object(tag)));
        bundle
    }

    fn compressed(version: u8, plain: &[u8]) -> Vec<u8> {
        let stream = miniz_oxide::deflate::compress_to_vec_zlib(plain, 1);
        let sizes = match version {
            1 => (plain.len() as u32).to_le_bytes().to_vec(),
            2 => [24 + stream.len(), plain.len()]
                .map(|size| (size as u32).to_le_bytes())
                .concat(),
            _ => [32 + stream.len(), plain.len()]
                .map(|size| (size as u64).to_le_bytes())
                .concat(),
        };
        [
            COMPRESSED_MAGIC,
            &[version, 0, 0, 0],
            &sizes,
            &Md5::digest(plain)[..8],
            &stream,
        ]
        .concat()
    }

    fn tags(file: &[u8], bundles_only: Range<usize>) -> Result<Vec<u8>> {
        let mut tags = Vec::new();
        let mut found = |image: &[u8]| {
            tags.push(image[15]);
            Ok(())
        };
        Search {
            bundles_only,
            max_unpacked_size: MAX_UNPACKED_SIZE,
            found: &mut found,
        }
        .run(file)?;
        Ok(tags)
    }

    fn fault(file: &[u8]) -> String {
        format!("{:#}", tags(file, 0..file.len()).unwrap_err())
    }

    #[test]
    fn finds_each_image_once_in_any_row_of_containers() {
        let file = [
            plain(&[1, 2]),
            vec![0; 7],
            compressed(1, &plain(&[3])),
            compressed(2, &plain(&[4])),
            compressed(3, &plain(&[5, 6])),
            code_object(7),
        ]
        .concat();
        assert_eq!(tags(&file, 0..file.len()).unwrap(), [1, 2, 3, 4, 5, 6, 7]);
    }

    #[test]
    fn magic_in_ordinary_data_is_passed_over() {
        let file = [PLAIN_MAGIC, b"hip-amdgcn CCOB \x7fELF", &plain(&[1])].concat();
        assert_eq!(tags(&file, 0..0).unwrap(), [1]);
    }

    #[test]
    fn every_cut_is_an_error() {
        for bundle in [
            plain(&[1]),
            compressed(2, &plain(&[1])),
            compressed(3, &plain(&[1])),
        ] {
            for size in PLAIN_MAGIC.len()..bundle.len() {
                assert!(fault(&bundle[..size]).contains("cut off"), "at {size}");
            }
        }
    }

    #[test]
    fn limits_are_named() {
        let mut entries = plain(&[1]);
        entries[24..32].copy_from_slice(&4097u64.to_le_bytes());
        assert!(fault(&entries).ends_with("4097 entries, and the limit is 4096"));
        let mut size = compressed(3, &plain(&[1]));
        size[16..24].copy_from_slice(&u64::MAX.to_le_bytes());
        assert!(fault(&size).ends_with("the limit is 8589934592"));
        let nested = compressed(3, &compressed(3, &plain(&[1])));
        assert!(fault(&nested).ends_with("not a plain bundle"));
    }

    #[test]
    fn a_wrong_checksum_is_damage() {
        let mut bundle = compressed(3, &plain(&[1]));
        bundle[24] ^= 1;
        assert!(fault(&bundle).ends_with("damaged"));
    }
}
