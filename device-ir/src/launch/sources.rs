//! The launch values that a kernel has. They follow from its parameters alone, so the build that
//! records them and the one that uses them agree, however differently they were optimised.

use crate::error::Error;
use crate::ir::{Function, NamedTypes, Type};
use gpu_pgo_contract::launch_values::{MOST_SOURCES, Source};

/// Of an array. Shapes and strides have few dimensions, and the rest would crowd out later fields.
const MOST_ELEMENTS: u64 = 8;

/// The block and the grid come first.
pub(crate) fn sources(kernel: &Function, types: &NamedTypes) -> Result<Vec<Source>, Error> {
    let mut sources = vec![Source::Block, Source::Grid];
    for (parameter, index) in kernel.parameters()?.iter().zip(0..u16::MAX) {
        let ty = match &parameter.structure {
            Some(structure) => types.spell_out(structure),
            None => Some(parameter.value.ty.clone()).filter(|ty| ty.scalar_bits().is_some()),
        };
        let mut pending = Vec::from_iter(ty.map(|ty| (ty, 0)));
        while sources.len() < MOST_SOURCES
            && let Some((ty, offset)) = pending.pop()
        {
            if let (Some(bits), Ok(offset)) = (ty.scalar_bits(), u32::try_from(offset)) {
                let bytes = bits.div_ceil(8) as u8;
                sources.push(Source::Argument {
                    index,
                    offset,
                    bytes,
                });
            }
            let parts = parts(&ty).unwrap_or_default().into_iter().rev();
            pending.extend(parts.map(|(part, within)| (part, within.saturating_add(offset))));
        }
    }
    Ok(sources)
}

/// The fields or elements that may hold numbers, with their offsets.
fn parts(ty: &Type) -> Option<Vec<(Type, u64)>> {
    let Some((length, element)) = ty.as_array().or_else(|| ty.as_vector()) else {
        return ty.as_structure();
    };
    let size = element.size()?;
    // Arrays of bytes are padding or raw storage, which may hold anything, a pointer too.
    let length = match element == Type::Int(8) || !has_numbers(&element) {
        true => 0,
        false => length.min(MOST_ELEMENTS),
    };
    let element_at = |index: u64| (element.clone(), index.saturating_mul(size));
    Some((0..length).map(element_at).collect())
}

/// Spares the walk through each element of nested arrays that have none.
fn has_numbers(ty: &Type) -> bool {
    let is_row = ty.as_array().or_else(|| ty.as_vector()).is_some();
    let any_in = |parts: Vec<(Type, u64)>| match is_row {
        true => !parts.is_empty(),
        false => parts.iter().any(|(part, _)| has_numbers(part)),
    };
    ty.scalar_bits().is_some() || parts(ty).is_some_and(any_in)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Module;

    /// Each as its argument, offset and bytes.
    fn arguments(types: &str, parameters: &str) -> Vec<(u16, u32, u8)> {
        let text = format!("{types}\ndefine ptx_kernel void @k({parameters}) {{\n  ret void\n}}\n");
        let module = Module::read(&text).unwrap();
        let kernel = module.function_named("k").unwrap().1;
        let sources = sources(kernel, &NamedTypes::of(&module)).unwrap();
        assert_eq!(sources[..2], [Source::Block, Source::Grid]);
        Vec::from_iter(sources[2..].iter().map(|source| match *source {
            Source::Argument {
                index,
                offset,
                bytes,
            } => (index, offset, bytes),
            _ => unreachable!(),
        }))
    }

    #[test]
    fn numbers_are_sources_and_pointers_and_padding_are_not() {
        let types = "%inner = type <{ i8, i32, [3 x i8] }>\n\
            %\"a b\" = type { ptr, %inner, half, <3 x float>, [2 x { ptr, i16 }] }";
        let parameters = "ptr noalias %p, i1 zeroext %b, ptr byval(%\"a b\") align 16 %s, \
            double noundef nofpclass(nan) %0";
        let fields = [
            (8, 1),
            (9, 4),
            (16, 2),
            (32, 4),
            (36, 4),
            (40, 4),
            (56, 2),
            (72, 2),
        ];
        let fields = fields.map(|(offset, bytes)| (2, offset, bytes));
        let expected = [&[(1, 0, 1)], &fields[..], &[(3, 0, 8)]].concat();
        assert_eq!(arguments(types, parameters), expected);
    }

    #[test]
    fn huge_types_are_cut_short() {
        let nest = |inner| {
            format!(
                "ptr byval({}{inner}{}) %s",
                "[8 x ".repeat(12),
                "]".repeat(12)
            )
        };
        assert_eq!(arguments("", &nest("i32")).len(), MOST_SOURCES - 2);
        assert_eq!(arguments("", &nest("ptr")), []);
        let doubling = (0..60).map(|n| format!("%t{} = type {{ %t{n}, %t{n} }}\n", n + 1));
        let types = String::from_iter(doubling) + "%t0 = type { i8 }\n%loop = type { %loop }";
        assert_eq!(
            arguments(&types, "ptr byval(%t60) %a, ptr byval(%loop) %b"),
            []
        );
    }
}
