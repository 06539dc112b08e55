//! Finds the calls that may not return because they end the thread, which loses its registers.

use crate::ir::{Callee, Function, Instruction, Module};
use crate::names::INTRINSIC_PREFIX;
use gpu_pgo_contract::llvm::symbol::RUNTIME_PREFIX;
use std::collections::HashMap;
use std::rc::Rc;

/// The most that a call may end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum MayEnd {
    /// It returns or traps.
    Nothing,
    /// It leads to NVIDIA's `exit`, or to code in another unit, which may.
    Thread,
    /// It leads to AMD's `s_endpgm`, which also ends the lanes that did not call it.
    Wave,
}

/// What CUDA's driver supplies to every unit. Each returns or traps.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// A function, or with `None` any that a pointer or an alias may lead to.
type Target = Option<Rc<str>>;

/// What a call to each target of a module may end.
pub(crate) struct NoReturnCalls {
    of: HashMap<Target, MayEnd>,
}

impl NoReturnCalls {
    /// Starts from the functions that end a thread themselves, and goes up the call graph.
    pub(crate) fn find(module: &Module, relocatable: bool) -> Self {
        let mut pending = Vec::new();
        let mut callers: HashMap<Target, Vec<Target>> = HashMap::new();
        if relocatable {
            pending.push((None, MayEnd::Thread));
        }
        for (_, function) in module.functions() {
            let node = Some(function.name.clone());
            pending.push((node.clone(), ended_by_function(function)));
            if !function.is_kernel() {
                callers.entry(node.clone()).or_default().push(None);
            }
            for callee in function.instructions().filter_map(Instruction::callee) {
                match callee {
                    Callee::Assembly { text, .. } => {
                        pending.push((node.clone(), ended_by_assembly(text)))
                    }
                    _ => callers
                        .entry(target(module, callee))
                        .or_default()
                        .push(node.clone()),
                }
            }
        }
        let mut of = HashMap::new();
        while let Some((node, ended)) = pending.pop() {
            let known = of.entry(node.clone()).or_insert(MayEnd::Nothing);
            if ended > *known {
                *known = ended;
                let callers = callers.get(&node).into_iter().flatten();
                pending.extend(callers.map(|caller| (caller.clone(), ended)));
            }
        }
        Self { of }
    }

    pub(crate) fn may_end(&self, module: &Module, instruction: &Instruction) -> MayEnd {
        let Some(call) = instruction.call() else {
            return MayEnd::Nothing;
        };
        let ended = match &call.callee {
            Callee::Assembly { text, .. } => ended_by_assembly(text),
            callee => *self
                .of
                .get(&target(module, callee))
                .unwrap_or(&MayEnd::Nothing),
        };
        // No code may follow a `musttail` call, so to its caller it is like the end of the thread.
        match call.is_must_tail {
            true => ended.max(MayEnd::Thread),
            false => ended,
        }
    }
}

fn target(module: &Module, callee: &Callee) -> Target {
    match callee {
        Callee::Global(name) => module.function_named(name).map(|_| name.clone()),
        _ => None,
    }
}

/// By the function itself, whatever it calls.
fn ended_by_function(function: &Function) -> MayEnd {
    let name = &*function.name;
    let known = name.starts_with(INTRINSIC_PREFIX)
        || name.starts_with(RUNTIME_PREFIX)
        || SYSTEM_CALLS.contains(&name);
    match name {
        "llvm.nvvm.exit" => MayEnd::Thread,
        "llvm.amdgcn.endpgm" => MayEnd::Wave,
        _ if !known && (function.is_declaration() || function.is_replaceable()) => MayEnd::Thread,
        _ => MayEnd::Nothing,
    }
}

fn ended_by_assembly(text: &str) -> MayEnd {
    let names = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let ended = names.map(|name| match name {
        "exit" => MayEnd::Thread,
        _ if name.starts_with("s_endpgm") => MayEnd::Wave,
        _ => MayEnd::Nothing,
    });
    ended.max().unwrap_or(MayEnd::Nothing)
}

/// Whether it is assembly that surely ends the thread. LLVM does not know that, and lets code follow.
pub(crate) fn is_unconditional_exit(instruction: &Instruction) -> bool {
    matches!(instruction.callee(), Some(Callee::Assembly { text, .. }) if text.trim() == "exit;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_whole_mnemonics() {
        assert_eq!(ended_by_assembly("@p exit;"), MayEnd::Thread);
        assert_eq!(ended_by_assembly("s_nop 0\n\ts_endpgm"), MayEnd::Wave);
        assert_eq!(ended_by_assembly("bra loop_exit;"), MayEnd::Nothing);
    }
}
