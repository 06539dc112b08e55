//! Sorts the lines of a module into its entries.

use super::attributes::Attributes;
use super::function::{Block, Function};
use super::instruction::Instruction;
use super::module::{Entry, Module};
use super::tokens::{Kind, Tokens, bare};
use super::use_order::USE_ORDER;
use super::variable::Variable;
use crate::error::Error;

/// The words that start a line which is kept as it is.
const KEPT: [&str; 3] = ["source_filename", "target", "module"];
/// The words that start a further line of an `invoke` or a `landingpad`.
const CONTINUATIONS: [&str; 4] = ["to", "cleanup", "catch", "filter"];

type Lines<'a> = std::str::SplitInclusive<'a, char>;

impl Module {
    pub(crate) fn read(text: &str) -> Result<Self, Error> {
        Self::read_chosen(text, |_| true)
    }

    /// Keeps the definitions of functions as text. It is for the host's code, which we leave alone.
    pub(crate) fn read_variables(text: &str) -> Result<Self, Error> {
        Self::read_chosen(text, |_| false)
    }

    /// Keeps as text the definitions that have no line that is `chosen`.
    pub(crate) fn read_chosen(text: &str, chosen: fn(&str) -> bool) -> Result<Self, Error> {
        let mut module = Self::default();
        let mut lines = text.split_inclusive('\n');
        while let Some(line) = lines.next() {
            let in_line = |expected| Error::expected(expected, line);
            let mut tokens = Tokens::new(line);
            let Some(first) = tokens.next() else {
                module.push_text(line);
                continue;
            };
            match (first.kind, first.text) {
                (_, "define") => {
                    let mut body = lines.clone().take_while(|line| !ends_function(line));
                    match chosen(line) || body.any(chosen) {
                        true => {
                            _ = module.push(Entry::Function(read_definition(line, &mut lines)?))
                        }
                        false => module.keep_definition(line, &mut lines)?,
                    }
                }
                (_, "declare") => {
                    module.push(Entry::Function(
                        Function::parse_header(line).map_err(in_line)?,
                    ));
                }
                (_, "attributes") => {
                    let (number, attributes) = Attributes::parse_group(line).map_err(in_line)?;
                    module.groups.insert(number, attributes);
                    module.push_text(line);
                }
                (Kind::Global, name) => {
                    let kinds = ["global", "constant", "alias", "ifunc"];
                    let kind = tokens.find_item(|token| kinds.contains(&token.text));
                    module.push(match kind.map(|kind| kind.text) {
                        Some("alias" | "ifunc") => Entry::Alias(bare(name).into(), line.into()),
                        _ => Entry::Variable(Variable::read(line.into())?),
                    });
                }
                (Kind::Metadata, name) => {
                    match first.number() {
                        Some(number) => module.note_metadata(number),
                        None => _ = module.named_metadata.insert(name[1..].into()),
                    }
                    module.push_text(line);
                }
                (_, "^") => _ = module.push(Entry::Summary(line.into())),
                (Kind::Local, _) => module.push_text(line),
                (_, word) if word.starts_with('$') => module.push_text(line),
                (_, word) if KEPT.contains(&word) => {
                    module.push_text(line);
                    // LLVM 23 and later put the lines of a module's assembly below one heading.
                    let is_quoted = |line: &&str| line.trim_start().starts_with('"');
                    for _ in 0..lines.clone().take_while(is_quoted).count() {
                        module.push_text(lines.next().unwrap_or_default());
                    }
                }
                _ => return Err(in_line("a global, a type, attributes or metadata")),
            }
        }
        Ok(module)
    }

    fn keep_definition(&mut self, header: &str, lines: &mut Lines) -> Result<(), Error> {
        self.push_text(header);
        for line in lines {
            self.push_text(line);
            if ends_function(line) {
                return Ok(());
            }
        }
        Err(Error::expected("the function to end", header))
    }
}

fn ends_function(line: &str) -> bool {
    line.trim() == "}"
}

pub(super) fn read_definition(header: &str, lines: &mut Lines) -> Result<Function, Error> {
    let in_header = |expected| Error::expected(expected, header);
    let mut function = Function::parse_header(header).map_err(in_header)?;
    if Tokens::new(header)
        .last()
        .is_none_or(|last| last.text != "{")
    {
        return Err(in_header("`{` at the end"));
    }
    let mut notes = String::new();
    loop {
        let line = lines
            .next()
            .ok_or_else(|| in_header("the function to end"))?;
        let mut tokens = Tokens::new(line);
        let first = tokens.next().map(|token| token.text);
        match first {
            Some("}") => {
                function.footer = notes + line;
                return function.check().map(|()| function);
            }
            Some(label) if tokens.eat(":") => function.blocks.push(Block {
                heading: std::mem::take(&mut notes) + line,
                label: format!("%{label}").into(),
                instructions: Vec::new(),
            }),
            Some(word) if !word.starts_with("#dbg_") && word != USE_ORDER => {
                let mut instruction = Instruction::read(whole_instruction(line, lines))?;
                // Up to LLVM 18 debug records are calls. They must not change how code is counted.
                if (instruction.called_name()).is_some_and(|name| name.starts_with("llvm.dbg.")) {
                    notes += &instruction.text;
                    continue;
                }
                instruction.notes = std::mem::take(&mut notes);
                match function.blocks.last_mut() {
                    Some(block) => block.instructions.push(instruction),
                    None => function.blocks.push(Block {
                        heading: String::new(),
                        label: function.unnamed_entry.clone(),
                        instructions: vec![instruction],
                    }),
                }
            }
            _ => notes += line,
        }
    }
}

/// A `switch` has a line for each case, and an `invoke` one for its targets.
fn whole_instruction(first: &str, lines: &mut Lines) -> String {
    let mut text = first.to_owned();
    let mut in_cases = first.trim_end().ends_with('[');
    while let Some(line) = lines.clone().next() {
        let word = line.split_whitespace().next().unwrap_or_default();
        if !in_cases && !CONTINUATIONS.contains(&word) {
            break;
        }
        in_cases &= !word.starts_with(']');
        text += line;
        lines.next();
    }
    text
}
