//! A module: its entries in the order of the text, and the globals among them by name.

use super::attributes::Attributes;
use super::function::Function;
use super::instruction::{Callee, Operation};
use super::tokens::{self, Kind, bare};
use super::value::Value;
use super::variable::Variable;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::rc::Rc;

pub(super) enum Entry {
    /// Lines that are kept as they are.
    Text(String),
    Variable(Variable),
    Function(Function),
    /// Its name and its line.
    Alias(Rc<str>, String),
    /// A line of the summary for link-time optimisation.
    Summary(String),
    Removed,
}

/// A variable or a function of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct Symbol(usize);

#[derive(Default)]
pub(crate) struct Module {
    pub(super) entries: Vec<Entry>,
    symbols: HashMap<Rc<str>, Symbol>,
    pub(super) groups: BTreeMap<u32, Attributes>,
    /// The groups that we added.
    group_numbers: HashMap<Attributes, u32>,
    pub(super) next_metadata: u64,
    pub(super) named_metadata: HashSet<String>,
    /// What is written in place of the globals that are gone.
    substitutes: HashMap<String, Rc<str>>,
}

impl Module {
    pub(super) fn push(&mut self, entry: Entry) -> Symbol {
        let symbol = Symbol(self.entries.len());
        let name = match &entry {
            Entry::Variable(variable) => Some(variable.name().into()),
            Entry::Function(function) => Some(function.name.clone()),
            Entry::Alias(name, _) => Some(name.clone()),
            _ => None,
        };
        self.symbols.extend(name.map(|name| (name, symbol)));
        self.entries.push(entry);
        symbol
    }

    pub(super) fn push_text(&mut self, line: &str) {
        match self.entries.last_mut() {
            Some(Entry::Text(text)) => *text += line,
            _ => self.entries.push(Entry::Text(line.into())),
        }
    }

    pub(super) fn note_metadata(&mut self, number: u32) {
        self.next_metadata = self.next_metadata.max(u64::from(number) + 1);
    }

    /// A stamp is named metadata without operands.
    pub(crate) fn has_stamp(&self, name: &str) -> bool {
        self.named_metadata.contains(name)
    }

    /// Adds a stamp. The module is about to change, so this also drops its summary: the compiler
    /// makes a new one.
    pub(crate) fn add_stamp(&mut self, name: &str) {
        for entry in &mut self.entries {
            if matches!(entry, Entry::Summary(_)) {
                *entry = Entry::Removed;
            }
        }
        self.named_metadata.insert(name.into());
        self.push_text(&format!("\n!{name} = !{{}}\n"));
    }

    pub(crate) fn symbol(&self, name: &str) -> Option<Symbol> {
        self.symbols.get(name).copied()
    }

    fn numbered(&self) -> impl Iterator<Item = (Symbol, &Entry)> {
        (0..).map(Symbol).zip(&self.entries)
    }

    /// The lines that were not parsed, such as those of types and metadata.
    pub(super) fn kept_lines(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().flat_map(|entry| match entry {
            Entry::Text(text) => text.lines(),
            _ => "".lines(),
        })
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (Symbol, &Variable)> {
        self.numbered().filter_map(|(symbol, entry)| match entry {
            Entry::Variable(variable) => Some((symbol, variable)),
            _ => None,
        })
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = (Symbol, &Function)> {
        self.numbered().filter_map(|(symbol, entry)| match entry {
            Entry::Function(function) => Some((symbol, function)),
            _ => None,
        })
    }

    /// The functions that have a body.
    pub(crate) fn definitions(&self) -> Vec<Symbol> {
        let defined = self.functions().filter(|(_, each)| !each.is_declaration());
        defined.map(|(symbol, _)| symbol).collect()
    }

    pub(crate) fn aliases(&self) -> impl Iterator<Item = &Rc<str>> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Alias(name, _) => Some(name),
            _ => None,
        })
    }

    pub(crate) fn variable_named(&self, name: &str) -> Option<(Symbol, &Variable)> {
        let symbol = self.symbol(name)?;
        match &self.entries[symbol.0] {
            Entry::Variable(variable) => Some((symbol, variable)),
            _ => None,
        }
    }

    pub(crate) fn function_named(&self, name: &str) -> Option<(Symbol, &Function)> {
        let symbol = self.symbol(name)?;
        match &self.entries[symbol.0] {
            Entry::Function(function) => Some((symbol, function)),
            _ => None,
        }
    }

    pub(crate) fn variable(&self, symbol: Symbol) -> &Variable {
        match &self.entries[symbol.0] {
            Entry::Variable(variable) => variable,
            _ => unreachable!("the symbol is of a variable"),
        }
    }

    pub(crate) fn function(&self, symbol: Symbol) -> &Function {
        match &self.entries[symbol.0] {
            Entry::Function(function) => function,
            _ => unreachable!("the symbol is of a function"),
        }
    }

    pub(crate) fn function_mut(&mut self, symbol: Symbol) -> &mut Function {
        match &mut self.entries[symbol.0] {
            Entry::Function(function) => function,
            _ => unreachable!("the symbol is of a function"),
        }
    }

    /// Adds a variable, or puts it in the place of the one that has its name. Returns its address.
    pub(crate) fn set_variable(&mut self, variable: Variable) -> Value {
        let address = variable.address.clone();
        match self.variable_named(variable.name()) {
            Some((symbol, _)) => self.entries[symbol.0] = Entry::Variable(variable),
            None => _ = self.push(Entry::Variable(variable)),
        }
        address
    }

    /// Removes a global that nothing uses.
    pub(crate) fn remove(&mut self, name: &str) {
        if let Some(symbol) = self.symbols.remove(name) {
            self.entries[symbol.0] = Entry::Removed;
        }
    }

    /// Removes a global. Wherever it is used, `constant` is written in its place.
    pub(crate) fn substitute(&mut self, name: &str, constant: Rc<str>) {
        self.remove(name);
        self.substitutes.insert(name.into(), constant);
    }

    fn group(&self, number: Option<u32>) -> Attributes {
        let found = number.and_then(|number| self.groups.get(&number));
        found.cloned().unwrap_or_default()
    }

    pub(crate) fn attributes(&self, function: &Function) -> Attributes {
        self.group(function.group.number)
    }

    /// The number of a group with these attributes, which is added if need be. `None` for none.
    pub(super) fn group_for(&mut self, attributes: Attributes) -> Option<u32> {
        if attributes.is_empty() {
            return None;
        }
        if let Some(&number) = self.group_numbers.get(&attributes) {
            return Some(number);
        }
        let last = self.groups.keys().next_back();
        let number = last.map_or(0, |last| last.wrapping_add(1));
        self.push_text(&format!("attributes #{number} = {{ {attributes} }}\n"));
        self.groups.insert(number, attributes.clone());
        self.group_numbers.insert(attributes, number);
        Some(number)
    }

    /// The group that `old` becomes. It is another one, since other functions may share `old`.
    fn changed_group(
        &mut self,
        old: Option<u32>,
        change: impl FnOnce(&mut Attributes),
    ) -> Option<u32> {
        let mut attributes = self.group(old);
        change(&mut attributes);
        match attributes == self.group(old) {
            true => old,
            false => self.group_for(attributes),
        }
    }

    pub(crate) fn change_attributes(
        &mut self,
        symbol: Symbol,
        change: impl FnOnce(&mut Attributes),
    ) {
        let number = self.changed_group(self.function(symbol).group.number, change);
        let function = self.function_mut(symbol);
        function.group.set(&mut function.header, number);
    }

    /// Takes an attribute off the calls in a function that are `chosen`.
    pub(crate) fn remove_from_calls(
        &mut self,
        symbol: Symbol,
        attribute: &str,
        chosen: impl Fn(&Callee) -> bool,
    ) {
        let function = self.function(symbol);
        let calls = Vec::from_iter(function.places().filter_map(|place| {
            let call = function[place].call().filter(|call| chosen(&call.callee))?;
            let group = self.groups.get(&call.group.number?)?;
            group.has(attribute).then_some((place, call.group.number))
        }));
        for (place, old) in calls {
            let number = self.changed_group(old, |attributes| attributes.remove(attribute));
            let block = &mut self.function_mut(symbol).blocks[place.block];
            let instruction = &mut block.instructions[place.index];
            if let Operation::Call(call) = &mut instruction.operation {
                call.group.set(&mut instruction.text, number);
            }
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut write = |text: &String| {
            if self.substitutes.is_empty() || !text.contains('@') {
                return formatter.write_str(text);
            }
            formatter.write_str(&tokens::replace(text, |token| {
                let name = (token.kind == Kind::Global).then(|| bare(token.text))?;
                Some(self.substitutes.get(name)?.to_string())
            }))
        };
        self.entries.iter().try_for_each(|entry| match entry {
            Entry::Text(text) | Entry::Alias(_, text) | Entry::Summary(text) => write(text),
            Entry::Variable(variable) => write(&variable.text),
            Entry::Function(function) => function.pieces().try_for_each(&mut write),
            Entry::Removed => Ok(()),
        })
    }
}
