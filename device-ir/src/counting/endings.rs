//! Which calls may end the thread, and so lose what it holds in registers.

use crate::ir::{Callee, Function, Instruction, Module};
use crate::names::INTRINSIC_PREFIX;
use gpu_pgo_contract::llvm::symbol::RUNTIME_PREFIX;
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Ending {
    /// It returns or traps.
    Never,
    /// It leads to NVIDIA's `exit`, or to code in another unit.
    Thread,
    /// It leads to AMD's `s_endpgm`, which also ends the lanes that did not call it.
    Wave,
}

/// What CUDA's driver supplies to every unit.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// A function, or with `None` any that a pointer or an alias may lead to.
type Target = Option<Rc<str>>;

pub(super) struct Endings {
    of: HashMap<Target, Ending>,
}

impl Endings {
    pub(super) fn find(module: &Module, relocatable: bool) -> Self {
        let mut pending = Vec::new();
        let mut callers: HashMap<Target, Vec<Target>> = HashMap::new();
        if relocatable {
            pending.push((None, Ending::Thread));
        }
        for (_, function) in module.functions() {
            let node = Some(function.name.clone());
            pending.push((node.clone(), own_ending(function)));
            if !function.is_kernel() {
                callers.entry(node.clone()).or_default().push(None);
            }
            for callee in function.instructions().filter_map(Instruction::callee) {
                match callee {
                    Callee::Assembly { text, .. } => {
                        pending.push((node.clone(), assembly_ending(text)))
                    }
                    _ => callers
                        .entry(target(module, callee))
                        .or_default()
                        .push(node.clone()),
                }
            }
        }
        let mut of = HashMap::new();
        while let Some((node, ending)) = pending.pop() {
            let known = of.entry(node.clone()).or_insert(Ending::Never);
            if ending > *known {
                *known = ending;
                let callers = callers.get(&node).into_iter().flatten();
                pending.extend(callers.map(|caller| (caller.clone(), ending)));
            }
        }
        Self { of }
    }

    pub(super) fn of_instruction(&self, module: &Module, instruction: &Instruction) -> Ending {
        let Some(call) = instruction.call() else {
            return Ending::Never;
        };
        let ending = match &call.callee {
            Callee::Assembly { text, .. } => assembly_ending(text),
            callee => *self
                .of
                .get(&target(module, callee))
                .unwrap_or(&Ending::Never),
        };
        // Its caller is over, and may do nothing more.
        match call.is_must_tail {
            true => ending.max(Ending::Thread),
            false => ending,
        }
    }
}

fn target(module: &Module, callee: &Callee) -> Target {
    match callee {
        Callee::Global(name) => module.function_named(name).map(|_| name.clone()),
        _ => None,
    }
}

fn own_ending(function: &Function) -> Ending {
    let name = &*function.name;
    let known = name.starts_with(INTRINSIC_PREFIX)
        || name.starts_with(RUNTIME_PREFIX)
        || SYSTEM_CALLS.contains(&name);
    match name {
        "llvm.nvvm.exit" => Ending::Thread,
        "llvm.amdgcn.endpgm" => Ending::Wave,
        _ if !known && (function.is_declaration() || function.is_replaceable()) => Ending::Thread,
        _ => Ending::Never,
    }
}

fn assembly_ending(text: &str) -> Ending {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let endings = words.map(|word| match word {
        "exit" => Ending::Thread,
        _ if word.starts_with("s_endpgm") => Ending::Wave,
        _ => Ending::Never,
    });
    endings.max().unwrap_or(Ending::Never)
}

/// LLVM takes such assembly to return.
pub(super) fn is_plain_exit(instruction: &Instruction) -> bool {
    matches!(instruction.callee(), Some(Callee::Assembly { text, .. }) if text.trim() == "exit;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_whole_mnemonics() {
        assert_eq!(assembly_ending("@p exit;"), Ending::Thread);
        assert_eq!(assembly_ending("s_nop 0\n\ts_endpgm"), Ending::Wave);
        assert_eq!(assembly_ending("bra loop_exit;"), Ending::Never);
    }
}
