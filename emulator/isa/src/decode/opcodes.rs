//! The mnemonic of every opcode, from tables that `tests/opcodes.rs` makes with LLVM's disassembler.

use std::sync::OnceLock;

use super::encoding::{Format, encodings};
use crate::chips::{CHIPS, Chip};

type Table = Vec<((u8, u32), &'static str)>;

pub fn mnemonic(chip: &'static Chip, format: Format, opcode: u32) -> Option<&'static str> {
    static TABLES: [OnceLock<Table>; CHIPS.len()] = [const { OnceLock::new() }; _];
    let row = CHIPS.iter().position(|&known| known == chip)?;
    let table = TABLES[row].get_or_init(|| parse(chip));
    let index = table
        .binary_search_by_key(&(format as u8, opcode), |&(key, _)| key)
        .ok()?;
    Some(table[index].1)
}

fn parse(chip: &'static Chip) -> Table {
    let mut table = Table::new();
    let mut format = None;
    for line in chip.opcodes.lines().filter(|line| !line.starts_with('#')) {
        match (line.split_once(' '), format) {
            (Some((opcode, name)), Some(format)) => {
                table.extend(opcode.parse().map(|opcode| ((format as u8, opcode), name)));
            }
            _ => {
                format = encodings(chip)
                    .map(|known| known.format)
                    .find(|known| known.heading() == line)
            }
        }
    }
    table.sort_unstable_by_key(|&(key, _)| key);
    table
}
