//! The mnemonic of every opcode, from tables that `tests/opcodes.rs` makes with LLVM's disassembler.

use std::sync::OnceLock;

use super::encoding::{Format, encodings};
use crate::Architecture;

type Table = Vec<((u8, u32), &'static str)>;

pub fn mnemonic(architecture: Architecture, format: Format, opcode: u32) -> Option<&'static str> {
    static TABLES: [OnceLock<Table>; Architecture::ALL.len()] = [const { OnceLock::new() }; _];
    let table = TABLES[architecture as usize].get_or_init(|| parse(architecture));
    let index = table
        .binary_search_by_key(&(format as u8, opcode), |&(key, _)| key)
        .ok()?;
    Some(table[index].1)
}

/// A format's name heads its lines of `OPCODE MNEMONIC`.
fn parse(architecture: Architecture) -> Table {
    let text = match architecture {
        Architecture::Gfx90a => include_str!("../../opcodes/gfx90a.txt"),
        Architecture::Gfx1100 => include_str!("../../opcodes/gfx1100.txt"),
    };
    let mut table = Table::new();
    let mut format = None;
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        match (line.split_once(' '), format) {
            (Some((opcode, name)), Some(format)) => {
                table.extend(opcode.parse().map(|opcode| ((format as u8, opcode), name)));
            }
            _ => {
                format = encodings(architecture)
                    .map(|known| known.format)
                    .find(|known| format!("{known:?}") == line)
            }
        }
    }
    table.sort_unstable_by_key(|&(key, _)| key);
    table
}
