//! The structures that a module gives names to.

use super::instruction::{Instruction, Operation};
use super::module::Module;
use super::tokens::{Kind, Tokens, replace};
use super::types::{MOST_NESTING, Type};
use std::collections::HashMap;

/// Of a type that is spelled out. A few dozen names, each used twice in the next, would fill memory.
const MOST_SPELLED_BYTES: usize = 64 << 10;

/// The definition of each `%name`.
pub(crate) struct NamedTypes(HashMap<String, String>);

impl NamedTypes {
    pub(crate) fn of(module: &Module) -> Self {
        let lines = module.kept_lines().filter(|line| line.starts_with('%'));
        let definitions = lines.filter_map(|line| line.rsplit_once(" = type "));
        Self(HashMap::from_iter(
            definitions.map(|(name, definition)| (name.into(), definition.into())),
        ))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The same type with no names in it, which gives it a size. `None` if it is too large.
    pub(crate) fn spell_out(&self, ty: &Type) -> Option<Type> {
        Tokens::new(&self.without_names(ty.to_string())?).ty().ok()
    }

    /// The bytes that a cast or an element pointer adds, if that is a constant.
    pub(crate) fn offset(&self, address: &Instruction) -> Option<u64> {
        let offset = |instruction: &Instruction| match instruction.operation {
            Operation::Address { offset, .. } => offset,
            _ => None,
        };
        offset(address)
            .or_else(|| offset(&Instruction::read(self.without_names(address.text.clone())?).ok()?))
    }

    fn without_names(&self, mut text: String) -> Option<String> {
        for _ in 0..MOST_NESTING {
            let (mut has_changed, mut size) = (false, text.len());
            text = replace(&text, |token| {
                let definition = (token.kind == Kind::Local).then(|| self.0.get(token.text))??;
                (has_changed, size) = (true, size + definition.len());
                (size <= MOST_SPELLED_BYTES).then(|| definition.clone())
            });
            if !has_changed || size > MOST_SPELLED_BYTES {
                return (!has_changed).then_some(text);
            }
        }
        None
    }
}
