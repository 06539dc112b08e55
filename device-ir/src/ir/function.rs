//! Functions and their blocks.

use super::attributes::GroupSlot;
use super::instruction::{Instruction, Label};
use super::tokens::{Kind, Parsed, Tokens, bare};
use super::types::Type;
use crate::error::Error;
use std::collections::HashMap;
use std::ops::Index;
use std::rc::Rc;

/// Starts the names of the values and blocks that we add. A number follows.
const OUR_NAMES: &str = "%gpu_pgo.";

pub(crate) struct Function {
    /// The line that declares it, or that opens its definition.
    pub(super) header: String,
    pub(super) group: GroupSlot,
    pub(crate) name: Rc<str>,
    /// The entry comes first. A declaration has none.
    pub(crate) blocks: Vec<Block>,
    /// What follows the last instruction.
    pub(super) footer: String,
    /// The label of an entry block that has no name: it is numbered after the arguments.
    pub(super) unnamed_entry: Label,
    /// The number in the next name of ours.
    next_name: u64,
}

pub(crate) struct Block {
    /// Its label's line, and what comes ahead of that.
    pub(super) heading: String,
    pub(crate) label: Label,
    /// Never empty, and the last is the terminator.
    pub(crate) instructions: Vec<Instruction>,
}

/// Where an instruction is in its function. Code that is put "at" a place goes before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct Place {
    pub(crate) block: usize,
    pub(crate) index: usize,
}

impl Block {
    pub(super) fn new(label: Label, instructions: Vec<Instruction>) -> Self {
        Self {
            heading: format!("\n{}:\n", &label[1..]),
            label,
            instructions,
        }
    }

    pub(crate) fn terminator(&self) -> &Instruction {
        &self.instructions[self.instructions.len() - 1]
    }

    pub(super) fn phi_count(&self) -> usize {
        let instructions = self.instructions.iter();
        instructions.take_while(|at| at.phi().is_some()).count()
    }
}

impl Function {
    /// Reads the first line. The function has no blocks yet.
    pub(super) fn parse_header(header: &str) -> Parsed<Self> {
        let mut tokens = Tokens::new(header);
        let name = tokens.find_item(|token| token.kind == Kind::Global);
        let name = bare(name.ok_or("a function's name")?.text).into();
        tokens.expect("(")?;
        let (mut unnamed, mut last) = (0, "");
        loop {
            let token = tokens.item()?;
            if matches!(token.text, "," | ")") {
                unnamed += usize::from(is_numbered(last));
            }
            last = token.text;
            if last == ")" {
                break;
            }
        }
        tokens.next_if(|word| word.text.ends_with("unnamed_addr"));
        tokens.address_space()?;
        Ok(Self {
            header: header.into(),
            group: GroupSlot::parse(&mut tokens),
            name,
            blocks: Vec::new(),
            footer: String::new(),
            unnamed_entry: format!("%{unnamed}").into(),
            next_name: 0,
        })
    }

    /// Checks what the rest of the code takes for granted, once all blocks are read.
    pub(super) fn check(&mut self) -> Result<(), Error> {
        let numbers = self.block_numbers();
        if self.blocks.is_empty() || numbers.len() != self.blocks.len() {
            return Err(self.error("blocks, each with a label of its own"));
        }
        let mut next_name = 0;
        for block in &self.blocks {
            let Some((last, others)) = block.instructions.split_last() else {
                return Err(Error::expected("an instruction", &block.heading));
            };
            let targets = last.targets();
            let targets = targets.ok_or_else(|| last.error("a known end of a block"))?;
            if (targets.iter()).any(|target| numbers.get(target).is_none_or(|&block| block == 0)) {
                return Err(last.error("blocks that come after the entry"));
            }
            if let Some(early) = others.iter().find(|at| at.targets().is_some()) {
                return Err(early.error("a label to follow"));
            }
            let results = others.iter().filter_map(|at| at.result.as_ref());
            let ours = results.chain([&block.label]).filter_map(|name| {
                let number = name.strip_prefix(OUR_NAMES)?.parse::<u32>().ok()?;
                Some(u64::from(number) + 1)
            });
            next_name = ours.fold(next_name, u64::max);
        }
        self.next_name = next_name;
        Ok(())
    }

    pub(crate) fn error(&self, expected: &str) -> Error {
        Error::expected(expected, &self.header)
    }

    /// Whether one of the words is ahead of its name, where its linkage and calling convention are.
    fn has_any(&self, words: &[&str]) -> bool {
        let mut ahead = Tokens::new(&self.header).take_while(|token| token.kind != Kind::Global);
        ahead.any(|token| words.contains(&token.text))
    }

    pub(crate) fn is_kernel(&self) -> bool {
        self.has_any(&["amdgpu_kernel", "ptx_kernel"])
    }

    /// Whether the linker may choose a definition that does something else.
    pub(crate) fn is_replaceable(&self) -> bool {
        self.has_any(&["weak", "linkonce"])
    }

    pub(crate) fn is_variadic(&self) -> bool {
        Tokens::new(&self.header).any(|token| token.text == "...")
    }

    pub(crate) fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Only right for a function with no attributes on its result, such as one of ours.
    pub(crate) fn return_type(&self) -> Option<Type> {
        let mut tokens = Tokens::new(&self.header);
        tokens.flags();
        tokens.ty().ok()
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    pub(crate) fn places_in(&self, block: usize) -> impl Iterator<Item = Place> + use<> {
        (0..self.blocks[block].instructions.len()).map(move |index| Place { block, index })
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = Place> {
        (0..self.blocks.len()).flat_map(|block| self.places_in(block))
    }

    /// The first instruction of a block that code can be put before.
    pub(crate) fn start(&self, block: usize) -> Place {
        let index = self.blocks[block].phi_count();
        Place { block, index }
    }

    pub(crate) fn terminator(&self, block: usize) -> Place {
        let index = self.blocks[block].instructions.len() - 1;
        Place { block, index }
    }

    fn block_numbers(&self) -> HashMap<&Label, usize> {
        let labels = self.blocks.iter().map(|block| &block.label);
        labels.zip(0..).collect()
    }

    /// The successors of each block, once for each edge.
    pub(crate) fn successors(&self) -> Vec<Vec<usize>> {
        let numbers = self.block_numbers();
        let of = |block: &Block| {
            let targets = block.terminator().targets().unwrap_or_default();
            Vec::from_iter(targets.iter().map(|target| numbers[target]))
        };
        self.blocks.iter().map(of).collect()
    }

    /// The instruction behind each name.
    pub(crate) fn definitions(&self) -> HashMap<&str, &Instruction> {
        let named = self.instructions();
        named
            .filter_map(|at| Some((at.result.as_deref()?, at)))
            .collect()
    }

    /// A name for a new value or block.
    pub(super) fn new_name(&mut self) -> Rc<str> {
        self.next_name += 1;
        our_name(self.next_name - 1)
    }

    pub(super) fn next_name(&self) -> u64 {
        self.next_name
    }

    pub(super) fn set_next_name(&mut self, number: u64) {
        self.next_name = number;
    }

    /// Its text, piece by piece.
    pub(super) fn pieces(&self) -> impl Iterator<Item = &String> {
        let blocks = self.blocks.iter().flat_map(|block| {
            let lines = (block.instructions.iter()).flat_map(|at| [&at.notes, &at.text]);
            [&block.heading].into_iter().chain(lines)
        });
        let header = [&self.header].into_iter();
        header.chain(blocks).chain([&self.footer])
    }
}

pub(super) fn our_name(number: u64) -> Rc<str> {
    format!("{OUR_NAMES}{number}").into()
}

/// As in `%7`.
pub(super) fn is_numbered(name: &str) -> bool {
    (name.strip_prefix('%')).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

impl Index<Place> for Function {
    type Output = Instruction;

    fn index(&self, place: Place) -> &Instruction {
        &self.blocks[place.block].instructions[place.index]
    }
}
