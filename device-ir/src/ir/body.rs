//! The code of a function as text that another function can take in.

use super::function::Function;
use super::instruction::Instruction;
use super::module::{Entry, Module};
use super::read::read_definition;
use super::tokens::{Kind, Tokens, replace};
use crate::error::Error;
use std::collections::{HashMap, HashSet};

pub(crate) struct Body {
    /// The label of its first block.
    pub(crate) entry: String,
    /// Its `alloca`s, which must stay in the first block of whatever takes it in.
    pub(crate) variables: String,
    /// The rest. Every block has a label.
    pub(crate) blocks: String,
    /// To follow all blocks, if nothing was replaced or changed.
    pub(crate) use_orders: String,
}

impl Function {
    /// The names of its values and blocks, without its parameters.
    pub(crate) fn own_names(&self) -> HashSet<&str> {
        let results = self.instructions().filter_map(|at| at.result.as_deref());
        (results.chain(self.blocks.iter().map(|block| &*block.label))).collect()
    }

    /// Each of its own names gets `prefix`. Each key of `replaced` gives way to its value, and an
    /// instruction that made it is left out. `changed` gives the new text of an instruction.
    pub(crate) fn body(
        &self,
        prefix: &str,
        replaced: &HashMap<&str, String>,
        changed: impl Fn(&Instruction) -> Option<String>,
    ) -> Body {
        let own = self.own_names();
        let prefixed = |name: &str| {
            let (sigil, rest) = name.split_at(if name.starts_with("%\"") { 2 } else { 1 });
            [sigil, prefix, rest].concat()
        };
        let renamed = |text: &str| {
            replace(text, |token| {
                let name = (token.kind == Kind::Local).then_some(token.text)?;
                (replaced.get(name).cloned()).or_else(|| own.contains(name).then(|| prefixed(name)))
            })
        };
        let (mut variables, mut blocks) = (String::new(), String::new());
        for (number, block) in self.blocks.iter().enumerate() {
            blocks.extend([&prefixed(&block.label)[1..], ":\n"]);
            for at in &block.instructions {
                blocks += &renamed(&at.notes);
                if (at.result.as_deref()).is_some_and(|name| replaced.contains_key(name)) {
                    continue;
                }
                let is_fixed = || !at.inputs().iter().any(|input| own.contains(input));
                let is_variable = number == 0 && at.opcode() == "alloca" && is_fixed();
                let part = if is_variable {
                    &mut variables
                } else {
                    &mut blocks
                };
                *part += &renamed(changed(at).as_ref().unwrap_or(&at.text));
            }
        }
        Body {
            entry: prefixed(&self.blocks[0].label),
            variables,
            blocks,
            use_orders: renamed(&self.use_orders(|name| own.contains(name))),
        }
    }

    /// The line that opens its definition.
    pub(crate) fn header(&self) -> &str {
        &self.header
    }

    /// The same for an exported kernel with its parameters and attributes. That has no debug
    /// information of its own, which two functions cannot share.
    pub(crate) fn header_of_twin(&self, name: &str) -> Result<String, Error> {
        let mut tokens = Tokens::new(&self.header);
        let convention = tokens.find(|token| token.text.ends_with("_kernel"));
        tokens.find_item(|token| token.kind == Kind::Global);
        let start = tokens.start();
        let (Some(convention), Ok(_)) = (convention, tokens.item()) else {
            return Err(self.error("a kernel"));
        };
        let (convention, parameters) = (convention.text, tokens.since(start));
        let group = (self.group.number).map_or(String::new(), |number| format!(" #{number}"));
        Ok(format!(
            "define {convention} void @{name}{parameters}{group} {{\n"
        ))
    }
}

impl Module {
    /// Adds a function, or puts it in the place of the one that has its name.
    pub(crate) fn define(&mut self, header: &str, code: &str) -> Result<(), Error> {
        let lines = format!("{code}}}\n");
        let function = read_definition(header, &mut lines.split_inclusive('\n'))?;
        match self.function_named(&function.name) {
            Some((symbol, _)) => *self.function_mut(symbol) = function,
            None => _ = self.push(Entry::Function(function)),
        }
        Ok(())
    }

    /// Declares a function, unless the module has it.
    pub(crate) fn declare(&mut self, declaration: &str) -> Result<(), Error> {
        let line = format!("declare {declaration}\n");
        let function =
            Function::parse_header(&line).map_err(|what| Error::expected(what, &line))?;
        if self.symbol(&function.name).is_none() {
            self.push(Entry::Function(function));
        }
        Ok(())
    }
}
