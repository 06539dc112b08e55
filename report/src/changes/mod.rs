//! A report in its repository: the lines that a pull request changed, and how coverage has moved.

pub(crate) mod baseline;
pub(crate) mod diff;
mod git;
mod root;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::baseline::Comparison;
pub use self::diff::Diff;
use self::root::Root;
use crate::measure::Filter;
use crate::model::Report;

/// A report, and what it was compared with.
pub struct Review<'a> {
    pub report: &'a Report,
    pub diff: Option<Diff>,
    pub(crate) baseline: Option<Comparison>,
    pub(crate) root: Root,
}

impl<'a> Review<'a> {
    /// Without `root`, the repository is looked for.
    pub fn new(report: &'a Report, root: Option<&Path>) -> Result<Self> {
        let root = match root {
            Some(folder) => Root::named(folder)?,
            None => Root::find(&report.total.paths()),
        };
        Ok(Self {
            report,
            diff: None,
            baseline: None,
            root,
        })
    }

    /// Adds the lines that changed since the branch left `revision`.
    pub fn add_diff(
        &mut self,
        revision: &str,
        filter: &Filter,
        profiles: &[PathBuf],
    ) -> Result<()> {
        // `gpu-pgo run` keeps sources among the profiles, and git may not have been told to ignore them.
        let below_root = |folder: &PathBuf| {
            let name = folder
                .canonicalize()
                .ok()?
                .strip_prefix(&self.root.folder)
                .ok()?
                .to_owned();
            (name != Path::new("")).then_some(name)
        };
        let generated = Vec::from_iter(profiles.iter().filter_map(below_root));
        let changes = git::changes(&self.root.folder, revision, &generated)
            .with_context(|| format!("--diff {revision}"))?;
        self.diff = Some(Diff::new(
            revision,
            changes,
            self.report,
            &self.root,
            filter,
        ));
        Ok(())
    }

    /// Adds the change since the JSON report in `file`.
    pub fn add_baseline(&mut self, file: &Path) -> Result<()> {
        let comparison = Comparison::with_file(file, self.report, &self.root);
        self.baseline = Some(comparison.with_context(|| format!("--baseline {}", file.display()))?);
        Ok(())
    }

    /// The paths of the reported source files.
    pub fn sources(&self) -> Vec<&str> {
        self.report.total.paths()
    }
}
