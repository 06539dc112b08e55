//! Which part of the source each function stands for.

use super::directives::{is_outlined, pragmas};
use super::increments::Counters;
use super::records::Record;
use crate::error::Error;
use crate::ir::{Function, Locations, Module, Symbol};
use gpu_pgo_contract::coverage_mapping::{Mapping, Position};
use std::collections::{BTreeSet, HashMap, HashSet};

/// How the names of the functions begin that send a region to a device.
const LAUNCH_PREFIX: &str = "__tgt_target_kernel";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(super) struct Extent {
    file: u64,
    pub(super) start: Position,
    pub(super) end: Position,
}

impl Extent {
    fn of(mapping: &Mapping) -> Option<Self> {
        let body = mapping.regions.first()?;
        Some(Self {
            file: *mapping.files.get(body.file as usize)?,
            start: body.start,
            end: body.end,
        })
    }

    pub(super) fn holds(&self, position: Position) -> bool {
        (self.start..self.end).contains(&position)
    }

    fn surrounds(&self, other: &Self) -> bool {
        self.file == other.file && self.start < other.start && self.holds(other.start)
    }
}

#[derive(Default)]
pub(super) struct Surroundings {
    pub(super) own: Extent,
    /// The functions inside it, such as lambdas.
    pub(super) inner: Vec<Extent>,
    /// Where those of them start that are outlined.
    pub(super) outlined: BTreeSet<Position>,
}

pub(super) struct Nesting {
    /// Of every function that the unit maps.
    all: BTreeSet<Extent>,
    /// Of those with directives.
    extents: HashMap<Symbol, Extent>,
    outlined: HashSet<Symbol>,
    wrappers: HashSet<Symbol>,
}

impl Nesting {
    pub(super) fn of(
        module: &Module,
        functions: &[Symbol],
        records: &HashMap<u64, Record>,
        locations: &Locations,
    ) -> Result<Self, Error> {
        let mut extents = HashMap::new();
        for &symbol in functions {
            let name = Counters::of(module, module.function(symbol))?.name_ref();
            let record = name.and_then(|name| records.get(&name));
            let extent = record.and_then(|record| Extent::of(&record.mapping));
            extents.extend(extent.map(|extent| (symbol, extent)));
        }
        let mut outlined = HashSet::from_iter(extents.keys().copied());
        outlined.retain(|&symbol| is_outlined(module.function(symbol)));
        let mut wrappers = outlined.clone();
        wrappers.retain(|&symbol| {
            passes_on_body(module, symbol, &extents)
                || launches_body(module.function(symbol), extents[&symbol], locations)
        });
        for (symbol, extent) in &mut extents {
            if outlined.contains(symbol) && !wrappers.contains(symbol) {
                extend(extent, module.function(*symbol), locations);
            }
        }
        let all = records.values().filter_map(|one| Extent::of(&one.mapping));
        Ok(Self {
            all: all.chain(extents.values().copied()).collect(),
            extents,
            outlined,
            wrappers,
        })
    }

    /// Whether its mapping claims a body that another function runs.
    pub(super) fn is_wrapper(&self, function: Symbol) -> bool {
        self.wrappers.contains(&function)
    }

    pub(super) fn around(&self, function: Symbol) -> Surroundings {
        let Some(&own) = self.extents.get(&function) else {
            return Surroundings::default();
        };
        let later = self.all.range(own..);
        let inner = later.take_while(|other| other.file == own.file && other.start < own.end);
        let outlined = self.outlined.iter().map(|symbol| self.extents[symbol]);
        Surroundings {
            own,
            inner: Vec::from_iter(inner.filter(|other| own.surrounds(other)).copied()),
            outlined: (outlined.filter(|other| own.surrounds(other)))
                .map(|other| other.start)
                .collect(),
        }
    }
}

/// Whether it names a function that maps the same source, itself or through those that map none.
fn passes_on_body(module: &Module, wrapper: Symbol, extents: &HashMap<Symbol, Extent>) -> bool {
    let (mut seen, mut pending) = (HashSet::from([wrapper]), vec![wrapper]);
    while let Some(symbol) = pending.pop() {
        let names = (module.function(symbol).instructions()).flat_map(|at| at.globals());
        for (symbol, function) in names.filter_map(|name| module.function_named(name)) {
            match extents.get(&symbol) {
                _ if !seen.insert(symbol) => {}
                Some(extent) if *extent == extents[&wrapper] => return true,
                None if function.name.contains("omp_") => pending.push(symbol),
                _ => {}
            }
        }
    }
    false
}

/// Whether it is the task of a `target nowait`. That has no host copy of the body to name if
/// offloading is mandatory.
fn launches_body(function: &Function, extent: Extent, locations: &Locations) -> bool {
    function.instructions().any(|at| {
        (at.called_name()).is_some_and(|name| name.starts_with(LAUNCH_PREFIX))
            && (locations.position(function, at)).is_some_and(|place| place < extent.start)
    })
}

/// To clang a directive ends with its pragma. So a body that ends in one goes on past its mapping.
fn extend(extent: &mut Extent, function: &Function, locations: &Locations) {
    let mut directives = pragmas(function, locations);
    if directives.any(|position| extent.holds(position)) {
        let positions = function.instructions();
        let last = positions.filter_map(|at| locations.position(function, at));
        let past_last = last.map(|(line, column)| (line, column.saturating_add(1)));
        extent.end = past_last.fold(extent.end, Position::max);
    }
}
