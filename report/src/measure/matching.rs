//! Gives each profile to the one layer that it was counted in, so that nothing counts twice.
//!
//! A host profile is known by its build id. Any other is known by all its names, which in GPU code
//! include a [tag](gpu_pgo_contract::identity) of the source.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::layer::Layer;
use crate::model::Side;
use crate::profiles::pool::Group;

#[derive(Clone, Copy)]
pub enum Origin {
    Layer(usize),
    /// It has functions of this layer, but not as they were built there.
    AnotherBuild(usize),
    /// It fits units of these two layers, which are of different sources.
    Either(usize, usize),
    /// It is of code that no layer maps.
    Elsewhere,
}

/// A unit, as its layer and the hash of its source.
type Candidate = (usize, u64);

/// The layers by what profiles know of them, so that none has to be tried against all.
#[derive(Default)]
struct Index<'a> {
    layers: &'a [Layer],
    hosts_by_build: HashMap<&'a [u8], usize>,
    by_names: HashMap<u64, Vec<Candidate>>,
    by_names_and_build: HashMap<(u64, &'a [u8]), Vec<Candidate>>,
    by_names_and_program: HashMap<(u64, u64), Vec<Candidate>>,
    /// The first layer of each side that has a function.
    by_function: HashMap<&'a Side, HashMap<u64, usize>>,
}

/// The origin of each group.
pub fn origins(groups: &[Group], layers: &[Layer]) -> Vec<Origin> {
    let index = Index::of(layers);
    let mut origins: Vec<_> = groups.iter().map(|group| index.origin(group)).collect();
    // A device profile is of another build if a host profile with its build id is. The id alone proves
    // nothing, as it is not always that of the file which holds the image.
    let stale_builds: HashSet<_> = (groups.iter().zip(&origins))
        .filter(|(group, origin)| {
            !group.side.is_device() && matches!(origin, Origin::AnotherBuild(_))
        })
        .filter_map(|(group, _)| group.build_id.as_deref())
        .collect();
    // Where a layer does not tell its kind of counter, its latest profile does.
    let mut newest_first: Vec<_> = groups.iter().zip(&mut origins).collect();
    newest_first.sort_by_key(|(group, _)| Reverse(group.modified));
    let mut versions = HashMap::new();
    for (group, origin) in newest_first {
        let Origin::Layer(layer) = *origin else {
            continue;
        };
        let ids = group
            .build_id
            .as_deref()
            .zip(layers[layer].build_id.as_deref());
        let is_stale = ids.is_some_and(|(theirs, own)| {
            theirs != own && stale_builds.contains(theirs) && index.hosts_by_build.contains_key(own)
        });
        if is_stale
            || !versions
                .entry(layer)
                .or_insert(group.version)
                .can_mix_with(group.version)
        {
            *origin = Origin::AnotherBuild(layer);
        }
    }
    origins
}

impl<'a> Index<'a> {
    fn of(layers: &'a [Layer]) -> Self {
        let mut index = Self {
            layers,
            ..Self::default()
        };
        for (number, layer) in layers.iter().enumerate() {
            let build = layer.build_id.as_deref();
            if let Some(build) = build.filter(|_| !layer.side.is_device()) {
                index.hosts_by_build.entry(build).or_insert(number);
            }
            for signature in &layer.signatures {
                let (names, candidate) = (signature.names, (number, signature.source));
                index.by_names.entry(names).or_default().push(candidate);
                if let Some(build) = build {
                    index
                        .by_names_and_build
                        .entry((names, build))
                        .or_default()
                        .push(candidate);
                }
                if let Some(program) = layer.program {
                    index
                        .by_names_and_program
                        .entry((names, program))
                        .or_default()
                        .push(candidate);
                }
            }
            let functions = index.by_function.entry(&layer.side).or_default();
            for &name in layer
                .functions
                .keys()
                .filter(|&&name| layer.hash_of(name).is_some())
            {
                functions.entry(name).or_insert(number);
            }
        }
        index
    }

    fn origin(&self, group: &Group) -> Origin {
        let build = group.build_id.as_deref();
        let own_host = build
            .and_then(|build| self.hosts_by_build.get(build))
            .filter(|_| !group.side.is_device());
        // Only a build id ties counters without records to their code.
        if group.lacks_records {
            let layer = own_host.filter(|&&layer| self.layers[layer].is_correlated);
            return layer.map_or(Origin::Elsewhere, |&layer| Origin::Layer(layer));
        }
        // The binary that the profile names goes before any other with the same code.
        let circles = [
            build.and_then(|build| self.by_names_and_build.get(&(group.names, build))),
            group
                .program
                .and_then(|program| self.by_names_and_program.get(&(group.names, program))),
        ];
        let fitting_host = own_host.filter(|&&layer| self.layers[layer].counts_as(group.version));
        (circles
            .into_iter()
            .flatten()
            .find_map(|circle| self.best_of(circle, group)))
        .or(fitting_host.map(|&layer| Origin::Layer(layer)))
        .or_else(|| self.best_of(self.by_names.get(&group.names)?, group))
        .or_else(|| self.relative(group).map(Origin::AnotherBuild))
        .unwrap_or(Origin::Elsewhere)
    }

    fn best_of(&self, candidates: &[Candidate], group: &Group) -> Option<Origin> {
        let ranked = candidates.iter().filter_map(|&(number, source)| {
            let layer = &self.layers[number];
            let fit = layer.side.fit(&group.side)?;
            let ids = group.build_id.as_ref().zip(layer.build_id.as_ref());
            let is_other_host =
                !group.side.is_device() && ids.is_some_and(|(theirs, own)| theirs != own);
            let is_beside = group.folder.is_some()
                && layer.saved_in.as_ref().and_then(|folder| folder.parent())
                    == group.folder.as_deref();
            let is_own = !is_other_host
                && layer.counts_as(group.version)
                && shared_functions(layer, group).changed == 0;
            is_own.then_some(((is_beside, fit), number, source))
        });
        let ranked: Vec<_> = ranked.collect();
        let &(best, layer, source) = ranked.iter().min_by_key(|(rank, ..)| Reverse(*rank))?;
        let rival = ranked
            .iter()
            .find(|other| other.0 == best && other.2 != source);
        Some(rival.map_or(Origin::Layer(layer), |rival| Origin::Either(layer, rival.1)))
    }

    /// The layer that the profile looks like another build of.
    fn relative(&self, group: &Group) -> Option<usize> {
        let mut votes: HashMap<usize, usize> = HashMap::new();
        for (_, layers) in self
            .by_function
            .iter()
            .filter(|(side, _)| side.fit(&group.side).is_some())
        {
            for &layer in group
                .functions
                .iter()
                .filter_map(|function| layers.get(&function.name_ref))
            {
                *votes.entry(layer).or_default() += 1;
            }
        }
        let (number, _) = votes
            .into_iter()
            .max_by_key(|&(layer, votes)| (votes, layer))?;
        let layer = &self.layers[number];
        let Shared { same, changed } = shared_functions(layer, group);
        // A test shares a few inline functions with the library it tests, and is no other build of it.
        let is_related = match group.side.is_device() {
            true => changed > 0 || 2 * same > group.functions.len(),
            false => {
                2 * (same + changed)
                    > layer
                        .functions
                        .values()
                        .filter(|mapped| mapped.regions.is_some())
                        .count()
            }
        };
        is_related.then_some(number)
    }
}

/// How many names of a profile a layer has, with the same control flow and with another.
struct Shared {
    same: usize,
    changed: usize,
}

fn shared_functions(layer: &Layer, group: &Group) -> Shared {
    // Several functions may have one name, and the mapping is of one of them.
    let mut fits: HashMap<u64, bool> = HashMap::new();
    for function in &group.functions {
        if let Some(hash) = layer.hash_of(function.name_ref) {
            *fits.entry(function.name_ref).or_default() |= hash == function.hash;
        }
    }
    let same = fits.values().filter(|&&fits| fits).count();
    Shared {
        same,
        changed: fits.len() - same,
    }
}
