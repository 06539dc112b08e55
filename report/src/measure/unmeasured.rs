//! What a report has to say of the code that it could not measure.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gpu_pgo_toolchain::process;

use super::filter::Filter;
use crate::binaries::Gap;
use crate::model::Side;
use crate::text::a_few;

#[derive(Default)]
pub struct Unmeasured {
    /// For each binary and reason, the architectures.
    sides: BTreeMap<(PathBuf, Gap), BTreeSet<Side>>,
    /// Gaps whose lines another architecture's code does measure.
    bridged: BTreeSet<(PathBuf, Gap)>,
}

impl Unmeasured {
    pub fn add(&mut self, binary: &Path, gap: Gap, side: Side) {
        let key = (binary.to_owned(), gap);
        self.sides.entry(key).or_default().insert(side);
    }

    pub fn bridge(&mut self, binary: &Path, gap: Gap) {
        self.bridged.insert((binary.to_owned(), gap));
    }

    /// Whether a reason is known that says more than a missing mapping does.
    pub fn explains(&self, binary: &Path) -> bool {
        let mut keys = self.sides.keys();
        keys.any(|(path, gap)| path == binary && *gap != Gap::NotInstrumented)
    }

    pub fn keep_sides(&mut self, filter: &Filter) {
        self.sides.retain(|_, sides| {
            sides.retain(|side| filter.keeps_side(side));
            !sides.is_empty()
        });
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.sides.iter().map(|((binary, gap), sides)| {
            let code = match sides.contains(&Side::Host) {
                true => "code",
                false => "GPU code",
            };
            let (sides, binary, cause) = (a_few(sides), binary.display(), gap.cause());
            format!("{sides}: {code} in {binary} is not measured, as {cause}.")
        })
    }

    /// Warns of each gap, with its fix. Code that was left uninstrumented, such as a vendor's, gets
    /// only a note.
    pub fn warn(&self) {
        for ((_, gap), note) in self.sides.keys().zip(self.notes()) {
            if *gap != Gap::NotInstrumented {
                process::warn(format_args!("{note} To measure it, {}", gap.fix()));
            }
        }
    }

    /// The binaries with code that was meant to be measured, and is not.
    pub fn binaries(&self) -> BTreeSet<PathBuf> {
        let keys = self.sides.keys();
        keys.filter(|key| key.1 != Gap::NotInstrumented && !self.bridged.contains(key))
            .map(|(binary, _)| binary.clone())
            .collect()
    }
}
