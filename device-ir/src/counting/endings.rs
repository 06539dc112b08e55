//! Which calls may end the thread, and so lose what it holds in registers.

use crate::llvm::{Kind, Linkage, Module, Value};
use std::collections::HashMap;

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

pub(super) struct Endings {
    /// Under `None`, the worst of the functions that a pointer may lead to.
    of: HashMap<Option<Value>, Ending>,
}

impl Endings {
    pub(super) fn find(module: Module, relocatable: bool) -> Self {
        let mut pending = Vec::new();
        let mut callers: HashMap<Option<Value>, Vec<Option<Value>>> = HashMap::new();
        if relocatable {
            pending.push((None, Ending::Thread));
        }
        for function in module.functions() {
            let node = Some(function);
            pending.push((node, own_ending(function)));
            let mut users = function.users().into_iter();
            if !function.is_kernel() && users.any(|user| user.callee() != node) {
                callers.entry(node).or_default().push(None);
            }
            for callee in function.instructions().filter_map(Value::callee) {
                match callee.assembly_text() {
                    Some(text) => pending.push((node, assembly_ending(&text))),
                    None => callers.entry(direct(callee)).or_default().push(node),
                }
            }
        }
        let mut of = HashMap::new();
        while let Some((node, ending)) = pending.pop() {
            let known = of.entry(node).or_insert(Ending::Never);
            if ending > *known {
                *known = ending;
                let callers = callers.get(&node).into_iter().flatten();
                pending.extend(callers.map(|&caller| (caller, ending)));
            }
        }
        Self { of }
    }

    pub(super) fn of_instruction(&self, instruction: Value) -> Ending {
        let Some(callee) = instruction.callee() else {
            return Ending::Never;
        };
        match callee.assembly_text() {
            Some(text) => assembly_ending(&text),
            None => *self.of.get(&direct(callee)).unwrap_or(&Ending::Never),
        }
    }
}

fn direct(callee: Value) -> Option<Value> {
    (callee.kind() == Kind::Function).then_some(callee)
}

fn own_ending(function: Value) -> Ending {
    let name = function.name();
    let replaceable = [Linkage::WEAK_ANY, Linkage::LINK_ONCE_ANY].contains(&function.linkage());
    let known = name.starts_with("llvm.")
        || name.starts_with("__llvm_profile_")
        || SYSTEM_CALLS.contains(&&*name);
    match &*name {
        "llvm.nvvm.exit" => Ending::Thread,
        "llvm.amdgcn.endpgm" => Ending::Wave,
        _ if !known && (function.is_declaration() || replaceable) => Ending::Thread,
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
pub(super) fn is_plain_exit(instruction: Value) -> bool {
    let text = instruction.callee().and_then(Value::assembly_text);
    text.is_some_and(|text| text.trim() == "exit;")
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
