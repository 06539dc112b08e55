//! A function's counters, and the blocks that add to each.

use super::kernels::{self, Sequential};
use crate::error::Error;
use crate::ir::{Edits, Function, Module, Place, Type, Value};
use crate::names::NAME_PREFIX;
use gpu_pgo_contract::coverage_mapping::Term;
use gpu_pgo_profraw::name_ref;
use std::collections::{HashMap, HashSet};

const INCREMENT: &str = "llvm.instrprof.increment";
const INCREMENT_BY: &str = "llvm.instrprof.increment.step";

/// What every increment of a function repeats.
struct Owner {
    name: Value,
    hash: Value,
    name_ref: u64,
}

#[derive(Default)]
pub(super) struct Counters {
    /// `None` in a function that has no counters of its own.
    owner: Option<Owner>,
    count: usize,
    /// clang's increments.
    old: Vec<Place>,
    /// Those that are to be, each with its counter. The first counter counts the function's calls.
    new: Vec<(Place, usize)>,
    added: HashMap<Vec<usize>, usize>,
    /// The counter that clang took for the calls instead.
    pub(super) shared_with_entry: Option<usize>,
    /// The blocks in which clang counted a statement that its mapping does not know.
    pub(super) unmapped: HashSet<usize>,
}

impl Counters {
    pub(super) fn of(module: &Module, function: &Function) -> Result<Self, Error> {
        let mut counters = Self::default();
        for at in function.places() {
            if function[at].called_name() != Some(INCREMENT) {
                continue;
            }
            let unknown = || function[at].error("a name, a hash and two numbers");
            let operands = <[Value; 4]>::try_from(function[at].operands()?);
            let [name, hash, count, index] = operands.map_err(|_| unknown())?;
            let (count, index) = count.as_int().zip(index.as_int()).ok_or_else(unknown)?;
            let index = index as usize;
            counters.old.push(at);
            // The function that clang writes for a reduction adds to the counters of the one it serves.
            if function.name.contains("reduction_func") {
                continue;
            }
            if counters.owner.is_none() {
                let variable = name.underlying_global().ok_or_else(unknown)?;
                let (_, variable) = module.variable_named(&variable).ok_or_else(unknown)?;
                let name_ref = name_ref(&String::from_utf8_lossy(&variable.bytes()?));
                counters.owner = Some(Owner {
                    name,
                    hash,
                    name_ref,
                });
                counters.count = count as usize;
                counters.shared_with_entry = (index != 0).then_some(index);
                counters.new.push((kernels::start(function, at), 0));
            } else if index == 0 {
                counters.unmapped.insert(at.block);
            } else {
                counters.new.push((at, index));
            }
        }
        Ok(counters)
    }

    pub(super) fn name_ref(&self) -> Option<u64> {
        Some(self.owner.as_ref()?.name_ref)
    }

    /// Each block that adds to a counter, with that counter.
    pub(super) fn blocks(&self) -> impl Iterator<Item = (usize, usize)> {
        self.new.iter().map(|&(at, counter)| (at.block, counter))
    }

    pub(super) fn is_used(&self, counter: usize) -> bool {
        self.blocks().any(|(_, each)| each == counter)
    }

    pub(super) fn count_in(&mut self, counter: usize, function: &Function, blocks: &[usize]) {
        let starts = blocks.iter().map(|&block| (function.start(block), counter));
        self.new.extend(starts);
    }

    /// A counter of ours, for how often these blocks run.
    pub(super) fn counter_for(&mut self, function: &Function, blocks: &[usize]) -> Term {
        if !self.added.contains_key(blocks) {
            self.added.insert(blocks.into(), self.count);
            self.count_in(self.count, function, blocks);
            self.count += 1;
        }
        Term::Counter(self.added[blocks])
    }

    /// The variable with the function's name, and a prefix for it, if we have added counters. Their
    /// array is named after it, and the link must not take another unit's shorter one in its place.
    pub(super) fn new_name(&self) -> Option<(String, String)> {
        let owner = self.owner.as_ref().filter(|_| !self.added.is_empty())?;
        let prefix = format!("{NAME_PREFIX}{}.", self.count);
        Some((owner.name.underlying_global()?, prefix))
    }

    pub(super) fn write(
        self,
        function: &mut Function,
        sequential: Option<&Sequential>,
    ) -> Result<(), Error> {
        let mut edits = Edits::new(function);
        if let Some(Owner { name, hash, .. }) = &self.owner {
            let count = Value::int(32, self.count as u64);
            for &(at, counter) in &self.new {
                let (code, index) = (edits.before(at), Value::int(32, counter as u64));
                let step = sequential.map(|part| part.step(&code));
                let callee = step.as_ref().map_or(INCREMENT, |_| INCREMENT_BY);
                let operands = [name, hash, &count, &index].into_iter().chain(&step);
                code.call(Type::Void, callee, &Vec::from_iter(operands));
            }
        }
        self.old.into_iter().for_each(|at| edits.remove(at));
        edits.apply(function)
    }
}

/// Declares what [`Counters::write`] calls in a kernel's sequential parts.
pub(super) fn declare(module: &mut Module) -> Result<(), Error> {
    let (thread, team) = (kernels::THREAD_NUMBER, kernels::TEAM_NUMBER);
    let addition = module.read_addition(&format!(
        "declare void @{INCREMENT_BY}(ptr, i64, i32, i32, i64)\n\
         declare i32 @{thread}()\n\
         declare i32 @{team}()\n"
    ))?;
    module.link(addition, [INCREMENT_BY, thread, team].map(Into::into));
    Ok(())
}
