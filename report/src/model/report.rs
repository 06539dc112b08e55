//! All that a report says, in whatever format.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::coverage::Coverage;
use super::insights::{DivergentBranch, HotLine};
use super::instances::KernelsLeftOut;
use super::ratio::{Metric, Ratio};
use super::side::Side;
use super::source::Sources;
use crate::text::a_few;

pub struct Report {
    pub(crate) total: Coverage,
    pub(crate) sides: BTreeMap<Side, Coverage>,
    pub(crate) sources: Sources,
    pub(crate) short_paths: HashMap<String, String>,
    pub(crate) hottest_lines: Vec<HotLine>,
    pub(crate) divergent_branches: Vec<DivergentBranch>,
    /// What a reader must know to read the numbers rightly.
    pub(crate) notes: Vec<String>,
    pub kernels_left_out: KernelsLeftOut,
    /// The reported files that were changed after a binary was built from them.
    pub changed_sources: BTreeSet<String>,
    /// Those that were left out with a warning.
    pub skipped_profiles: BTreeSet<PathBuf>,
    /// The binaries with code that is not measured. They fail any threshold.
    pub unmeasured_binaries: BTreeSet<PathBuf>,
}

impl Report {
    /// Over all files and sides.
    pub fn ratio(&self, metric: Metric) -> Ratio {
        self.total.ratio(metric)
    }

    pub(crate) fn short_path<'a>(&'a self, path: &'a str) -> &'a str {
        self.short_paths.get(path).map_or(path, String::as_str)
    }

    pub(crate) fn side_names(&self) -> String {
        self.sides
            .keys()
            .map(Side::name)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// A line's count on each side, in the order of `sides`.
    pub(crate) fn line_by_side(&self, path: &str, line: u32) -> impl Iterator<Item = Option<u64>> {
        self.sides
            .values()
            .map(move |side| side.files.get(path)?.lines.get(&line).copied())
    }

    /// The metrics that have anything to show.
    pub(crate) fn metrics(&self) -> Vec<Metric> {
        let is_shown = |metric: &Metric| match metric {
            Metric::Mcdc | Metric::Kernels => self.total.ratio(*metric).total > 0,
            _ => true,
        };
        Metric::ALL.into_iter().filter(is_shown).collect()
    }

    /// The path of the file that is `wanted`, or else of the one whose path ends so.
    pub(crate) fn find_file(&self, wanted: &Path) -> Result<&str> {
        let paths = || self.total.files.keys().map(String::as_str);
        if let Ok(real) = wanted.canonicalize()
            && let Some(path) = paths().find(|path| {
                Path::new(path)
                    .canonicalize()
                    .is_ok_and(|path| path == real)
            })
        {
            return Ok(path);
        }
        match paths()
            .filter(|path| Path::new(path).ends_with(wanted))
            .collect::<Vec<_>>()[..]
        {
            [path] => Ok(path),
            [] => bail!(
                "the report has no file {}; it has {}",
                wanted.display(),
                a_few(paths().map(|path| self.short_path(path)))
            ),
            ref several => bail!(
                "{} could be {}; give more of the path",
                wanted.display(),
                a_few(several)
            ),
        }
    }
}
