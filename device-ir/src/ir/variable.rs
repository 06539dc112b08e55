//! Global variables.

use super::tokens::{Kind, Parsed, Tokens, bare, splice};
use super::types::Type;
use super::value::Value;
use crate::error::Error;
use std::ops::Range;

/// What follows a variable's linkage and visibility.
#[rustfmt::skip]
const QUALIFIERS: [&str; 7] = [
    "thread_local", "unnamed_addr", "local_unnamed_addr", "addrspace", "externally_initialized", "global", "constant",
];

pub(crate) struct Variable {
    pub(super) text: String,
    /// `@name`, as a pointer.
    pub(crate) address: Value,
    /// Of what it holds.
    pub(crate) ty: Type,
    /// Absent in a declaration.
    pub(crate) initializer: Option<Value>,
    pub(crate) section: String,
    pub(crate) alignment: u32,
    /// With the visibility, and the space after each word.
    linkage: Range<usize>,
    /// The type and the initializer.
    contents: Range<usize>,
}

impl Variable {
    /// A variable in an address space, in the linkage and with the `properties` that LLVM spells
    /// so: `private constant`, and `, align 8`.
    pub(crate) fn define(
        name: &str,
        [linkage, kind]: [&str; 2],
        space: u32,
        initializer: &Value,
        properties: &str,
    ) -> Result<Self, Error> {
        let space = match space {
            0 => String::new(),
            _ => format!("addrspace({space}) "),
        };
        Self::read(format!(
            "@{name} = {linkage} {space}{kind} {initializer}{properties}\n"
        ))
    }

    pub(crate) fn is_private(&self) -> bool {
        self.text[self.linkage.clone()].starts_with("private")
    }

    /// Whether it is defined here for other units to see.
    pub(crate) fn is_exported(&self) -> bool {
        let linkage = &self.text[self.linkage.clone()];
        self.initializer.is_some()
            && !linkage.starts_with("private")
            && !linkage.starts_with("internal")
    }

    pub(super) fn read(text: String) -> Result<Self, Error> {
        match Self::parse(&text) {
            Ok(variable) => Ok(Self { text, ..variable }),
            Err(expected) => Err(Error::expected(expected, &text)),
        }
    }

    fn parse(text: &str) -> Parsed<Self> {
        let mut tokens = Tokens::new(text);
        let name = tokens.of_kind(Kind::Global).ok_or("a name")?.text;
        tokens.expect("=")?;
        let linkage_start = tokens.start();
        while (tokens.next_if(|word| !QUALIFIERS.contains(&word.text))).is_some() {}
        let linkage = linkage_start..tokens.start();
        let mut space = 0;
        while !tokens.eat("global") && !tokens.eat("constant") {
            match tokens.peek().ok_or("`global` or `constant`")?.text {
                "addrspace" => space = tokens.address_space()?,
                _ => _ = tokens.item()?,
            }
        }
        let contents_start = tokens.start();
        let ty = tokens.ty()?;
        let is_declaration = text[linkage.clone()].starts_with("extern");
        let initializer = (!is_declaration).then(|| tokens.value_of(ty.clone()));
        let contents = contents_start..tokens.end();
        let (mut section, mut alignment) = ("", 0);
        while let Some(property) = tokens.next() {
            match property.text {
                "section" => section = bare(tokens.item()?.text),
                "align" => alignment = tokens.number()?,
                _ => {}
            }
        }
        Ok(Self {
            text: String::new(),
            address: Value::new(Type::Pointer(space), name),
            ty,
            initializer: initializer.transpose()?,
            section: section.into(),
            alignment,
            linkage,
            contents,
        })
    }

    pub(crate) fn name(&self) -> &str {
        bare(&self.address.text)
    }

    /// The same variable with another linkage, and the default visibility.
    pub(crate) fn with_linkage(&self, linkage: &str) -> Result<Self, Error> {
        Self::read(splice(&self.text, &self.linkage, &format!("{linkage} ")))
    }

    pub(crate) fn with_initializer(&self, initializer: &Value) -> Result<Self, Error> {
        Self::read(splice(&self.text, &self.contents, &initializer.to_string()))
    }

    /// The fields or elements of its initializer.
    pub(crate) fn elements(&self) -> Result<Vec<Value>, Error> {
        let elements = self.initializer.as_ref().and_then(|value| {
            let is_empty = self.ty.as_array().is_some_and(|(length, _)| length == 0);
            value.elements().or(is_empty.then(Vec::new))
        });
        elements.ok_or_else(|| self.error("a list of constants"))
    }

    /// What it holds, as it lies in memory.
    pub(crate) fn bytes(&self) -> Result<Vec<u8>, Error> {
        let bytes = self.initializer.as_ref().and_then(Value::to_bytes);
        bytes.ok_or_else(|| self.error("plain data"))
    }

    pub(crate) fn error(&self, expected: &str) -> Error {
        Error::expected(expected, &self.text)
    }
}
