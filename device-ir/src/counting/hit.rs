//! `hit` on single-byte counters: a thread sets bits in registers, and publishes those that nobody has published yet.

use super::layout::Layout;
use super::library::Library;
use super::shape::Shape;
use super::sites::{self, Counter};
use crate::llvm::{Module, Value};
use std::collections::{BTreeMap, HashSet};

const WORD_BITS: usize = 32;
/// Words that wait for the same place are all in registers until then.
const MOST_WAITING_WORDS: usize = 8;

/// Marks that are reached together.
struct Bit {
    at: Value,
    block: usize,
    counters: Vec<Counter>,
}

struct Word {
    cell: u32,
    /// Where each bit is set, from the lowest.
    places: Vec<Value>,
    /// With none, each bit is published where it is set.
    flushes: Option<Vec<Value>>,
}

pub(super) struct HitPlan {
    words: Vec<Word>,
}

impl HitPlan {
    pub(super) fn new(
        module: Module,
        function: Value,
        shape: Option<&Shape>,
        layout: &mut Layout,
    ) -> Self {
        let (mut held, mut alone) = (BTreeMap::new(), Vec::new());
        let blocks: Vec<_> = match shape {
            Some(shape) => shape
                .flow
                .order
                .iter()
                .map(|&at| (at, shape.blocks[at]))
                .collect(),
            None => function.blocks().into_iter().enumerate().collect(),
        };
        for (number, block) in blocks {
            let mut shape = shape;
            for at in block.instructions() {
                shape = shape.filter(|shape| shape.last_call[number] != Some(at));
                let Some(counter) = sites::mark(module, at) else {
                    continue;
                };
                let bit = Bit {
                    at,
                    block: number,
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
            held.sort_by_key(|bit| shape.flow.rank[bit.block]);
            for bits in held.chunks(WORD_BITS) {
                let blocks: Vec<usize> = bits.iter().map(|bit| bit.block).collect();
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

    fn add_word(&mut self, bits: &[Bit], flushes: Option<Vec<Value>>, layout: &mut Layout) {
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

    pub(super) fn emit(&self, library: &Library, function: Value) {
        for word in &self.words {
            let cell = library.number(word.cell);
            let bits = word.places.iter().enumerate();
            let bits =
                bits.map(|(place, &at)| (library.module.before(at), library.number(1 << place)));
            let Some(flushes) = &word.flushes else {
                for (builder, bit) in bits {
                    library.call(&builder, "publish", &[bit, cell]);
                }
                continue;
            };
            let register = library.register(function, 32);
            for (builder, bit) in bits {
                register.update(&builder, |old| builder.or(old, bit));
            }
            for &at in flushes {
                let builder = library.module.before(at);
                library.call(&builder, "publish", &[register.get(&builder), cell]);
            }
        }
    }
}
