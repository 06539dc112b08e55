//! Gives a function a second body, and a choice between the two at its entry.

use super::function::{Block, Function, Place};
use super::instruction::Instruction;
use super::tokens::{self, Token};
use super::value::Value;
use crate::error::Error;
use std::collections::HashSet;

impl Function {
    /// The place after the entry's last stack slot. Both bodies share what comes before it.
    pub(crate) fn start_of_body(&self) -> Place {
        let entry = &self.blocks[0].instructions;
        let last_slot = entry.iter().rposition(|each| each.opcode() == "alloca");
        let index = last_slot.map_or(0, |index| index + 1);
        Place { block: 0, index }
    }

    /// Ends the entry there. The rest of it becomes block 1, so all later blocks get other numbers.
    pub(crate) fn split_off_body(&mut self) -> Result<(), Error> {
        let (entry, label) = (self.blocks[0].label.clone(), self.new_name());
        for block in &mut self.blocks {
            for phi in block
                .instructions
                .iter_mut()
                .filter(|each| each.phi().is_some())
            {
                let relabel = |token: Token| (*token.text == *entry).then(|| label.to_string());
                phi.rewrite(tokens::replace(&phi.text, relabel))?;
            }
        }
        let start = self.start_of_body().index;
        let entry = &mut self.blocks[0].instructions;
        let instructions = entry.split_off(start);
        entry.push(Instruction::read(format!("  br label {label}\n"))?);
        self.blocks.insert(1, Block::new(label, instructions));
        Ok(())
    }

    /// All blocks but the entry, with other names, and with the instructions that are wanted.
    pub(crate) fn copy_body(&self, is_wanted: impl Fn(Place) -> bool) -> Result<Vec<Block>, Error> {
        let body = &self.blocks[1..];
        let results = body
            .iter()
            .flat_map(|block| &block.instructions)
            .flat_map(|each| &each.result);
        let own: HashSet<&str> = (results.chain(body.iter().map(|block| &block.label)))
            .map(|name| &**name)
            .collect();
        let renamed = |text: &str| {
            tokens::replace(text, |token| {
                let name = own.get(token.text)?[1..].trim_matches('"');
                Some(format!("%\"second.{name}\""))
            })
        };
        let copy = |at: Place| {
            let mut copy = Instruction::read(renamed(&self[at].text))?;
            copy.notes = renamed(&self[at].notes);
            Ok(copy)
        };
        let copy_block = |block| {
            let instructions = self.places_in(block).filter(|&at| is_wanted(at)).map(copy);
            let label = renamed(&self.blocks[block].label).into();
            Ok(Block::new(
                label,
                instructions.collect::<Result<_, Error>>()?,
            ))
        };
        (1..self.blocks.len()).map(copy_block).collect()
    }

    /// Adds such a copy, which runs in the place of the body unless the condition holds.
    pub(crate) fn add_second_body(
        &mut self,
        copy: Vec<Block>,
        condition: &Value,
    ) -> Result<(), Error> {
        let (first, second, at) = (&self.blocks[1].label, &copy[0].label, self.terminator(0));
        let choice = format!("  br {condition}, label {first}, label {second}\n");
        self.blocks[0].instructions[at.index].rewrite(choice)?;
        self.blocks.extend(copy);
        Ok(())
    }
}
