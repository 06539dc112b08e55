//! Which threads of a kernel stand for the one that OpenMP says runs its sequential parts.
//!
//! All threads enter a kernel. In *generic* mode one of each team goes on, and the others wait in the
//! device runtime for a parallel region. In *SPMD* mode all go on. A bare kernel has no sequential part.

use super::directives::is_outlined;
use crate::error::Error;
use crate::ir::{Builder, Function, Module, Place, Symbol, Type, Value};
use std::collections::HashMap;

pub(super) const THREAD_NUMBER: &str = "llvm.amdgcn.workitem.id.x";
pub(super) const TEAM_NUMBER: &str = "llvm.amdgcn.workgroup.id.x";

/// Sorts the threads. Its first argument points to the kernel's settings.
const INIT: &str = "__kmpc_target_init";
/// The bit of the execution mode.
const SPMD: u64 = 2;

#[derive(Clone, Copy)]
pub(super) struct Sequential {
    /// Every team runs it, and it is outside `teams`.
    in_first_team: bool,
    /// Every thread of a team runs it.
    in_first_thread: bool,
}

impl Sequential {
    /// One in the threads that count, and zero in the others.
    pub(super) fn step(&self, code: &Builder) -> Value {
        let numbers = [
            (self.in_first_team, TEAM_NUMBER),
            (self.in_first_thread, THREAD_NUMBER),
        ];
        let numbers = numbers.into_iter().filter(|&(is_wanted, _)| is_wanted);
        let any = numbers.fold(Value::int(32, 0), |any, (_, name)| {
            code.or(&any, &code.call(Type::Int(32), name, &[]))
        });
        code.convert(&code.is_zero(&any), Type::Int(64))
    }
}

fn init(function: &Function) -> Option<Place> {
    let mut places = function.places();
    places.find(|&at| function[at].called_name() == Some(INIT))
}

/// Whether its first block sorts the threads.
pub(super) fn is_kernel(function: &Function) -> bool {
    init(function).is_some()
}

/// Where a function's own code starts: in a kernel behind the sorting, and elsewhere at `entry`.
pub(super) fn start(function: &Function, entry: Place) -> Place {
    let sorted = init(function).and_then(|at| function.successors()[at.block].first().copied());
    sorted.map_or(entry, |block| function.start(block))
}

/// The kernels, and the bodies of `teams` that SPMD kernels call.
pub(super) fn sequential_parts(module: &Module) -> Result<HashMap<Symbol, Sequential>, Error> {
    let mut parts = HashMap::new();
    for kernel in module.definitions() {
        let function = module.function(kernel);
        let Some(at) = init(function) else { continue };
        let is_spmd = mode(module, &function[at].operands()?).is_some_and(|mode| mode & SPMD != 0);
        let mut pending = vec![kernel];
        while let Some(symbol) = pending.pop() {
            let part = Sequential {
                in_first_team: symbol == kernel,
                in_first_thread: is_spmd,
            };
            if parts.insert(symbol, part).is_none() && is_spmd {
                let calls = module.function(symbol).instructions();
                let callees = calls.filter_map(|at| module.function_named(at.called_name()?));
                let outlined = callees.filter(|(_, callee)| is_outlined(callee));
                pending.extend(outlined.map(|(symbol, _)| symbol));
            }
        }
    }
    Ok(parts)
}

/// It is the third field of the first part of the settings.
fn mode(module: &Module, arguments: &[Value]) -> Option<u64> {
    let (_, settings) = module.variable_named(&arguments.first()?.underlying_global()?)?;
    let configuration = settings.elements().ok()?.first()?.elements()?;
    configuration.get(2)?.as_int()
}
