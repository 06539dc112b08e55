//! The loop of a directive that is an outlined function's whole body.
//!
//! clang maps it as written, but emits one loop of its own over the numbers of the iterations, for a
//! collapsed nest too. No condition of the source is ever tested.

use super::directives::{BODY, LATCH};
use super::increments::Counters;
use super::terms::Values;
use crate::ir::Function;
use gpu_pgo_contract::coverage_mapping::{Kind, Mapping, Term};

/// The first blocks of the loops that lie in no other. `simd` with an `if` makes two copies of one.
fn outermost_bodies(function: &Function) -> Vec<usize> {
    let (mut bodies, mut depth) = (Vec::new(), 0_usize);
    for (index, block) in function.blocks.iter().enumerate() {
        if block.label.starts_with(BODY) {
            bodies.extend((depth == 0).then_some(index));
            depth += 1;
        } else if block.label.starts_with(LATCH) {
            depth = depth.saturating_sub(1);
        }
    }
    bodies
}

/// Has the loop's `counter`, and the lines of its head, count iterations. `false` if it is no such loop.
pub(super) fn count_iterations(
    function: &Function,
    counter: usize,
    counters: &mut Counters,
    mapping: &mut Mapping,
) -> bool {
    let bodies = outermost_bodies(function);
    if bodies.is_empty() || counters.is_used(counter) {
        return false;
    }
    let mut nest = vec![counter];
    while let Some(inner) = collapsed_loop(&nest, counters, mapping) {
        nest.push(inner);
    }
    for &counter in &nest {
        counters.count_in(counter, function, &bodies);
    }
    // A condition is mapped as the loop's starts and its iterations together, and so alone comes to two.
    let per_iteration = ones(&nest, mapping);
    let is_condition = |terms: &[Term]| {
        let values = terms.iter().filter_map(|&term| per_iteration.of(term));
        values.fold(0, u64::wrapping_add) == 2
    };
    mapping.regions.retain_mut(|region| match &mut region.kind {
        Kind::Branch(arms) => !is_condition(arms),
        Kind::Code(term) | Kind::Gap(term) if is_condition(&[*term]) => {
            *term = Term::Counter(counter);
            true
        }
        _ => true,
    });
    true
}

fn ones(counters: &[usize], mapping: &Mapping) -> Values {
    Values::new(mapping, counters.iter().map(|&one| (one, 1)).collect())
}

/// The counter of a loop that nothing counts, though each iteration of the `nest` leaves it once.
fn collapsed_loop(nest: &[usize], counters: &Counters, mapping: &Mapping) -> Option<usize> {
    let per_iteration = ones(nest, mapping);
    mapping.regions.iter().find_map(|region| {
        let Kind::Branch([Term::Counter(inner), left]) = region.kind else {
            return None;
        };
        // What a case of a constant `switch` leaves to the others depends on its own counter.
        let is_collapsed = !nest.contains(&inner)
            && !counters.is_used(inner)
            && per_iteration.of(left) == Some(1)
            && ones(&[inner], mapping).of(left) == Some(0);
        is_collapsed.then_some(inner)
    })
}
