//! The count of each line, from the regions that one instance has in one file.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpu_pgo_contract::coverage_mapping::Position;

use super::export::{Region, RegionKind};
use super::syntax::Syntax;
use crate::model::Span;

/// From this position on, until the next segment, code has this count.
#[derive(Clone, Copy)]
struct Segment {
    start: Position,
    count: Option<u64>,
    starts_region: bool,
}

/// A line counts as often as the busiest region on it, as in `llvm-cov show`.
pub fn count(regions: Vec<Region>, syntax: Option<&Syntax>) -> BTreeMap<u32, u64> {
    let mut lines = BTreeMap::new();
    let mut carried: Option<(u32, u64)> = None;
    for segments in segments(regions).chunk_by(|left, right| left.start.0 == right.start.0) {
        let (first, line) = (segments[0], segments[0].start.0);
        if let Some((since, count)) = carried {
            lines.extend((since + 1..line).map(|line| (line, count)));
        }
        // In a macro, a statement at the start of a line begins with the backslash before it.
        let entries = segments.iter().filter(|segment| {
            segment.starts_region
                && !syntax.is_some_and(|syntax| syntax.is_at_continuation(segment.start))
        });
        let busiest = entries.filter_map(|segment| segment.count).max();
        // The region of an included file ends at the start of a line that the file does not have.
        let is_over = first.count.is_none() && (first.starts_region || first.start.1 == 1);
        let running = carried.map(|(_, count)| count).filter(|_| {
            busiest.is_none() || syntax.is_none_or(|syntax| has_outer_code(segments, syntax))
        });
        if busiest.is_some() || !is_over {
            lines.extend(busiest.max(running).map(|count| (line, count)));
        }
        carried = segments.last().and_then(|last| Some((line, last.count?)));
    }
    lines
}

/// Whether a line has code outside the regions that start on it. In a macro clang marks no gaps, so
/// the body of an `if` would otherwise take the count of its condition on the line before.
fn has_outer_code(segments: &[Segment], syntax: &Syntax) -> bool {
    let Span { start, end } = Span::of_line(segments[0].start.0);
    let starts = segments
        .iter()
        .map(|segment| (segment.start, segment.starts_region));
    let ends = segments.iter().map(|segment| segment.start).chain([end]);
    let mut stretches = [(start, false)].into_iter().chain(starts).zip(ends);
    stretches.any(|((start, is_new), end)| !is_new && !syntax.is_blank(Span { start, end }))
}

fn segments(mut regions: Vec<Region>) -> Vec<Segment> {
    regions.sort_by_key(|region| (region.span.start, Reverse(region.span.end), region.kind));
    // Each use of a macro has its own regions on the macro's text.
    regions.dedup_by(|next, kept| {
        if (next.span, next.kind) == (kept.span, kept.kind) {
            kept.count = kept.count.saturating_add(next.count);
        }
        next.span == kept.span
    });
    let mut bounds = Vec::from_iter(
        regions
            .iter()
            .flat_map(|region| [region.span.start, region.span.end]),
    );
    bounds.sort_unstable();
    bounds.dedup();
    let (mut waiting, mut open) = (regions.iter().peekable(), Vec::<&Region>::new());
    let mut segments: Vec<Segment> = Vec::new();
    for start in bounds {
        open.extend(std::iter::from_fn(|| {
            waiting.next_if(|region| region.span.start == start)
        }));
        // An empty line is skipped by a region of no length.
        let is_empty_line = |region: &&Region| {
            region.kind == RegionKind::Skipped
                && region.span.start == start
                && region.span.end == start
        };
        if open.last().is_some_and(is_empty_line) {
            segments.push(Segment {
                start,
                count: None,
                starts_region: true,
            });
        }
        while open.pop_if(|region| region.span.end <= start).is_some() {}
        let innermost = open.last();
        let segment = Segment {
            start,
            count: (innermost.filter(|region| region.kind != RegionKind::Skipped))
                .map(|region| region.count),
            starts_region: innermost
                .is_some_and(|region| region.span.start == start && region.kind != RegionKind::Gap),
        };
        if segment.starts_region
            || segments
                .last()
                .is_none_or(|last| last.count != segment.count)
        {
            segments.push(segment);
        }
    }
    segments
}
