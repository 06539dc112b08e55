//! Gives each profile to the one layer that it was counted in, so that nothing counts twice.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::layer::Layer;
use crate::profiles::pool::Group;

#[derive(Clone, Copy)]
pub enum Origin {
    Layer(usize),
    /// It has functions of this layer, but not as they were built there.
    AnotherBuild(usize),
    /// It is of code that no layer maps.
    Elsewhere,
}

/// The origin of each group.
pub fn origins(groups: &[Group], layers: &[Layer]) -> Vec<Origin> {
    let mut origins: Vec<_> = groups.iter().map(|group| origin(group, layers)).collect();
    // A device profile is of another build if a host profile with its build id is. The id alone proves
    // nothing, as it is not always that of the file which holds the image.
    let stale_builds: HashSet<_> = groups
        .iter()
        .zip(&origins)
        .filter_map(|(group, origin)| match *origin {
            Origin::AnotherBuild(layer) if !group.side.is_device() => {
                Some((group.build_id.as_ref()?, &layers[layer].binary))
            }
            _ => None,
        })
        .collect();
    // Where a layer does not tell its kind of counter, its latest profile does.
    let mut newest_first: Vec<_> = groups.iter().zip(&mut origins).collect();
    newest_first.sort_by_key(|(group, _)| Reverse(group.modified));
    let mut versions = HashMap::new();
    for (group, origin) in newest_first {
        let Origin::Layer(layer) = *origin else {
            continue;
        };
        let is_stale = group
            .build_id
            .as_ref()
            .is_some_and(|id| stale_builds.contains(&(id, &layers[layer].binary)));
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

/// Only a build id ties counters without records to their code.
fn correlated_origin(group: &Group, layers: &[Layer]) -> Origin {
    let is_own = |layer: &Layer| {
        let is_same_build = layer.build_id.is_some() && layer.build_id == group.build_id;
        is_same_build && layer.side == group.side && layer.is_correlated
    };
    layers
        .iter()
        .position(is_own)
        .map_or(Origin::Elsewhere, Origin::Layer)
}

fn origin(group: &Group, layers: &[Layer]) -> Origin {
    if group.lacks_records {
        return correlated_origin(group, layers);
    }
    let candidates = layers.iter().enumerate().filter_map(|(index, layer)| {
        let fit = layer.side.fit(&group.side)?;
        let (mut same, mut changed) = (0usize, 0usize);
        for function in &group.functions {
            match layer.functions.get(&function.name_ref) {
                Some(record) if record.hash == function.hash => same += 1,
                Some(_) => changed += 1,
                None => {}
            }
        }
        let same_build = group
            .build_id
            .as_ref()
            .zip(layer.build_id.as_ref())
            .map(|(left, right)| left == right);
        let is_own_code = match same_build {
            Some(same_build) if !group.side.is_device() => same_build,
            _ => changed == 0,
        };
        let rank = (
            is_own_code && layer.counts_as(group.version),
            same,
            same_build == Some(true),
            fit,
        );
        // A test shares a few inline functions with the library it tests, and is no other build of it.
        let is_related =
            is_own_code || group.side.is_device() || 2 * (same + changed) > layer.functions.len();
        (same + changed > 0 && is_related).then_some((rank, index))
    });
    match candidates.max() {
        Some(((true, ..), layer)) => Origin::Layer(layer),
        Some((_, layer)) => Origin::AnotherBuild(layer),
        None => Origin::Elsewhere,
    }
}
