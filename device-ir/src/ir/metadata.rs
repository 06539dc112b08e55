//! Numbered metadata, and what a profile leaves there.

use super::function::Function;
use super::instruction::Instruction;
use super::module::Module;
use super::tokens::{Kind, Tokens, replace, splice};
use std::collections::HashMap;
use std::ops::Range;

const PROFILE: &str = "!prof";
const LOOP: &str = "!llvm.loop";

/// The text of each numbered node.
pub(crate) struct Nodes<'a>(HashMap<u32, &'a str>);

/// The node that `text` has attached under `name`, and where it names that.
fn attached(text: &str, name: &str) -> Option<(u32, Range<usize>)> {
    let mut tokens = Tokens::new(text.contains(name).then_some(text)?);
    let node = tokens.find(|token| token.text == name).and(tokens.next())?;
    Some((node.number()?, node.span()))
}

impl<'a> Nodes<'a> {
    pub(crate) fn of(module: &'a Module) -> Self {
        let node = |line: &'a str| {
            let (number, text) = line.strip_prefix('!')?.split_once(" = ")?;
            Some((number.parse().ok()?, text))
        };
        Self(module.kept_lines().filter_map(node).collect())
    }

    fn on(&self, text: &str, name: &str) -> Option<&'a str> {
        self.0.get(&attached(text, name)?.0).copied()
    }

    /// The numbers in a node of the profile, if it is of this kind.
    fn counts(&self, text: &str, kind: &str) -> Option<Vec<u64>> {
        let node = self.on(text, PROFILE).filter(|node| node.contains(kind))?;
        let words = Tokens::new(node).filter(|token| token.kind == Kind::Word);
        // LLVM prints a weight as a signed number of 32 bits.
        let unsigned = |count: i64| u64::try_from(count).unwrap_or(u64::from(count as u32));
        Some(Vec::from_iter(
            words.filter_map(|word| word.text.parse().ok().map(unsigned)),
        ))
    }

    /// How many threads entered the function, if the profile has it.
    pub(crate) fn entry_count(&self, function: &Function) -> Option<u64> {
        let counts = self.counts(&function.header, "function_entry_count")?;
        counts.first().copied()
    }

    /// One for each edge of a terminator. They count lanes.
    pub(crate) fn branch_weights(&self, terminator: &Instruction) -> Option<Vec<u64>> {
        self.counts(&terminator.text, "branch_weights")
    }

    /// Whether the uniform counters say that whole waves ran the block which this ends.
    pub(crate) fn is_uniform(&self, terminator: &Instruction) -> bool {
        let node = self.on(&terminator.text, "!block.uniformity.profile");
        node.is_some_and(|node| !node.contains("false"))
    }

    /// Whether the loop that this goes back to the top of has the property.
    pub(crate) fn loop_has(&self, latch: &Instruction, property: &str) -> bool {
        let parts = Tokens::new(self.on(&latch.text, LOOP).unwrap_or_default());
        let mut nodes = parts.filter_map(|part| self.0.get(&part.number()?));
        nodes.any(|node| node.contains(property))
    }
}

impl Module {
    /// Adds the node of a loop that has only this property, as IR spells it, and returns its number.
    pub(crate) fn add_loop_node(&mut self, property: &str) -> u64 {
        let (node, inner) = (self.next_metadata, self.next_metadata + 1);
        self.next_metadata += 2;
        self.push_text(&format!(
            "!{node} = distinct !{{!{node}, !{inner}}}\n!{inner} = !{{{property}}}\n"
        ));
        node
    }
}

impl Instruction {
    /// The text of a latch, with another node for its loop.
    pub(crate) fn with_loop_node(&self, node: u64) -> String {
        match attached(&self.text, LOOP) {
            Some((_, span)) => splice(&self.text, &span, &format!("!{node}")),
            None => format!("{}, {LOOP} !{node}\n", self.text.trim_end()),
        }
    }
}

/// Takes out the counts that the front end has put in. The nodes get names that LLVM passes over.
pub(crate) fn without_profile(ir: &str) -> String {
    replace(ir, |token| match token.text {
        PROFILE => Some("!gpu_pgo.counts".into()),
        "!\"ProfileSummary\"" => Some("!\"gpu_pgo.summary\"".into()),
        _ => None,
    })
}
