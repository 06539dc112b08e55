//! Coverage by source position. Template instances, units, architectures and sides add up.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use super::ratio::{Metric, Ratio};
use super::span::Span;

#[derive(Clone, Default)]
pub struct Coverage {
    /// By path.
    pub files: BTreeMap<String, FileCoverage>,
}

#[derive(Clone, Default)]
pub struct FileCoverage {
    pub lines: BTreeMap<u32, u64>,
    pub functions: BTreeMap<FunctionId, FunctionCoverage>,
    pub regions: BTreeMap<Site, u64>,
    pub branches: BTreeMap<Site, Branch>,
    /// For each condition of an MC/DC decision: was it shown to decide the outcome alone?
    pub decisions: BTreeMap<Site, Vec<bool>>,
    /// The lines of code that `LCOV_EXCL_…` markers took out of `lines`.
    pub excluded_lines: BTreeSet<u32>,
}

/// Names a function of a file alike on every side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId {
    pub span: Span,
    /// From 0, among the functions that one macro makes of the same text.
    pub ordinal: u32,
}

impl FunctionId {
    fn first_on(line: u32) -> Self {
        let span = Span {
            start: (line, 0),
            end: (0, 0),
        };
        Self { span, ordinal: 0 }
    }
}

/// A place in a file. What lies in a macro is placed at the macro's use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub span: Span,
    /// The way from there through nested macros.
    pub inside_macros: Vec<Span>,
    /// That of its function's [`FunctionId`].
    pub ordinal: u32,
}

#[derive(Clone, Default)]
pub struct FunctionCoverage {
    /// The mangled name of the instance that ran most.
    pub symbol: String,
    pub name: String,
    pub count: u64,
    /// No unit emitted it, so it is mapped as one region, comments and all.
    pub is_placeholder: bool,
    /// By mangled name. A placeholder has none.
    pub instances: BTreeMap<String, Instance>,
}

/// What the compiler made of a function for one list of template arguments. Any other function has one.
#[derive(Clone, Default)]
pub struct Instance {
    /// As the source spells it, with template arguments and parameters.
    pub name: String,
    pub count: u64,
    pub is_kernel: bool,
    /// It, or a class or function around it, is a template.
    pub is_template: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Branch {
    /// How often it was true, and false. `None` is an arm that cannot be taken, as in `while (0)`.
    pub arms: [Option<u64>; 2],
    pub divergence: Option<Divergence>,
}

/// Each arm's lanes, in the instances where that arm splits waves.
#[derive(Clone, Copy, Default)]
pub struct Divergence {
    pub arms: [Lanes; 2],
}

#[derive(Clone, Copy, Default)]
pub struct Lanes {
    pub all: u64,
    pub in_partial_waves: u64,
}

impl Lanes {
    pub fn partial_ratio(self) -> Ratio {
        Ratio {
            covered: self.in_partial_waves,
            total: self.all,
        }
    }

    pub fn partial_share(self) -> f64 {
        self.in_partial_waves as f64 / self.all.max(1) as f64
    }
}

impl Add for Lanes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            all: self.all.saturating_add(other.all),
            in_partial_waves: self.in_partial_waves.saturating_add(other.in_partial_waves),
        }
    }
}

/// Takes in the counts of the same source from another instance or side.
pub trait Absorb: Default {
    fn absorb(&mut self, other: &Self);
}

impl Absorb for u64 {
    fn absorb(&mut self, other: &Self) {
        *self = self.saturating_add(*other);
    }
}

impl<T: Absorb> Absorb for Option<T> {
    fn absorb(&mut self, other: &Self) {
        if let Some(other) = other {
            self.get_or_insert_default().absorb(other);
        }
    }
}

impl<K: Ord + Clone, V: Absorb> Absorb for BTreeMap<K, V> {
    fn absorb(&mut self, other: &Self) {
        for (key, value) in other {
            self.entry(key.clone()).or_default().absorb(value);
        }
    }
}

impl Absorb for Vec<bool> {
    fn absorb(&mut self, other: &Self) {
        self.resize(self.len().max(other.len()), false);
        self.iter_mut()
            .zip(other)
            .for_each(|(shown, also)| *shown |= also);
    }
}

impl Absorb for Divergence {
    fn absorb(&mut self, other: &Self) {
        self.arms = [0, 1].map(|arm| self.arms[arm] + other.arms[arm]);
    }
}

impl Absorb for Branch {
    fn absorb(&mut self, other: &Self) {
        self.arms
            .iter_mut()
            .zip(&other.arms)
            .for_each(|(arm, more)| arm.absorb(more));
        self.divergence.absorb(&other.divergence);
    }
}

impl Absorb for Instance {
    fn absorb(&mut self, other: &Self) {
        if self.name.is_empty() {
            self.name.clone_from(&other.name);
        }
        self.count.absorb(&other.count);
        self.is_kernel |= other.is_kernel;
        self.is_template |= other.is_template;
    }
}

impl Absorb for FunctionCoverage {
    fn absorb(&mut self, other: &Self) {
        let is_first = self.symbol.is_empty();
        if is_first || other.count > self.count {
            self.symbol.clone_from(&other.symbol);
            self.name.clone_from(&other.name);
        }
        self.is_placeholder = other.is_placeholder && (is_first || self.is_placeholder);
        self.count.absorb(&other.count);
        self.instances.absorb(&other.instances);
    }
}

impl Absorb for FileCoverage {
    fn absorb(&mut self, other: &Self) {
        self.lines.absorb(&other.lines);
        self.functions.absorb(&other.functions);
        self.regions.absorb(&other.regions);
        self.branches.absorb(&other.branches);
        self.decisions.absorb(&other.decisions);
        self.excluded_lines.extend(&other.excluded_lines);
    }
}

impl Branch {
    /// For each arm that can be taken: was it?
    pub fn verdicts(&self) -> impl Iterator<Item = bool> {
        self.arms.into_iter().flatten().map(|count| count > 0)
    }
}

/// The entries of a map by site that start on one line.
pub fn on_line<T>(sites: &BTreeMap<Site, T>, line: u32) -> impl Iterator<Item = (&Site, &T)> {
    let first = Site {
        span: Span {
            start: (line, 0),
            end: (0, 0),
        },
        inside_macros: Vec::new(),
        ordinal: 0,
    };
    sites
        .range(first..)
        .take_while(move |(site, _)| site.span.start.0 == line)
}

impl FileCoverage {
    pub fn ratio(&self, metric: Metric) -> Ratio {
        match metric {
            Metric::Lines => Ratio::of(self.lines.values().map(|&count| count > 0)),
            Metric::Functions => {
                Ratio::of(self.functions.values().map(|function| function.count > 0))
            }
            Metric::Regions => Ratio::of(self.regions.values().map(|&count| count > 0)),
            Metric::Branches => Ratio::of(self.branches.values().flat_map(Branch::verdicts)),
            Metric::Mcdc => Ratio::of(self.decisions.values().flatten().copied()),
            Metric::Kernels => {
                let functions = self.functions.values();
                let instances = functions.flat_map(|function| function.instances.values());
                let kernels = instances.filter(|instance| instance.is_kernel);
                Ratio::of(kernels.map(|kernel| kernel.count > 0))
            }
        }
    }

    /// clang maps a function that nothing calls without its branches, so no ratio counts those.
    pub fn functions_without_branch_data(&self) -> usize {
        let functions = self.functions.values();
        functions.filter(|function| function.is_placeholder).count()
    }

    /// Makes every count 0 or 1. A sum of single-byte counters looks like a count, and is none.
    pub fn keep_only_hits(&mut self) {
        let functions = self.functions.values_mut();
        let instances = functions.flat_map(|function| function.instances.values_mut());
        instances.for_each(|instance| instance.count = u64::from(instance.count > 0));
        let counts = (self.lines.values_mut().chain(self.regions.values_mut()))
            .chain(
                self.functions
                    .values_mut()
                    .map(|function| &mut function.count),
            )
            .chain(
                self.branches
                    .values_mut()
                    .flat_map(|branch| branch.arms.iter_mut().flatten()),
            );
        counts.for_each(|count| *count = u64::from(*count > 0));
    }

    pub fn starts_function(&self, line: u32) -> bool {
        self.functions
            .range(FunctionId::first_on(line)..)
            .next()
            .is_some_and(|(id, _)| id.span.start.0 == line)
    }

    /// The innermost function around a line.
    pub fn function_at(&self, line: u32) -> Option<&FunctionCoverage> {
        let mut functions = self.functions.iter().rev();
        functions
            .find(|(id, _)| id.span.lines().contains(&line))
            .map(|(_, function)| function)
    }
}

impl Coverage {
    pub fn paths(&self) -> Vec<&str> {
        self.files.keys().map(String::as_str).collect()
    }

    pub fn ratio(&self, metric: Metric) -> Ratio {
        self.files
            .values()
            .map(|file| file.ratio(metric))
            .fold(Ratio::default(), Add::add)
    }

    pub fn functions_without_branch_data(&self) -> usize {
        let files = self.files.values();
        files.map(FileCoverage::functions_without_branch_data).sum()
    }

    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        parts
            .into_iter()
            .for_each(|part| sum.files.absorb(&part.files));
        sum
    }
}
