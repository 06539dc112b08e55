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
    /// By binary and reason.
    gaps: BTreeMap<PathBuf, BTreeMap<Gap, Extent>>,
    /// Some binary has GPU code without a mapping, on a side that is reported or not.
    pub has_gpu_code: bool,
}

#[derive(Default)]
struct Extent {
    sides: BTreeSet<Side>,
    /// Where it is known, the name of a source that it is in.
    source: Option<String>,
    /// Another architecture's code does measure its lines.
    is_bridged: bool,
    was_warned_of: bool,
}

impl Unmeasured {
    fn extent(&mut self, binary: &Path, gap: Gap) -> &mut Extent {
        self.gaps
            .entry(binary.to_owned())
            .or_default()
            .entry(gap)
            .or_default()
    }

    pub fn add(&mut self, binary: &Path, gap: Gap, side: Side) {
        self.has_gpu_code |= side.is_device();
        self.extent(binary, gap).sides.insert(side);
    }

    pub fn add_twins(&mut self, binary: &Path, side: Side, source: &str) {
        self.add(binary, Gap::Twins, side);
        self.extent(binary, Gap::Twins).source = Some(source.to_owned());
    }

    pub fn bridge(&mut self, binary: &Path, gap: Gap) {
        self.extent(binary, gap).is_bridged = true;
    }

    /// Whether a reason is known that is warned of.
    pub fn explains(&self, binary: &Path) -> bool {
        let mut gaps = self.gaps.get(binary).into_iter().flat_map(BTreeMap::keys);
        gaps.any(|gap| *gap != Gap::NotInstrumented)
    }

    pub fn keep_sides(&mut self, filter: &Filter) {
        for gaps in self.gaps.values_mut() {
            gaps.retain(|_, extent| {
                extent.sides.retain(|side| filter.keeps_side(side));
                !extent.sides.is_empty()
            });
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let gaps = self.gaps.iter();
        gaps.flat_map(|(binary, gaps)| gaps.iter().map(|(&gap, extent)| extent.note(binary, gap)))
    }

    /// Warns of each new gap, with its fix. Code that was left uninstrumented, such as a vendor's, gets
    /// only a note.
    pub fn warn(&mut self) {
        for (binary, gaps) in &mut self.gaps {
            for (&gap, extent) in gaps {
                if gap != Gap::NotInstrumented
                    && !std::mem::replace(&mut extent.was_warned_of, true)
                {
                    process::warn(format_args!(
                        "{} To measure it, {}",
                        extent.note(binary, gap),
                        gap.fix()
                    ));
                }
            }
        }
    }

    /// The binaries with lines that nothing measures.
    pub fn binaries(&self) -> BTreeSet<PathBuf> {
        let gaps = self.gaps.iter();
        gaps.filter(|(_, gaps)| gaps.values().any(|extent| !extent.is_bridged))
            .map(|(binary, _)| binary.clone())
            .collect()
    }
}

impl Extent {
    fn note(&self, binary: &Path, gap: Gap) -> String {
        let code = match self.sides.contains(&Side::Host) {
            true => "code",
            false => "GPU code",
        };
        let source = self
            .source
            .as_ref()
            .map(|name| format!(" from {name}"))
            .unwrap_or_default();
        let (sides, binary, cause) = (a_few(&self.sides), binary.display(), gap.cause());
        format!("{sides}: {code}{source} in {binary} is not measured, as {cause}.")
    }
}
