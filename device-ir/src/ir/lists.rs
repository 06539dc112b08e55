//! LLVM's own lists of globals, such as `llvm.used`.

use super::module::{Entry, Module};
use super::types::Type;
use super::value::Value;
use super::variable::Variable;
use crate::error::Error;

const USED: &str = "llvm.used";

impl Module {
    /// Keeps globals through the optimiser and the linker.
    pub(crate) fn retain(&mut self, addresses: &[Value]) -> Result<(), Error> {
        let generic = Type::Pointer(0);
        let (mut entries, space) = match self.variable_named(USED) {
            Some((_, list)) => (list.elements()?, list.address.ty.clone()),
            None => (Vec::new(), Type::Pointer(self.space_of_lists())),
        };
        let ty = entries.first().map_or(generic, |entry| entry.ty.clone());
        entries.extend(addresses.iter().map(|address| address.clone().cast(&ty)));
        let (list, section) = (Value::array(&ty, &entries), ", section \"llvm.metadata\"");
        let space = if let Type::Pointer(space) = space {
            space
        } else {
            0
        };
        let kind = ["appending", "global"];
        self.set_variable(Variable::define(USED, kind, space, &list, section)?);
        Ok(())
    }

    /// LLVM makes its lists in the data layout's space for globals, and joins no two of different spaces.
    fn space_of_lists(&self) -> u32 {
        let layout = self.entries.iter().find_map(|entry| match entry {
            Entry::Text(text) => (text.lines()).find(|line| line.starts_with("target datalayout")),
            _ => None,
        });
        let mut parts = layout.unwrap_or_default().split(['-', '"']);
        (parts.find_map(|part| part.strip_prefix('G')?.parse().ok())).unwrap_or(0)
    }

    pub(crate) fn drop_entries(
        &mut self,
        list: &str,
        is_unwanted: impl Fn(&Value) -> bool,
    ) -> Result<(), Error> {
        let Some((_, old)) = self.variable_named(list) else {
            return Ok(());
        };
        let mut entries = old.elements()?;
        entries.retain(|entry| !is_unwanted(entry));
        match entries.first() {
            Some(first) => {
                let new = old.with_initializer(&Value::array(&first.ty, &entries))?;
                self.set_variable(new);
            }
            None => self.remove(list),
        }
        Ok(())
    }

    /// Lets the optimiser and the linker drop the globals whose names are `chosen`.
    pub(crate) fn release(&mut self, chosen: impl Fn(&str) -> bool) -> Result<(), Error> {
        let is_chosen = |entry: &Value| entry.underlying_global().is_some_and(|name| chosen(&name));
        self.drop_entries(USED, is_chosen)?;
        self.drop_entries("llvm.compiler.used", is_chosen)
    }
}
