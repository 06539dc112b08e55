//! The functions that lie inside another: lambdas, methods of local classes, OpenMP regions.
//!
//! clang's regions of the outer function run straight through them, on whichever side they are compiled.

use std::collections::{BTreeSet, HashMap};

use super::export::{Region, RegionKind};
use super::files::FileId;
use super::syntax::{Block, Syntax};
use crate::model::Span;

/// The extent of every function that any binary maps on any side, reported or not.
#[derive(Default)]
pub struct Outline(HashMap<FileId, BTreeSet<Span>>);

impl Outline {
    pub fn add(&mut self, file: FileId, extent: Span) {
        self.0.entry(file).or_default().insert(extent);
    }

    /// The functions that start after `extent` does, and end in it.
    pub fn inside(&self, file: FileId, extent: Span) -> impl Iterator<Item = Span> {
        let first = Span {
            start: extent.start,
            end: (u32::MAX, u32::MAX),
        };
        let later = self
            .0
            .get(&file)
            .into_iter()
            .flat_map(move |all| all.range(first..))
            .copied();
        later
            .take_while(move |inner| inner.start < extent.end)
            .filter(move |inner| inner.end <= extent.end)
    }
}

/// The blocks in a function's text that no side maps there. clang maps no lambda that nothing calls,
/// and puts a macro's arguments into the macro.
pub fn unmapped_blocks(
    syntax: &Syntax,
    extent: Span,
    regions: &[Region],
    mapped: &[Span],
) -> Vec<Block> {
    let mut unmapped: Vec<Block> = Vec::new();
    for block in syntax.blocks_in(extent) {
        let body = block.body;
        let mut others = mapped
            .iter()
            .chain(unmapped.last().map(|outer| &outer.body));
        // Whatever only looks like one has regions of the function itself, or a lambda that is mapped.
        let is_own =
            |region: &Region| region.kind != RegionKind::Skipped && body.holds(region.span.start);
        let is_call = !block.is_lambda && mapped.iter().any(|inner| body.holds(inner.start));
        if !others.any(|other| other.holds(body.start)) && !regions.iter().any(is_own) && !is_call {
            unmapped.push(block);
        }
    }
    unmapped
}
