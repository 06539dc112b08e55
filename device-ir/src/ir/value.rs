//! Operands: a type, and the name of a value or the text of a constant.

use super::tokens::{Kind, Parsed, Token, Tokens, bare};
use super::types::{MOST_NESTING, Type};
use std::fmt::{self, Write};
use std::rc::Rc;

/// A constant is not turned into more bytes than this. An image could not hold it anyway.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Value {
    pub(crate) ty: Type,
    pub(crate) text: Rc<str>,
}

/// Words that follow an operand with no comma between.
#[rustfmt::skip]
const AFTER_VALUE: [&str; 9] = [
    ",", "to", "syncscope", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst",
];

#[rustfmt::skip]
const CONSTANT_WORDS: [&str; 12] = [
    "null", "true", "false", "undef", "poison", "zeroinitializer", "getelementptr", "addrspacecast", "inttoptr",
    "ptrtoint", "bitcast", "trunc",
];

impl Tokens<'_> {
    /// An operand whose type is known.
    pub(super) fn value_of(&mut self, ty: Type) -> Parsed<Value> {
        let start = self.start();
        let ends = |token: Token| {
            matches!(token.kind, Kind::Close | Kind::AttributeGroup)
                || AFTER_VALUE.contains(&token.text)
        };
        while self.peek().is_some_and(|token| !ends(token)) {
            self.item()?;
        }
        match self.since(start) {
            "" => Err("a value"),
            text => Ok(Value::new(ty, text)),
        }
    }

    pub(super) fn value(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        self.value_of(ty)
    }

    /// An argument of a call, which has attributes such as `nonnull` after its type.
    pub(super) fn argument(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        let is_attribute = |token: Token| {
            token.kind == Kind::Word
                && token.text.starts_with(char::is_alphabetic)
                && !CONSTANT_WORDS.contains(&token.text)
        };
        while let Some(attribute) = self.next_if(is_attribute) {
            if attribute.text == "align" || self.peek().is_some_and(|next| next.text == "(") {
                self.item()?;
            }
        }
        self.value_of(ty)
    }

    /// What `getelementptr` has after its flags. The offset is there if it is a constant.
    pub(super) fn element_pointer(&mut self) -> Parsed<(Value, Option<u64>)> {
        let source = self.ty()?;
        self.expect(",")?;
        let base = self.value()?;
        let mut place = Some((source.array(0), 0u64));
        while self.eat(",") && self.of_kind(Kind::Metadata).is_none() {
            self.eat("inrange");
            let index = self.value()?;
            place = place.and_then(|(ty, offset)| {
                let (inner, more) = ty.part(index.as_signed()? as u64)?;
                Some((inner, offset.wrapping_add(more)))
            });
        }
        Ok((base, place.map(|(_, offset)| offset)))
    }
}

impl Value {
    pub(crate) fn new(ty: Type, text: impl Into<Rc<str>>) -> Self {
        let text = text.into();
        Self { ty, text }
    }

    pub(crate) fn int(bits: u32, value: u64) -> Self {
        // As LLVM writes it: signed, and cut to its type.
        let unused = 64 - bits;
        let text = match bits {
            1 => (value != 0).to_string(),
            _ => ((value << unused) as i64 >> unused).to_string(),
        };
        Self::new(Type::Int(bits), text)
    }

    pub(crate) fn zero(ty: Type) -> Self {
        Self::new(ty, "zeroinitializer")
    }

    pub(crate) fn bytes(bytes: &[u8]) -> Self {
        let mut text = String::with_capacity(3 * bytes.len() + 3) + "c\"";
        for &byte in bytes {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => text.push(byte.into()),
                _ => _ = write!(text, "\\{byte:02X}"),
            }
        }
        Self::new(Type::Int(8).array(bytes.len() as u64), text + "\"")
    }

    pub(crate) fn array(element: &Type, elements: &[Self]) -> Self {
        let ty = element.array(elements.len() as u64);
        Self::new(ty, format!("[{}]", list(elements)))
    }

    /// An unnamed structure whose fields are naturally aligned.
    pub(crate) fn structure(fields: &[Self]) -> Self {
        let ty = format!("{{ {} }}", list(fields.iter().map(|field| &field.ty)));
        Self::new(Type::Other(ty.into()), format!("{{ {} }}", list(fields)))
    }

    /// A constant pointer in another address space.
    pub(crate) fn cast(self, ty: &Type) -> Self {
        match self.ty == *ty {
            true => self,
            false => Self::new(ty.clone(), format!("addrspacecast ({self} to {ty})")),
        }
    }

    /// A constant pointer moved by some bytes.
    pub(crate) fn offset(&self, bytes: u64) -> Self {
        let text = format!("getelementptr (i8, {self}, i64 {bytes})");
        Self::new(self.ty.clone(), text)
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(&*self.text, "null" | "zeroinitializer")
    }

    fn as_signed(&self) -> Option<i64> {
        match (&self.ty, &*self.text) {
            (Type::Int(1), "true") => Some(-1),
            (Type::Int(1..=64), "false" | "zeroinitializer") => Some(0),
            (Type::Int(1..=64), text) => text.parse().ok(),
            _ => None,
        }
    }

    /// An integer constant of at most 64 bits, extended with zeros.
    pub(crate) fn as_int(&self) -> Option<u64> {
        match (self.as_signed()?, &self.ty) {
            (number, Type::Int(bits)) => Some(number as u64 & u64::MAX >> (64 - bits)),
            _ => None,
        }
    }

    /// The name, if this is a global and nothing more.
    pub(crate) fn as_global(&self) -> Option<&str> {
        self.text.starts_with('@').then(|| bare(&self.text))
    }

    /// For a constant cast or element pointer, what it is made from and the bytes that it adds.
    pub(crate) fn derived_from(&self) -> Option<(Self, Option<u64>)> {
        let mut tokens = Tokens::new(&self.text);
        let opcode = tokens.next()?.text;
        while let Some(flag) = tokens.of_kind(Kind::Word) {
            if flag.text == "inrange" {
                tokens.item().ok()?;
            }
        }
        tokens.expect("(").ok()?;
        match opcode {
            "addrspacecast" => Some((tokens.value().ok()?, Some(0))),
            "getelementptr" => tokens.element_pointer().ok(),
            _ => None,
        }
    }

    /// The name of the global that a constant pointer leads into.
    pub(crate) fn underlying_global(&self) -> Option<String> {
        let chain = std::iter::successors(Some(self.clone()), |each| Some(each.derived_from()?.0));
        Some(chain.take(MOST_NESTING).last()?.as_global()?.to_owned())
    }

    /// The fields or elements that a constant structure or array spells out.
    pub(crate) fn elements(&self) -> Option<Vec<Self>> {
        let mut tokens = Tokens::new(&self.text);
        if tokens.of_kind(Kind::Open)?.text == "<" {
            tokens.eat("{");
        }
        let mut elements = Vec::new();
        while tokens.of_kind(Kind::Close).is_none() {
            elements.push(tokens.value().ok()?);
            tokens.eat(",");
        }
        Some(elements)
    }

    /// A constant made of integers, as it lies in memory.
    pub(crate) fn to_bytes(&self) -> Option<Vec<u8>> {
        let size = self.ty.size().filter(|&size| size <= MOST_BYTES)? as usize;
        if let Some(number) = self.as_int() {
            return Some(number.to_le_bytes()[..size].to_vec());
        }
        if let Some(quoted) = self.text.strip_prefix("c\"") {
            return unescape(quoted.strip_suffix('"')?).filter(|bytes| bytes.len() == size);
        }
        let mut bytes = vec![0; size];
        if !self.is_null() {
            for (element, index) in self.elements()?.into_iter().zip(0..) {
                let (ty, offset) = self.ty.part(index)?;
                let part = (element.ty == ty).then(|| element.to_bytes())??;
                let place = bytes.get_mut(offset as usize..)?.get_mut(..part.len())?;
                place.copy_from_slice(&part);
            }
        }
        Some(bytes)
    }
}

/// The bytes of a string, in which `\\` is a backslash and `\XX` any byte.
pub(super) fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let (byte, length) = match escaped.starts_with('\\') {
            true => (b'\\', 1),
            false => (u8::from_str_radix(escaped.get(..2)?, 16).ok()?, 2),
        };
        bytes.push(byte);
        rest = &escaped[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}

/// With commas between.
pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.ty, self.text)
    }
}
