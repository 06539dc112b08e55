//! Where in the source each instruction is, by the module's debug metadata.

use super::function::Function;
use super::instruction::Instruction;
use super::module::{Entry, Module};
use super::tokens::Tokens;
use gpu_pgo_contract::coverage_mapping::Position;
use std::collections::{HashMap, HashSet};

/// The text of the nodes, by their numbers.
pub(crate) struct Locations<'a>(HashMap<u32, &'a str>);

/// The number that a node has under `name`, which may be that of another node.
fn field(node: &str, name: &str) -> Option<u32> {
    let mut tokens = Tokens::new(node);
    tokens.find(|token| token.text == name)?;
    tokens.nth(1)?.text.trim_start_matches('!').parse().ok()
}

fn attached_node(text: &str) -> Option<u32> {
    let mut tokens = Tokens::new(text);
    tokens.find(|token| token.text == "!dbg")?;
    tokens.next()?.number()
}

impl<'a> Locations<'a> {
    pub(crate) fn of(module: &'a Module) -> Self {
        let texts = module.entries.iter().filter_map(|entry| match entry {
            Entry::Text(text) => Some(text),
            _ => None,
        });
        let nodes = texts.flat_map(|text| text.lines()).filter_map(|line| {
            let (number, node) = line.strip_prefix('!')?.split_once(" = ")?;
            Some((number.parse().ok()?, node))
        });
        Self(nodes.collect())
    }

    /// `None` for an instruction that stands for no source, or for that of another file than its function's.
    pub(crate) fn position(&self, function: &Function, at: &Instruction) -> Option<Position> {
        let node = |number| self.0.get(&number).copied();
        let location = node(attached_node(&at.text)?)?;
        let file = field(node(field(location, "scope")?)?, "file");
        let is_own = file == field(node(attached_node(&function.header)?)?, "file");
        let line = field(location, "line").filter(|&line| line > 0 && is_own)?;
        Some((line, field(location, "column").unwrap_or(1)))
    }
}

/// A module that has only the places of its instructions for debug information, without those.
pub(crate) fn without_locations(ir: &str) -> String {
    let nodes = ir.lines().filter_map(|line| line.split_once(" = "));
    let places = nodes.filter(|(_, node)| {
        node.trim_start_matches("distinct ")
            .starts_with("!DILocation(")
    });
    let places: HashSet<&str> = places.map(|(name, _)| name).collect();
    let mut result = String::with_capacity(ir.len());
    for line in ir.split_inclusive('\n') {
        if line.starts_with("!llvm.dbg.cu = ") {
            continue;
        }
        // A loop's node lists where the loop starts and ends.
        let is_list = line.starts_with('!') && line.contains(" = distinct !{");
        let (mut tokens, mut copied, mut last_end) = (Tokens::new(line), 0, 0);
        while let Some(token) = tokens.next() {
            if token.text == "!dbg" || (is_list && places.contains(token.text)) {
                result += &line[copied..last_end.max(copied)];
                if token.text == "!dbg" {
                    tokens.next();
                }
                copied = tokens.end();
            } else if token.text != "," {
                last_end = token.span().end;
            }
        }
        result += &line[copied..];
    }
    result
}
