//! Chooses which tallies are flushed together, and where. Much of a flush is the same however many
//! counts it carries, so a small kernel has only one.

use super::hoisting::hoist;
use super::storage::{Flags, Halves, Scope, Storage};
use super::tally::{Tally, Tick};
use crate::counting::analysis::{Analysis, waiting};
use crate::ir::Place;

/// Registers wait for a later flush only while that has no more than this.
const MOST_MERGED_REGISTERS: usize = 8;
/// No more flags than this go with a flush of halves, and have none of their own. Those that need a
/// vote wherever they are kept do not count.
const FEW_FLAGS: usize = 3;
/// The bits of a register.
const MOST_FLAGS: usize = 32;

/// Tallies in halves that are flushed together.
pub(super) struct Group {
    scopes: Vec<Scope>,
    /// Where it comes in the function, in reverse post-order.
    order: usize,
    /// The first block outside loops that follows all its ticks. If there is one, it can be merged.
    meeting: Option<usize>,
    /// Where it is flushed if there is none.
    exits: Option<Vec<Place>>,
    /// Whether it may go on for ever, so that no earlier group should wait for it.
    polls_memory: bool,
}

impl Group {
    pub(super) fn of_nest(analysis: &Analysis, nest: usize, scopes: Vec<Scope>) -> Self {
        let Analysis { body, cfg, .. } = analysis;
        let (this, after) = (&cfg.loops[nest], cfg.after_loop(nest));
        let exits = after.map_or_else(|| cfg.exit_blocks(nest), |block| vec![block]);
        Self {
            scopes,
            order: cfg.rpo_index[this.header],
            meeting: after.filter(|_| this.parent.is_none()),
            exits: Some(
                exits
                    .iter()
                    .map(|&block| body.function.start(block))
                    .collect(),
            ),
            polls_memory: waiting::polls_memory(body, this),
        }
    }

    fn outside_loops(analysis: &Analysis, tally: Tally) -> Self {
        let blocks = Vec::from_iter(tally.ticks.iter().map(|tick| tick.at.block));
        Self {
            order: analysis.cfg.rpo_index[blocks[blocks.len() - 1]],
            meeting: analysis.meeting(blocks.iter().copied()),
            exits: analysis.flush_places(&blocks),
            polls_memory: false,
            scopes: vec![Scope {
                direct: vec![tally],
                ..Scope::default()
            }],
        }
    }

    fn tallies(&self) -> usize {
        self.scopes.iter().flat_map(Scope::tallies).count()
    }
}

/// Gives the storage its halves and flags, for the `nests` of loops and the tallies `outside` them.
pub(super) fn arrange(
    storage: &mut Storage,
    analysis: &Analysis,
    nests: Vec<Group>,
    outside: Vec<Tally>,
) {
    let suits_flags = |tally: &Tally| tally.ticks.len() <= 2;
    let (mut flags, mut others): (Vec<_>, Vec<_>) = outside.into_iter().partition(suits_flags);
    flags
        .iter_mut()
        .for_each(|tally| hoist(analysis, tally, false));
    others
        .iter_mut()
        .for_each(|tally| hoist(analysis, tally, !storage.totals_only));
    let mut groups = nests;
    groups.extend((others.into_iter()).map(|tally| Group::outside_loops(analysis, tally)));
    let most_tallies = MOST_MERGED_REGISTERS * storage.tallies_in_a_register();
    let mut groups = merged(analysis, groups, most_tallies);

    for (meeting, mut tallies) in runs(analysis, flags) {
        let has_no_vote = |tally: &&Tally| !Flags::needs_vote(tally, storage.totals_only);
        let are_few = tallies.iter().filter(has_no_vote).count() <= FEW_FLAGS;
        let with_room = (groups.iter_mut().rev())
            .filter(|group| are_few && group.tallies() + tallies.len() <= 2 * most_tallies);
        let mut with_meeting = with_room
            .filter_map(|group| Some((analysis.meeting([group.meeting?, meeting])?, group)));
        let Some((meeting, group)) = with_meeting.next() else {
            let flush = analysis.end(meeting);
            storage.flags.push(Flags { tallies, flush });
            continue;
        };
        // A tick that all lanes of the flush have can wait for it, and takes no register until then.
        let first_equivalent = &analysis.cfg.first_equivalent;
        for tick in tallies.iter_mut().flat_map(|tally| &mut tally.ticks) {
            if tick.is_unconditional()
                && first_equivalent[tick.at.block] == first_equivalent[meeting]
            {
                *tick = Tick::in_place(analysis.end(meeting));
            }
        }
        group.meeting = Some(meeting);
        group.scopes.push(Scope {
            direct: tallies,
            ..Scope::default()
        });
    }

    for Group {
        scopes,
        meeting,
        exits,
        ..
    } in groups
    {
        match meeting.map(|block| vec![analysis.end(block)]).or(exits) {
            Some(flushes) => storage.halves.push(Halves { scopes, flushes }),
            None => (storage.in_cells).extend(scopes.into_iter().flat_map(|scope| scope.direct)),
        }
    }
}

/// Joins each group to the one before it, if they meet and are small.
fn merged(analysis: &Analysis, mut groups: Vec<Group>, most_tallies: usize) -> Vec<Group> {
    groups.sort_by_key(|group| group.order);
    let mut merged: Vec<Group> = Vec::new();
    for group in groups {
        if let Some(last) = merged.last_mut()
            && last.tallies() + group.tallies() <= most_tallies
            && !group.polls_memory
            && let (Some(one), Some(other)) = (last.meeting, group.meeting)
            && let Some(meeting) = analysis.meeting([one, other])
        {
            last.meeting = Some(meeting);
            last.scopes.extend(group.scopes);
        } else {
            merged.push(group);
        }
    }
    merged
}

/// Makes a tally of each tick, and cuts those into runs that fit a register and meet in some block.
fn runs(analysis: &Analysis, tallies: Vec<Tally>) -> Vec<(usize, Vec<Tally>)> {
    let mut single = Vec::from_iter(tallies.into_iter().flat_map(Tally::split));
    single.sort_by_key(|tally| analysis.cfg.rpo_index[tally.ticks[0].origin.block]);
    let mut runs: Vec<(usize, Vec<Tally>)> = Vec::new();
    for tally in single {
        let block = tally.ticks[0].at.block;
        if let Some((meeting, run)) = runs.last_mut()
            && run.len() < MOST_FLAGS
            && let Some(later) = analysis.meeting([*meeting, block])
        {
            *meeting = later;
            run.push(tally);
        } else if let Some((meeting, run)) = runs.first_mut()
            && run.len() < MOST_FLAGS
            && *meeting == block
        {
            run.push(tally);
        } else if analysis.cfg.graph.successors[block].is_empty() {
            // A failed assertion, say, need not end the run. Its block's other ticks follow this one.
            runs.insert(0, (block, vec![tally]));
        } else {
            runs.push((block, vec![tally]));
        }
    }
    runs
}
