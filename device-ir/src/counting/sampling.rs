//! With `--sample=N`, gives each function a copy of its body that counts nothing. The blocks that are
//! not sampled run that, and pay only for the choice.

use super::library::Library;
use super::sites::Body;
use crate::error::Error;
use crate::ir::{Block, Callee, Edits, Function, Instruction, Module, Symbol};

/// OpenMP's optimiser expects a kernel to start its runtime in one place.
const OPENMP_START: &str = "__kmpc_target_init";

/// The uncounted bodies of a unit, until the others have their counting code.
#[derive(Default)]
pub(super) struct Uncounted {
    bodies: Vec<(Symbol, Vec<Block>)>,
    /// Whether some function that counts has none. Each addition must then ask if its block is sampled.
    pub(super) is_incomplete: bool,
}

impl Uncounted {
    pub(super) fn none() -> Self {
        Self {
            is_incomplete: true,
            ..Self::default()
        }
    }

    pub(super) fn copy(module: &mut Module) -> Result<Self, Error> {
        let mut uncounted = Self::default();
        for symbol in module.definitions() {
            let Body {
                function, sites, ..
            } = Body::of(module, symbol)?;
            let Some(&first_site) = sites.keys().next() else {
                continue;
            };
            if first_site < function.start_of_body() || !can_copy(function) {
                uncounted.is_incomplete = true;
                continue;
            }
            module.function_mut(symbol).split_off_body()?;
            let Body {
                function, sites, ..
            } = Body::of(module, symbol)?;
            let copy = function.copy_body(|at| !sites.contains_key(&at))?;
            uncounted.bodies.push((symbol, copy));
        }
        Ok(uncounted)
    }

    pub(super) fn add_to(self, module: &mut Module, library: &Library) -> Result<(), Error> {
        for (symbol, copy) in self.bodies {
            let function = module.function_mut(symbol);
            let edits = Edits::new(function);
            let is_sampled = library.call(&edits.before(function.terminator(0)), "is_sampled", &[]);
            edits.apply(function)?;
            let bodies = [1, function.blocks.len()];
            function.add_second_body(copy, &is_sampled)?;
            let edits = Edits::new(function);
            for block in bodies {
                library.call(&edits.before(function.start(block)), "start_body", &[]);
            }
            edits.apply(function)?;
        }
        Ok(())
    }
}

fn can_copy(function: &Function) -> bool {
    let mut callees = function.instructions().filter_map(Instruction::callee);
    function.can_split_edges()
        && callees.all(|callee| match callee {
            Callee::Global(name) => **name != *OPENMP_START,
            Callee::Assembly { text, .. } => !may_declare(text),
            Callee::Pointer => true,
        })
}

/// Whether assembly may have a label or a declaration outside braces, which a copy would have again.
fn may_declare(assembly: &str) -> bool {
    let mut depth = 0;
    assembly.split_inclusive(['{', '}']).any(|piece| {
        let mut words = piece.split(|letter: char| letter.is_whitespace() || letter == ';');
        let declares = depth == 0 && words.any(|word| word.starts_with('.') || word.ends_with(':'));
        depth += i32::from(piece.ends_with('{')) - i32::from(piece.ends_with('}'));
        declares
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_outside_braces_forbid_a_copy() {
        for text in [
            ".reg .pred p;",
            "again: bra again;",
            "{ mov.b32 $0, 0; }\ndone:",
        ] {
            assert!(may_declare(text), "{text}");
        }
        for text in [
            "",
            "{ .reg .pred p; again: bra again; }",
            "ds_read_b32 $0, $1 offset:16",
        ] {
            assert!(!may_declare(text), "{text}");
        }
    }
}
