//! Takes a unit's kernels from plans to copies, and drops those that fail a check on the way.

use super::copy::{self, Copy};
use super::fit::{self, Resources};
use super::join;
use super::plan::{self, Plan};
use super::unit::Unit;
use super::verdict::{Reason, Verdict};
use crate::counting::mend_loops_for_ptxas;
use crate::error::Error;
use crate::ir::{Module, with_local_use_orders};
use crate::launch::kernels;
use gpu_pgo_contract::launch_values::LaunchValues;
use gpu_pgo_contract::vendor::Vendor;
use std::collections::HashMap;

const COPY_PREFIX: &str = "__gpu_pgo_copy_";
const SPECIALISED: &str = "gpu_pgo.specialised";
/// The kernels that get a copy have no more instructions than this together, or than this part of
/// their unit. Each is compiled several times over.
const BUDGET: usize = 5_000;
const BUDGET_PART: usize = 5;
/// An optimised copy may be so many times the size of its kernel, and so many instructions more.
const MOST_GROWTH: usize = 2;
const MOST_ADDED: usize = 1_500;

/// The user's compiler.
pub trait Compiler {
    /// `None` if it fails.
    fn optimise(&self, ir: &str) -> Option<String>;
    /// By kernel. Empty if it fails, or cannot tell.
    fn measure(&self, ir: &str) -> HashMap<String, Resources>;
}

#[derive(Default)]
pub struct Specialised {
    /// `None` if no kernel has got a copy.
    pub ir: Option<String>,
    /// For each kernel.
    pub verdicts: Vec<Verdict>,
}

/// A kernel that may yet get its copy.
struct Candidate {
    /// Its place among the verdicts.
    verdict: usize,
    plan: Plan,
    copy: Copy,
    /// The occupancy that the back end is told to keep.
    limit: Option<Resources>,
}

pub(super) struct Specialiser<'a> {
    plain_ir: &'a str,
    plain: &'a Unit<'a>,
    compiler: &'a dyn Compiler,
    verdicts: Vec<Verdict>,
    candidates: Vec<Candidate>,
}

impl<'a> Specialiser<'a> {
    pub(super) fn new(plain_ir: &'a str, plain: &'a Unit<'a>, compiler: &'a dyn Compiler) -> Self {
        Self {
            plain_ir,
            plain,
            compiler,
            verdicts: Vec::new(),
            candidates: Vec::new(),
        }
    }

    pub(super) fn run(
        mut self,
        weighted: &Unit,
        recorded: &LaunchValues,
    ) -> Result<Specialised, Error> {
        let plans = self.plan(weighted, recorded)?;
        let ir = match plans.is_empty() {
            true => None,
            false => self.carry_out(plans)?,
        };
        let verdicts = self.verdicts;
        Ok(Specialised { ir, verdicts })
    }

    /// Starts a verdict for each kernel, and returns the best plans that the budget has room for.
    fn plan(
        &mut self,
        weighted: &Unit,
        recorded: &LaunchValues,
    ) -> Result<Vec<(usize, Plan)>, Error> {
        let (module, mut plans) = (self.plain.module, Vec::new());
        for kernel in kernels(module).into_iter().map(|it| module.function(it)) {
            let twin = weighted.module.function_named(&kernel.name);
            let launches = plan::launches_of(&kernel.name, recorded).map(|(_, each)| each.count);
            let plan = plan::make(kernel, [self.plain, weighted], recorded)?;
            self.verdicts.push(Verdict {
                kernel: kernel.name.to_string(),
                threads: twin.and_then(|(_, twin)| weighted.nodes.entry_count(twin)),
                launches: launches.fold(0, u64::saturating_add),
                outcome: plan
                    .as_ref()
                    .map(|it| it.folding.clone())
                    .map_err(|why| *why),
                before: None,
                after: None,
            });
            plans.extend(plan.ok().map(|plan| (self.verdicts.len() - 1, plan)));
        }
        let sizes = module
            .functions()
            .map(|(_, each)| each.instructions().count());
        let mut budget = BUDGET.max(sizes.sum::<usize>() / BUDGET_PART);
        plans.sort_by(|(_, left), (_, right)| right.worth.total_cmp(&left.worth));
        plans.retain(|(verdict, plan)| {
            let fits = plan.size <= budget;
            match fits {
                true => budget -= plan.size,
                false => self.verdicts[*verdict].outcome = Err(Reason::OverBudget),
            }
            fits
        });
        Ok(plans)
    }

    fn carry_out(&mut self, plans: Vec<(usize, Plan)>) -> Result<Option<String>, Error> {
        let Some(with_copies) = self.make_copies(plans)? else {
            return Ok(None);
        };
        let before = self
            .compiler
            .measure(&self.only_candidates(Module::read(self.plain_ir)?)?);
        self.reject(Reason::Unmeasured, |it| {
            !before.contains_key(&*it.plan.name)
        });
        for candidate in &self.candidates {
            self.verdicts[candidate.verdict].before = Some(before[&*candidate.plan.name]);
        }
        let mut fitting = Vec::new();
        while !self.candidates.is_empty() {
            let joined = self.only_candidates(self.joined(&with_copies)?)?;
            let after = self.compiler.measure(&joined);
            // Inline assembly may define a name, which the copy then defines again.
            if after.is_empty() && self.candidates.iter().any(|it| it.plan.has_assembly) {
                self.reject(Reason::CannotBeCopied, |it| it.plan.has_assembly);
                continue;
            }
            self.reject(Reason::CannotBeCopied, |it| {
                !after.contains_key(&*it.plan.name)
            });
            for mut candidate in std::mem::take(&mut self.candidates) {
                let [before, after] = [&before, &after].map(|all| all[&*candidate.plan.name]);
                if after.is_as_good_as(before) {
                    self.verdicts[candidate.verdict].after = Some(after);
                    fitting.push(candidate);
                } else if candidate.limit.is_none() && after.waves < before.waves {
                    candidate.limit = Some(before);
                    self.candidates.push(candidate);
                } else {
                    self.verdicts[candidate.verdict].outcome = Err(Reason::NeedsMoreRegisters);
                }
            }
        }
        self.candidates = fitting;
        match self.candidates.is_empty() {
            true => Ok(None),
            false => Ok(Some(self.joined(&with_copies)?.to_string())),
        }
    }

    /// The unit with an optimised copy beside each candidate. `None` if no candidate is left.
    fn make_copies(&mut self, plans: Vec<(usize, Plan)>) -> Result<Option<String>, Error> {
        let mut module = Module::read(self.plain_ir)?;
        module.add_stamp(SPECIALISED);
        copy::freeze(&mut module);
        for (verdict, plan) in plans {
            let name = format!("{COPY_PREFIX}{verdict}");
            match copy::add(&mut module, self.plain, &plan, name)? {
                Some(copy) => self.candidates.push(Candidate {
                    verdict,
                    plan,
                    copy,
                    limit: None,
                }),
                None => self.verdicts[verdict].outcome = Err(Reason::CannotBeCopied),
            }
        }
        let Some(optimised) = self.compiler.optimise(&module.to_string()) else {
            self.reject(Reason::CannotBeCopied, |_| true);
            return Ok(None);
        };
        let mut module = copy::thaw(&with_local_use_orders(&optimised), self.plain.module)?;
        if self.plain.vendor == Vendor::Nvidia {
            let copies = self
                .candidates
                .iter()
                .filter_map(|it| module.symbol(&it.copy.name));
            let copies = Vec::from_iter(copies);
            copies
                .iter()
                .for_each(|&it| module.function_mut(it).forget_use_orders());
            mend_loops_for_ptxas(&mut module, &copies)?;
        }
        self.reject(Reason::GrewTooMuch, |candidate| {
            let most = MOST_GROWTH * candidate.plan.size + MOST_ADDED;
            let copy = module.function_named(&candidate.copy.name);
            copy.is_none_or(|(_, copy)| copy.instructions().count() > most)
        });
        Ok((!self.candidates.is_empty()).then(|| module.to_string()))
    }

    fn reject(&mut self, reason: Reason, is_rejected: impl Fn(&Candidate) -> bool) {
        for candidate in self.candidates.extract_if(.., |each| is_rejected(each)) {
            self.verdicts[candidate.verdict].outcome = Err(reason);
        }
    }

    /// The unit with each candidate's copy inside it, and no copy besides.
    fn joined(&self, with_copies: &str) -> Result<Module, Error> {
        let mut module = Module::read(with_copies)?;
        module.add_stamp(SPECIALISED);
        for Candidate {
            plan, copy, limit, ..
        } in &self.candidates
        {
            join::join(&mut module, &plan.name, copy)?;
            if let Some((kernel, plain)) = module.symbol(&plan.name).zip(*limit) {
                module.change_attributes(kernel, |all| fit::limit(all, plain, self.plain.vendor));
            }
        }
        for verdict in 0..self.verdicts.len() {
            module.remove(&format!("{COPY_PREFIX}{verdict}"));
        }
        Ok(module)
    }

    /// Empties the other kernels, so that measuring takes no time for them.
    fn only_candidates(&self, mut module: Module) -> Result<String, Error> {
        for kernel in kernels(&module) {
            let kernel = module.function(kernel);
            if !self.candidates.iter().any(|it| it.plan.name == kernel.name) {
                let header = kernel.header().to_owned();
                module.define(&header, "  ret void\n")?;
            }
        }
        Ok(module.to_string())
    }
}
