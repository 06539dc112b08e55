//! What is mapped in this process.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;

pub struct Mapping {
    pub range: Range<u64>,
    pub readable: bool,
    pub writable: bool,
    /// Empty if no file is behind it.
    pub path: String,
}

/// From the lowest address up. There are none if `/proc` is missing.
pub fn mappings() -> impl Iterator<Item = Mapping> {
    let files = File::open("/proc/self/maps").into_iter();
    let lines = files.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines.filter_map(|line| parse(&String::from_utf8_lossy(&line)))
}

fn parse(line: &str) -> Option<Mapping> {
    let (range, rest) = line.split_once(' ')?;
    let (start, end) = range.split_once('-')?;
    Some(Mapping {
        range: u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?,
        readable: rest.starts_with('r'),
        writable: rest.get(1..2)? == "w",
        path: rest.find('/').map_or("", |at| &rest[at..]).to_owned(),
    })
}
