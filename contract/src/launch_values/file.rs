//! The file of launch values that lies beside a raw or an indexed profile.
//!
//! ```text
//! # gpu-pgo launch values 1
//! # profile 9f3c…               the digest of the indexed profile, if it is beside one
//! # kernel 10 _Z4blurPfi        the launches, and the name
//! # block 100*10                each value, in hexadecimal, and its launches
//! # grid 40*7 80*3
//! # argument 1+0:4 3*10         the argument, an offset in it, and the bytes there
//! # end 51e0…                   the digest of the lines above
//! ```
//!
//! To `llvm-profdata` that is a profile in text, with nothing but comments. It must be, since scripts give it
//! whole folders.

use super::{Kernel, LaunchValues, Launches, MOST_SOURCES, Seen, Source};
use siphasher::sip::SipHasher13;
use std::fmt::Write;
use std::hash::Hasher;

/// Room for some hundred thousand kernels.
pub const MOST_BYTES: u64 = 256 << 20;

const TITLE: &str = "# gpu-pgo launch values ";
const VERSION: &str = "1";
const END: &str = "# end ";
/// Of values in one line: far more than any release writes.
const MOST_LISTED: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    /// The [`digest`] of the indexed profile that was merged from the same runs.
    pub profile: Option<u64>,
    pub values: LaunchValues,
}

pub fn digest(bytes: &[u8]) -> u64 {
    SipHasher13::new().hash(bytes)
}

/// Leaves out the ends of lines, which a checkout may change.
fn digest_of_lines<'a>(lines: impl Iterator<Item = &'a str>) -> u64 {
    let mut hasher = SipHasher13::new();
    lines.for_each(|line| hasher.write(line.trim_end().as_bytes()));
    hasher.finish()
}

impl File {
    pub fn encode(&self) -> String {
        let mut text = format!("{TITLE}{VERSION}\n");
        if let Some(profile) = self.profile {
            _ = writeln!(text, "# profile {profile:x}");
        }
        for (kernel, launches) in &self.values.0 {
            _ = writeln!(text, "# kernel {} {}", launches.count, kernel.name);
            for (source, values) in kernel.sources.iter().zip(&launches.values) {
                _ = match source {
                    Source::Block => write!(text, "# block"),
                    Source::Grid => write!(text, "# grid"),
                    Source::Argument {
                        index,
                        offset,
                        bytes,
                    } => write!(text, "# argument {index}+{offset}:{bytes}"),
                };
                for seen in values {
                    _ = write!(text, " {:x}*{}", seen.value, seen.launches);
                }
                text.push('\n');
            }
        }
        let digest = digest_of_lines(text.lines());
        _ = writeln!(text, "{END}{digest:x}");
        text
    }

    /// The error is a cause to print.
    pub fn decode(bytes: &[u8]) -> Result<Self, &'static str> {
        let text = String::from_utf8_lossy(bytes);
        let mut lines = text.trim_start_matches('\u{feff}').trim_end().lines();
        let title = lines.clone().next().unwrap_or_default();
        match title.trim_end().strip_prefix(TITLE) {
            Some(VERSION) => {}
            Some(_) => return Err("it is from a later version of gpu-pgo"),
            None => return Err("it is not a file of launch values"),
        }
        let end = lines.next_back().and_then(|last| last.strip_prefix(END));
        if hexadecimal(end.ok_or("it is cut short")?) != Some(digest_of_lines(lines.clone())) {
            return Err("it has been changed since it was written");
        }
        Self::read(lines.skip(1).map(str::trim_end)).ok_or("it has a line of an unknown form")
    }

    fn read<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Self> {
        let (mut file, mut kernels) = (Self::default(), Vec::new());
        for line in lines {
            let line = line.strip_prefix("# ")?;
            match line.split_once(' ') {
                Some(("profile", digest)) => file.profile = Some(hexadecimal(digest)?),
                Some(("kernel", rest)) => {
                    let (count, name) = rest.split_once(' ')?;
                    let (name, sources) = (name.into(), Vec::new());
                    let (count, values) = (count.parse().ok()?, Vec::new());
                    kernels.push((Kernel { name, sources }, Launches { count, values }));
                }
                _ => {
                    let (kernel, launches) = kernels.last_mut()?;
                    let mut words = line.split(' ');
                    kernel.sources.push(source(&mut words)?);
                    let values = words.by_ref().take(MOST_LISTED).map(seen);
                    launches.values.push(values.collect::<Option<_>>()?);
                    (words.next().is_none() && kernel.sources.len() <= MOST_SOURCES)
                        .then_some(())?;
                }
            }
        }
        for (kernel, launches) in kernels {
            file.values.add(kernel, launches);
        }
        Some(file)
    }
}

fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}

fn source<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Source> {
    match words.next()? {
        "block" => Some(Source::Block),
        "grid" => Some(Source::Grid),
        "argument" => {
            let (index, rest) = words.next()?.split_once('+')?;
            let (offset, bytes) = rest.split_once(':')?;
            Some(Source::Argument {
                index: index.parse().ok()?,
                offset: offset.parse().ok()?,
                bytes: bytes.parse().ok()?,
            })
        }
        _ => None,
    }
}

fn seen(word: &str) -> Option<Seen> {
    let (value, launches) = word.split_once('*')?;
    Some(Seen {
        value: hexadecimal(value)?,
        launches: launches.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::super::tests::launched;
    use super::*;

    fn file() -> File {
        File {
            profile: Some(0xabc),
            values: launched(12, &[(u64::MAX, 10), (16, 2)]),
        }
    }

    #[test]
    fn a_file_reads_back_however_it_was_saved() {
        let text = file().encode();
        let lines = "# gpu-pgo launch values 1\n# profile abc\n# kernel 12 a kernel\n# block\n\
            # grid\n# argument 2+12:4 ffffffffffffffff*10 10*2\n# end ";
        assert!(text.starts_with(lines), "{text}");
        for saved in [
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}\n"),
            text.trim_end().into(),
            text,
        ] {
            assert_eq!(File::decode(saved.as_bytes()), Ok(file()));
        }
    }

    #[test]
    fn any_cut_or_change_is_refused() {
        let bytes = file().encode().into_bytes();
        for place in 0..bytes.len() - 1 {
            assert!(File::decode(&bytes[..place]).is_err(), "cut at {place}");
            let mut changed = bytes.clone();
            changed[place] ^= 1;
            assert!(File::decode(&changed).is_err(), "changed at {place}");
        }
        let later = file().encode().replace("values 1", "values 2");
        assert!(File::decode(later.as_bytes()).is_err_and(|cause| cause.contains("later")));
    }
}
