//! Changes to a function's control flow. New blocks come last, so the others keep their numbers.

use super::function::{Block, Function};
use super::instruction::{Instruction, Label, Operation, incoming_list};
use super::types::Type;
use super::value::Value;
use crate::error::Error;
use std::collections::HashSet;

impl Function {
    /// Whether a block can be put on each of its edges.
    pub(crate) fn can_split_edges(&self) -> bool {
        self.blocks.iter().all(|block| {
            !matches!(&block.terminator().operation, Operation::OtherTerminator(to) if !to.is_empty())
        })
    }

    fn push_block(&mut self, label: Label, lines: Vec<String>) -> Result<usize, Error> {
        let lines = lines.into_iter().map(|line| format!("  {line}\n"));
        let instructions = lines.map(Instruction::read).collect::<Result<_, _>>()?;
        self.blocks.push(Block::new(label, instructions));
        Ok(self.blocks.len() - 1)
    }

    /// Makes the edges from `source` to `target` lead to the label `new`.
    fn retarget(&mut self, source: usize, target: usize, new: &str) -> Result<(), Error> {
        let (old, at) = (self.blocks[target].label.clone(), self.terminator(source));
        self.blocks[source].instructions[at.index].retarget(&old, new)
    }

    /// Leads the edges from `sources` to `target` through a new block, and returns that.
    pub(crate) fn split_edges(&mut self, sources: &[usize], target: usize) -> Result<usize, Error> {
        let label = self.new_name();
        let mut moved_labels = HashSet::new();
        for &source in sources {
            if moved_labels.insert(self.blocks[source].label.clone()) {
                self.retarget(source, target, &label)?;
            }
        }
        let mut lines = Vec::new();
        for index in 0..self.blocks[target].phi_count() {
            let phi = &self.blocks[target].instructions[index];
            let incoming = phi
                .phi()
                .into_iter()
                .flat_map(|phi| phi.incoming.iter().cloned());
            let (moved, mut kept): (Vec<_>, Vec<_>) =
                incoming.partition(|(_, from)| moved_labels.contains(from));
            let (first, _) = moved
                .first()
                .ok_or_else(|| phi.error("a value for each edge"))?;
            let mut value = first.clone();
            if moved.iter().any(|(other, _)| other != first) {
                value.text = self.new_name();
                lines.push(phi_line(&value, &moved));
            }
            kept.push((value, label.clone()));
            self.blocks[target].instructions[index].set_incoming(&kept)?;
        }
        let location = sources
            .first()
            .map(|&from| self.blocks[from].terminator().location());
        let (to, location) = (&self.blocks[target].label, location.unwrap_or_default());
        lines.push(format!("br label {to}{location}"));
        self.push_block(label, lines)
    }

    /// Leads all edges into the `targets`, each given with its sources, through one new block,
    /// the hub, which sends every thread on to where it was going.
    pub(crate) fn route_through_hub(
        &mut self,
        targets: &[(usize, Vec<usize>)],
    ) -> Result<(), Error> {
        let mut ways = Vec::new();
        for (target, sources) in targets {
            // A way for each edge keeps the phis that belong to different targets apart.
            for &source in sources {
                ways.push((self.split_edges(&[source], *target)?, *target));
            }
        }
        let hub = self.new_name();
        let labels = Vec::from_iter(ways.iter().map(|&(way, _)| self.blocks[way].label.clone()));
        let (mut phis, mut tests) = (Vec::new(), Vec::new());
        let mut tester = hub.clone();
        for (place, &(target, _)) in targets.iter().enumerate() {
            // The last two targets share a test.
            if place > 0 && place + 1 < targets.len() {
                tester = self.new_name();
            }
            for index in 0..self.blocks[target].phi_count() {
                let name = self.new_name();
                let instruction = &mut self.blocks[target].instructions[index];
                let Some(phi) = instruction.phi() else {
                    continue;
                };
                let value_from = |label: &Label| {
                    let known = phi.incoming.iter().find(|(_, from)| from == label);
                    let poison = || Value::new(phi.ty.clone(), "poison");
                    (
                        known.map_or_else(poison, |(value, _)| value.clone()),
                        label.clone(),
                    )
                };
                let value = Value::new(phi.ty.clone(), name);
                phis.push(phi_line(
                    &value,
                    &Vec::from_iter(labels.iter().map(value_from)),
                ));
                instruction.set_incoming(&[(value, tester.clone())])?;
            }
            if place + 1 < targets.len() {
                let chosen = Value::new(Type::Int(1), self.new_name());
                let is_for = |&(_, to): &(usize, usize)| Value::int(1, (to == target).into());
                let incoming = ways.iter().map(is_for).zip(labels.iter().cloned());
                phis.push(phi_line(&chosen, &Vec::from_iter(incoming)));
                tests.push((tester.clone(), chosen, self.blocks[target].label.clone()));
            }
        }
        for &(way, target) in &ways {
            self.retarget(way, target, &hub)?;
        }
        let last = targets
            .last()
            .map(|&(target, _)| self.blocks[target].label.clone());
        let others = tests
            .iter()
            .skip(1)
            .map(|(label, ..)| label.clone())
            .chain(last);
        for ((label, chosen, target), other) in tests.clone().into_iter().zip(others) {
            let mut lines = std::mem::take(&mut phis);
            lines.push(format!("br {chosen}, label {target}, label {other}"));
            self.push_block(label, lines)?;
        }
        Ok(())
    }
}

fn phi_line(result: &Value, incoming: &[(Value, Label)]) -> String {
    format!(
        "{} = phi {} {}",
        result.text,
        result.ty,
        incoming_list(incoming)
    )
}
