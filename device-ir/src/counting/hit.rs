//! `hit` on single-byte counters: a thread sets bits in registers, and publishes those that nobody has published yet.

use super::layout::Layout;
use super::library::{Library, number};
use super::shape::Shape;
use super::sites::{Body, Counter};
use crate::ir::{Edits, Place, Type};
use std::collections::{BTreeMap, HashSet};

const WORD_BITS: usize = 32;
/// Words that wait for the same place are all in registers until then.
const MOST_WAITING_WORDS: usize = 8;

/// Marks that are reached together.
struct Bit {
    at: Place,
    counters: Vec<Counter>,
}

struct Word {
    cell: u32,
    /// Where each bit is set, from the lowest.
    places: Vec<Place>,
    /// With none, each bit is published where it is set.
    flushes: Option<Vec<Place>>,
}

pub(super) struct HitPlan {
    words: Vec<Word>,
}

impl HitPlan {
    pub(super) fn new(body: &Body, shape: Option<&Shape>, layout: &mut Layout) -> Self {
        let (mut held, mut alone) = (BTreeMap::new(), Vec::new());
        let blocks = match shape {
            Some(shape) => shape.flow.order.clone(),
            None => (0..body.function.blocks.len()).collect(),
        };
        for number in blocks {
            let mut shape = shape;
            for at in body.function.places_in(number) {
                shape = shape.filter(|shape| shape.last_call[number] != Some(at));
                let Some(counter) = body.mark(at) else {
                    continue;
                };
                let bit = Bit {
                    at,
                    counters: Vec::new(),
                };
                match shape.map(|shape| &shape.flow) {
                    Some(flow) => held.entry(flow.rank[flow.class[number]]).or_insert(bit),
                    None => alone.push_mut(bit),
                }
                .counters
                .push(counter);
            }
        }
        let mut held: Vec<Bit> = held.into_values().collect();
        let mut plan = Self { words: Vec::new() };
        if let Some(shape) = shape {
            held.sort_by_key(|bit| shape.flow.rank[bit.at.block]);
            for bits in held.chunks(WORD_BITS) {
                let blocks: Vec<usize> = bits.iter().map(|bit| bit.at.block).collect();
                let flushes = shape.last_places(&blocks).filter(|flushes| {
                    let waiting = plan
                        .words
                        .iter()
                        .filter(|word| word.flushes.as_ref() == Some(flushes));
                    waiting.count() < MOST_WAITING_WORDS
                });
                plan.add_word(bits, flushes, layout);
            }
        }
        for bits in alone.chunks(WORD_BITS) {
            plan.add_word(bits, None, layout);
        }
        plan
    }

    fn add_word(&mut self, bits: &[Bit], flushes: Option<Vec<Place>>, layout: &mut Layout) {
        let cell = layout.reserve(1);
        for (place, bit) in bits.iter().enumerate() {
            let mut seen = HashSet::new();
            for &counter in bit.counters.iter().filter(|&&counter| seen.insert(counter)) {
                layout.add_term(counter, cell, 1 << place);
            }
        }
        let places = bits.iter().map(|bit| bit.at).collect();
        self.words.push(Word {
            cell,
            places,
            flushes,
        });
    }

    pub(super) fn emit(&self, library: &Library, edits: &Edits) {
        for word in &self.words {
            let cell = number(word.cell);
            let bits = word.places.iter().enumerate();
            let bits = bits.map(|(place, &at)| (edits.before(at), number(1 << place)));
            let Some(flushes) = &word.flushes else {
                for (builder, bit) in bits {
                    library.call(&builder, "publish", &[&bit, &cell]);
                }
                continue;
            };
            let register = library.register(edits, Type::Int(32));
            for (builder, bit) in bits {
                register.update(&builder, |old| builder.or(old, &bit));
            }
            for &at in flushes {
                let builder = edits.before(at);
                library.call(&builder, "publish", &[&register.get(&builder), &cell]);
            }
        }
    }
}
