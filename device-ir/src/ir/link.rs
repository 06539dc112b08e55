//! Adds code of our own to a module.

use super::function::Function;
use super::instruction::Operation;
use super::module::{Entry, Module};
use super::tokens::{self, Kind};
use crate::error::Error;
use std::collections::HashSet;
use std::rc::Rc;

impl Module {
    /// Reads `text` so that its metadata can join this module's. Nothing else may be linked first.
    pub(crate) fn read_addition(&self, text: &str) -> Result<Self, Error> {
        Self::read(&tokens::replace(text, |token| {
            let number = (token.kind == Kind::Metadata).then(|| token.number())??;
            Some(format!("!{}", self.next_metadata + u64::from(number)))
        }))
    }

    /// The functions named `roots`, and those that they call.
    fn reached_from(&self, roots: impl IntoIterator<Item = Rc<str>>) -> HashSet<Rc<str>> {
        let (mut reached, mut pending) = (HashSet::new(), Vec::from_iter(roots));
        while let Some(name) = pending.pop() {
            if let Some((_, function)) = self.function_named(&name)
                && reached.insert(name)
            {
                let callees = function.instructions().filter_map(|at| at.called_name());
                pending.extend(callees.map(Rc::from));
            }
        }
        reached
    }

    /// Takes in an addition's metadata, and those of its functions that `roots` need.
    pub(crate) fn link(&mut self, addition: Self, roots: impl IntoIterator<Item = Rc<str>>) {
        let needed = addition.reached_from(roots);
        self.next_metadata = self.next_metadata.max(addition.next_metadata);
        let Self {
            entries, groups, ..
        } = addition;
        let renumber = |module: &mut Self, number: Option<u32>| {
            module.group_for(groups.get(&number?)?.clone())
        };
        for entry in entries {
            match entry {
                Entry::Function(function) if !self.lacks(&function, &needed) => {}
                Entry::Function(mut function) => {
                    let number = renumber(self, function.group.number);
                    function.group.set(&mut function.header, number);
                    let blocks = function.blocks.iter_mut();
                    for instruction in blocks.flat_map(|block| &mut block.instructions) {
                        if let Operation::Call(call) = &mut instruction.operation {
                            let number = renumber(self, call.group.number);
                            call.group.set(&mut instruction.text, number);
                        }
                    }
                    self.push(Entry::Function(function));
                }
                Entry::Text(text) => {
                    let lines = text.split_inclusive('\n');
                    let metadata = lines.filter(|line| line.starts_with('!'));
                    metadata.for_each(|line| self.push_text(line));
                }
                _ => {}
            }
        }
    }

    /// Whether the function is needed, and not here yet.
    fn lacks(&self, function: &Function, needed: &HashSet<Rc<str>>) -> bool {
        needed.contains(&function.name) && self.symbol(&function.name).is_none()
    }
}
