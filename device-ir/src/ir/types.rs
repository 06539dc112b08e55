//! Types, and the sizes of those that profile data and kernels' arguments are made of.

use super::tokens::{Kind, Parsed, Token, Tokens};
use std::fmt;
use std::rc::Rc;

/// Of types and constants inside each other. Compilers write a handful.
pub(super) const MOST_NESTING: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Type {
    Int(u32),
    /// In this address space.
    Pointer(u32),
    Void,
    /// As written.
    Other(Rc<str>),
}

#[rustfmt::skip]
const KEYWORDS: [&str; 15] = [
    "ptr", "void", "half", "bfloat", "float", "double", "fp128", "x86_fp80", "ppc_fp128", "x86_amx", "x86_mmx",
    "label", "token", "metadata", "target",
];

/// 32 of `i32`, if the letter is `i`.
fn width(word: &str, letter: char) -> Option<u32> {
    word.strip_prefix(letter)?.parse().ok()
}

fn starts_type(token: Token) -> bool {
    match token.kind {
        Kind::Word => {
            let width = width(token.text, 'i').or(width(token.text, 'b'));
            width.is_some() || KEYWORDS.contains(&token.text)
        }
        kind => matches!(kind, Kind::Local | Kind::Open),
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let first = self.item().ok().filter(|&token| starts_type(token));
        let first = first.ok_or("a type")?;
        Ok(match (first.text, width(first.text, 'i')) {
            (_, Some(bits)) => Type::Int(bits),
            ("ptr", _) => Type::Pointer(self.address_space()?),
            ("void", _) => Type::Void,
            (word, _) => {
                if word == "target" {
                    self.item()?;
                }
                Type::Other(self.since(first.start).into())
            }
        })
    }

    /// The words ahead of a type, such as `atomic volatile` or `nuw nsw`.
    pub(super) fn flags(&mut self) -> Vec<&'a str> {
        let is_flag = |token: Token| token.kind == Kind::Word && !starts_type(token);
        Vec::from_iter(std::iter::from_fn(|| Some(self.next_if(is_flag)?.text)))
    }
}

/// The size and alignment of a type, on the 64-bit targets that we know.
pub(super) struct Extent {
    pub(super) size: u64,
    alignment: u64,
}

impl Type {
    pub(crate) fn double() -> Self {
        Self::Other("double".into())
    }

    pub(crate) fn array(&self, length: u64) -> Self {
        Self::Other(format!("[{length} x {self}]").into())
    }

    /// The bits of an integer of at most 64, or of a floating-point number.
    pub(crate) fn scalar_bits(&self) -> Option<u32> {
        match self {
            Self::Int(bits @ (1 | 8 | 16 | 32 | 64)) => Some(*bits),
            Self::Other(name) => match &**name {
                "half" | "bfloat" => Some(16),
                "float" => Some(32),
                "double" => Some(64),
                _ => None,
            },
            _ => None,
        }
    }

    /// The length and the element of an array.
    pub(crate) fn as_array(&self) -> Option<(u64, Self)> {
        self.as_row("[")
    }

    /// The same of a vector.
    pub(crate) fn as_vector(&self) -> Option<(u64, Self)> {
        self.as_row("<")
    }

    /// Each field of an unnamed structure, with its offset.
    pub(crate) fn as_structure(&self) -> Option<Vec<(Self, u64)>> {
        Some(self.fields(0)?.0)
    }

    fn as_row(&self, bracket: &'static str) -> Option<(u64, Self)> {
        let mut tokens = self.tokens()?;
        tokens.expect(bracket).ok()?;
        let length = tokens.number().ok()?;
        tokens.expect("x").ok()?;
        Some((length, tokens.ty().ok()?))
    }

    fn tokens(&self) -> Option<Tokens<'_>> {
        match self {
            Self::Other(text) => Some(Tokens::new(text)),
            _ => None,
        }
    }

    /// Each field of an unnamed structure with its offset, and the extent of the whole.
    pub(super) fn fields(&self, depth: usize) -> Option<(Vec<(Self, u64)>, Extent)> {
        let mut tokens = self.tokens()?;
        let is_packed = tokens.eat("<");
        tokens.expect("{").ok()?;
        let (mut fields, mut size, mut alignment) = (Vec::new(), 0u64, 1);
        while !tokens.eat("}") {
            let field = tokens.ty().ok()?;
            tokens.eat(",");
            let extent = field.extent(depth + 1)?;
            let own_alignment = if is_packed { 1 } else { extent.alignment };
            let offset = size.checked_next_multiple_of(own_alignment)?;
            fields.push((field, offset));
            (size, alignment) = (
                offset.checked_add(extent.size)?,
                own_alignment.max(alignment),
            );
        }
        let size = size.checked_next_multiple_of(alignment)?;
        Some((fields, Extent { size, alignment }))
    }

    /// Known for numbers and 64-bit pointers, and vectors, arrays and unnamed structures of them.
    pub(super) fn extent(&self, depth: usize) -> Option<Extent> {
        let aligned = |size| Extent {
            size,
            alignment: size,
        };
        let scalar_size =
            |ty: &Self| Some(u64::from(ty.scalar_bits().filter(|&bits| bits > 1)? / 8));
        if let Some(size) = scalar_size(self) {
            return Some(aligned(size));
        }
        if let Some((length, element)) = self.as_vector() {
            let size = scalar_size(&element)?.checked_mul(length)?;
            return size.checked_next_power_of_two().map(aligned);
        }
        match self {
            Self::Pointer(0 | 1) => Some(aligned(8)),
            _ if depth > MOST_NESTING => None,
            _ => match self.as_array() {
                Some((length, element)) => {
                    let Extent { size, alignment } = element.extent(depth + 1)?;
                    let size = size.checked_mul(length)?;
                    Some(Extent { size, alignment })
                }
                None => Some(self.fields(depth)?.1),
            },
        }
    }

    pub(crate) fn size(&self) -> Option<u64> {
        Some(self.extent(0)?.size)
    }

    /// The type and the offset of an array's element or a structure's field.
    pub(super) fn part(&self, index: u64) -> Option<(Self, u64)> {
        match self.as_array() {
            Some((_, element)) => {
                let offset = index.wrapping_mul(element.size()?);
                Some((element, offset))
            }
            None => self.fields(0)?.0.into_iter().nth(index.try_into().ok()?),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(formatter, "i{bits}"),
            Self::Pointer(0) => formatter.write_str("ptr"),
            Self::Pointer(space) => write!(formatter, "ptr addrspace({space})"),
            Self::Void => formatter.write_str("void"),
            Self::Other(text) => formatter.write_str(text),
        }
    }
}
