//! Mends the counts of the code that follows an `if constexpr` with a `return` or another jump in it.
//!
//! clang 18 to 24 take every run that enters such a branch to come out at its end. Most counts are sums
//! and differences of counters, so the runs that jumped away are found again in what follows. Here they
//! are taken out, as if they had never added to the counters of the blocks around the branch.

use std::cmp::Reverse;
use std::collections::HashMap;

use gpu_pgo_contract::coverage_mapping::Position;

use super::export::{Branch, Function, Region, RegionKind};
use super::files::{FileId, SourceFiles};
use super::nested::Outline;
use super::syntax::{Jump, Syntax};
use crate::binaries::mapping::{Evaluator, FunctionMapping, Term};
use crate::model::Span;

/// One instance, as it is mended.
struct Mending<'a> {
    function: Function,
    record: &'a FunctionMapping,
    /// The term of each region, other than gaps and the like.
    terms: Vec<Option<Term>>,
    /// The function's own text is this one of its parts. The others are macros and included files.
    own: u32,
    syntax: &'a Syntax,
    /// Where in its own text each other part is used.
    uses: HashMap<u32, Position>,
}

/// `None` if the instance takes no branch of an `if constexpr`.
pub fn mended(
    function: &Function,
    record: &FunctionMapping,
    parts: &[FileId],
    files: &SourceFiles,
    outline: &Outline,
) -> Option<Function> {
    let syntax_of = |part: u32| Some(&files.text(*parts.get(part as usize)?)?.syntax);
    let own = function.regions.first()?.file;
    let syntax = syntax_of(own)?;
    let branches = taken_branches(&function.regions, own, syntax);
    if branches.is_empty() {
        return None;
    }
    let mut recorded = record.code.iter().map(|&(.., term)| term);
    let term = |region: &Region| (region.kind == RegionKind::Code).then(|| recorded.next())?;
    let mut mending = Mending {
        function: function.clone(),
        record,
        terms: function.regions.iter().map(term).collect(),
        own,
        syntax,
        uses: uses(&function.regions, own),
    };

    for (index, &branch) in branches.iter().enumerate() {
        // A jump in an inner `if constexpr` has been taken out with that.
        let is_its_own = |place| {
            branch.holds(place) && !branches[..index].iter().any(|inner| inner.holds(place))
        };
        let used = mending.uses.iter().filter(|(_, place)| is_its_own(**place));
        let texts = used.filter_map(|(&part, _)| Some((part, mending.extent(part)?)));
        let mut runs = 0;
        for (part, span) in texts.chain([(own, branch)]) {
            let jumps = syntax_of(part)
                .into_iter()
                .flat_map(|text| text.jumps_out_of(span));
            for Jump { place, is_local } in jumps {
                let mut functions = outline.inside(parts[part as usize], span);
                // A loop around the use of a macro may hold its `break`.
                let leaves = if part == own {
                    is_its_own(place)
                } else {
                    !is_local
                };
                if leaves && !functions.any(|inner| inner.holds(place)) {
                    runs = mending.count_at(part, place).saturating_add(runs);
                }
            }
        }
        if runs > 0 {
            mending.take_out(runs, branch);
        }
    }
    mending.mend_gaps(branches[0].end, function.regions.len());
    Some(mending.function)
}

/// In the order in which they end. Each starts where the skipped text of its `if constexpr` stops.
fn taken_branches(regions: &[Region], own: u32, syntax: &Syntax) -> Vec<Span> {
    let of_kind = |kind| {
        let chosen = regions
            .iter()
            .filter(move |region| (region.file, region.kind) == (own, kind));
        chosen.map(|region| region.span)
    };
    let conditions = of_kind(RegionKind::Skipped).filter(|span| syntax.starts_with_if(*span));
    let mut branches = Vec::from_iter(conditions.filter_map(|condition| {
        of_kind(RegionKind::Code).find(|code| code.start == condition.end)
    }));
    branches.sort_by_key(|span| (span.end, Reverse(span.start)));
    branches
}

/// A macro is used before any that it uses.
fn uses(regions: &[Region], own: u32) -> HashMap<u32, Position> {
    let mut uses = HashMap::new();
    for region in regions
        .iter()
        .filter(|region| region.kind == RegionKind::Expansion)
    {
        let outer = uses.get(&region.file).copied();
        let place = outer.or((region.file == own).then_some(region.span.start));
        uses.extend(place.map(|place| (region.expanded_file, place)));
    }
    uses
}

impl Mending<'_> {
    fn extent(&self, part: u32) -> Option<Span> {
        let regions = self.function.regions.iter();
        Span::around(
            regions
                .filter(|region| region.file == part)
                .map(|region| region.span),
        )
    }

    /// Where in the function's own text something lies.
    fn place_of(&self, part: u32, span: Span) -> Position {
        self.uses.get(&part).copied().unwrap_or(span.start)
    }

    /// Skipped text has the count 0.
    fn count_at(&self, part: u32, place: Position) -> u64 {
        let regions = self.function.regions.iter().zip(&self.terms);
        let counting =
            regions.filter(|(region, term)| term.is_some() || region.kind != RegionKind::Gap);
        let around = counting.filter(|(region, _)| region.file == part && region.span.holds(place));
        let innermost =
            around.max_by_key(|(region, _)| (region.span.start, Reverse(region.span.end)));
        innermost.map_or(0, |(region, _)| region.count)
    }

    /// The blocks around a branch, from the outermost, each with its term.
    fn blocks_around(&self, branch: Span) -> Vec<(Span, Term)> {
        let code = self.record.code.iter().filter(|(part, span, _)| {
            *part == self.own
                && *span != branch
                && span.start <= branch.start
                && branch.end <= span.end
        });
        let mut blocks = Vec::from_iter(code.map(|&(_, span, term)| (span, term)));
        blocks.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
        blocks
    }

    /// What one run on its way to a branch adds to the counters: from each of the blocks around it on,
    /// by where that starts.
    fn counters_of_one_run(&self, blocks: &[(Span, Term)]) -> Vec<(Position, Vec<u64>)> {
        let mut from_each: Vec<(Position, Vec<u64>)> = Vec::new();
        for &(block, term) in blocks {
            let so_far = from_each.first();
            let is_entered = so_far.is_some_and(|(_, counters)| {
                Evaluator::new(self.record, counters).value(term) > Some(0)
            });
            let most = self.record.most_counters();
            if let Some(counter) = self
                .record
                .first_counter(term)
                .filter(|&counter| !is_entered && counter < most)
            {
                from_each.push((block.start, vec![0; most]));
                from_each
                    .iter_mut()
                    .for_each(|(_, counters)| counters[counter] = 1);
            }
        }
        from_each
    }

    fn take_out(&mut self, runs: u64, branch: Span) {
        let blocks = self.blocks_around(branch);
        let mut end = branch.end;
        for &(block, term) in blocks.iter().rev() {
            self.split_off_rest(
                Span {
                    start: end,
                    end: block.end,
                },
                term,
            );
            end = block.end;
        }
        let one_run = self.counters_of_one_run(&blocks);
        let mut from_each = Vec::from_iter(
            one_run
                .iter()
                .map(|(_, counters)| Evaluator::new(self.record, counters)),
        );
        let mut passes = |from: usize, term| {
            from_each
                .get_mut(from)
                .and_then(|run| run.value(term))
                .unwrap_or(0)
        };

        for index in 0..self.terms.len() {
            let Region {
                file, span, count, ..
            } = self.function.regions[index];
            // Of what stands before the branch, only the head of a loop counts what comes out of its body.
            let from = match self.place_of(file, span) {
                place if place < branch.end => {
                    one_run.partition_point(|(start, _)| *start <= place)
                }
                _ => 0,
            };
            if self.terms[index].is_some_and(|term| passes(from, term) > 0) {
                self.function.regions[index].count = count.saturating_sub(runs);
            }
        }
        // The export keeps the record's order, and leaves out branches that are constant.
        let mut recorded = self.record.branches.iter();
        for index in 0..self.function.branches.len() {
            let Branch { file, span, .. } = self.function.branches[index];
            let Some(&(.., terms)) = recorded.find(|arms| (arms.0, arms.1) == (file, span)) else {
                continue;
            };
            let [if_true, if_false] = terms.map(|term| passes(0, term));
            let has_too_many = match self.place_of(file, span) < branch.end {
                // The run did pass here once. A second time is to end a loop.
                true => [false, if_true + if_false > 1],
                false => [if_true > 0, if_false > 0],
            };
            let arms = self.function.branches[index]
                .counts
                .iter_mut()
                .zip(has_too_many);
            for (count, _) in arms.filter(|&(_, has_too_many)| has_too_many) {
                *count = count.saturating_sub(runs);
            }
        }
        self.mend_expansions();
    }

    /// Gives the rest of a block a count of its own. It is a gap, since other instances do not have
    /// it and so could never cover it. As after any jump, the closing braces keep the block's count.
    fn split_off_rest(&mut self, mut rest: Span, term: Term) {
        let regions = self.function.regions.iter();
        for skipped in
            regions.filter(|region| (region.file, region.kind) == (self.own, RegionKind::Skipped))
        {
            if skipped.span.holds(rest.start) {
                rest.start = skipped.span.end;
            }
        }
        let Some(last) = (rest.lines().rev())
            .find(|&line| rest.start < rest.end && self.syntax.has_code(rest, line))
        else {
            return;
        };
        rest.end = rest.end.min(Span::of_line(last).end);
        let mut gaps = self.function.regions.iter().zip(&self.terms);
        if gaps.any(|(region, term)| {
            region.kind == RegionKind::Gap && term.is_some() && region.span == rest
        }) {
            return;
        }
        // The block may have lost runs to an earlier branch.
        let around = self
            .function
            .regions
            .iter()
            .zip(&self.terms)
            .filter(|(region, own_term)| {
                region.file == self.own && **own_term == Some(term) && region.span.holds(rest.start)
            });
        let count = around.map(|(region, _)| region.count).min().unwrap_or(0);
        self.function.regions.push(Region {
            span: rest,
            count,
            file: self.own,
            expanded_file: 0,
            kind: RegionKind::Gap,
        });
        self.terms.push(Some(term));
    }

    /// The use of a macro counts as the macro's first region does.
    fn mend_expansions(&mut self) {
        let mut first_counts = HashMap::new();
        for region in self.function.regions.iter_mut().rev() {
            if region.kind == RegionKind::Expansion {
                region.count = first_counts
                    .get(&region.expanded_file)
                    .copied()
                    .unwrap_or(0);
            }
            if region.kind <= RegionKind::Expansion {
                first_counts.insert(region.file, region.count);
            }
        }
    }

    /// A gap counts as what follows it does. After such a jump clang can give it the jump's zero instead.
    fn mend_gaps(&mut self, start: Position, clangs_regions: usize) {
        for index in 0..clangs_regions {
            let Region {
                span, file, kind, ..
            } = self.function.regions[index];
            if (file, kind) == (self.own, RegionKind::Gap) && span.start >= start {
                self.function.regions[index].count = self.count_at(file, span.end);
            }
        }
    }
}
