//! How coverage has moved since an earlier JSON report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::root::Root;
use crate::model::{Metric, Ratio, Report};
use crate::text::a_few;

/// The version of the JSON report, which only ever gains fields.
pub const JSON_VERSION: u32 = 1;

pub struct Comparison {
    pub totals: Vec<(Metric, Change)>,
    /// The files whose lines are covered otherwise, by path from the root. Those with the most
    /// newly missed lines come first.
    pub files: Vec<(String, Change)>,
    /// Why the two reports may not be comparable.
    pub notes: Vec<String>,
}

/// `None` is a file or a metric that one report lacks.
#[derive(Clone, Copy)]
pub struct Change {
    pub before: Option<Ratio>,
    pub now: Option<Ratio>,
}

impl Change {
    pub fn points(self) -> Option<f64> {
        Some(self.now?.percent()? - self.before?.percent()?)
    }

    /// In percentage points, rounded down so that no loss reads as none.
    pub fn points_text(self) -> String {
        let wide = |ratio: Ratio| (i128::from(ratio.covered), i128::from(ratio.total));
        let (Some((then, of_then)), Some((now, of_now))) =
            (self.before.map(wide), self.now.map(wide))
        else {
            return if self.now.is_some() { "new" } else { "gone" }.to_owned();
        };
        match ((now * of_then - then * of_now) * 1000).checked_div_euclid(of_then * of_now) {
            Some(0) => "0.0".to_owned(),
            Some(tenths) => format!("{:+.1}", tenths as f64 / 10.0),
            None => "-".to_owned(),
        }
    }

    fn newly_missed(self) -> i64 {
        let missed =
            |ratio: Option<Ratio>| ratio.map_or(0, |ratio| (ratio.total - ratio.covered) as i64);
        missed(self.now) - missed(self.before)
    }
}

/// The part of a JSON report that is compared. The first release wrote all of it but `root`.
#[derive(Deserialize)]
struct Stored {
    root: Option<String>,
    totals: Totals,
    sides: BTreeMap<String, IgnoredAny>,
    files: Vec<StoredFile>,
}

#[derive(Deserialize)]
struct StoredFile {
    path: String,
    totals: Totals,
}

#[derive(Deserialize)]
struct Totals(BTreeMap<String, StoredRatio>);

#[derive(Deserialize)]
struct StoredRatio {
    covered: u32,
    total: u32,
}

impl Totals {
    fn get(&self, metric: Metric) -> Option<Ratio> {
        self.0.get(metric.key()).map(|stored| Ratio {
            covered: stored.covered.into(),
            total: stored.total.into(),
        })
    }

    fn is_sound(&self) -> bool {
        self.get(Metric::Lines).is_some()
            && self.0.values().all(|ratio| ratio.covered <= ratio.total)
    }
}

impl Stored {
    fn parse(bytes: &[u8]) -> Result<Self> {
        const NO_REPORT: &str = "it is not a report of `gpu-pgo report --json`";
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let Versioned { version } = serde_json::from_str(&text).context(NO_REPORT)?;
        ensure!(
            version == JSON_VERSION,
            "it has version {version}, and this gpu-pgo reads version {JSON_VERSION}"
        );
        let stored: Self = serde_json::from_str(&text).context(NO_REPORT)?;
        ensure!(
            stored.totals.is_sound(),
            "it is damaged: its totals are not possible"
        );
        let mut paths = HashSet::new();
        for StoredFile { path, totals } in &stored.files {
            ensure!(
                totals.is_sound(),
                "it is damaged: the totals of {path} are not possible"
            );
            ensure!(paths.insert(path), "it is damaged: it has {path} twice");
        }
        Ok(stored)
    }

    /// The folder that was to its files what the root is to `names`: the one that matches most.
    /// Of equals, it is the root that the report states, or else the outermost.
    fn checkout(&self, names: &HashSet<&str>) -> &str {
        let mut matches: BTreeMap<&str, usize> = BTreeMap::new();
        for StoredFile { path, .. } in &self.files {
            for (slash, _) in path.match_indices('/') {
                let (folder, name) = path.split_at(slash + 1);
                if names.contains(name) {
                    *matches.entry(folder).or_default() += 1;
                }
            }
        }
        let stated = self.root.as_deref();
        let best = (matches.into_iter())
            .max_by_key(|&(folder, count)| (count, Some(folder) == stated, Reverse(folder.len())));
        best.map(|(folder, _)| folder)
            .or(stated)
            .unwrap_or_default()
    }
}

impl Comparison {
    pub(super) fn with_file(file: &Path, report: &Report, root: &Root) -> Result<Self> {
        let stored = Stored::parse(&std::fs::read(file).context("cannot read it")?)?;
        let now: BTreeMap<_, _> = (report.total.files.iter())
            .map(|(path, file)| (root.relative(path), file.ratio(Metric::Lines)))
            .collect();
        let checkout = stored.checkout(&now.keys().copied().collect());
        let before: BTreeMap<_, _> = (stored.files.iter())
            .filter_map(|StoredFile { path, totals }| {
                let name = path.strip_prefix(checkout).unwrap_or(root.relative(path));
                Some((name, totals.get(Metric::Lines)?))
            })
            .collect();

        let mut files = Vec::new();
        for &name in BTreeSet::from_iter(before.keys().chain(now.keys())) {
            let (before, now) = (before.get(name).copied(), now.get(name).copied());
            if before != now {
                files.push((name.to_owned(), Change { before, now }));
            }
        }
        files.sort_by_key(|(_, change)| Reverse(change.newly_missed()));

        let mut notes = Vec::new();
        if !now.keys().any(|name| before.contains_key(name)) {
            notes.push("the baseline has no file in common with this report.".to_owned());
        }
        let sides = BTreeSet::from_iter(report.sides.keys().map(|side| side.name()));
        if !stored.sides.keys().eq(&sides) {
            notes.push(format!(
                "the baseline covers {}, and this report {}.",
                a_few(stored.sides.keys()),
                a_few(sides)
            ));
        }
        let total = |metric| {
            let (before, now) = (stored.totals.get(metric), Some(report.ratio(metric)));
            (metric, Change { before, now })
        };
        Ok(Self {
            totals: Metric::ALL.map(total).into(),
            files,
            notes,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_loss_reads_as_none() {
        let text = |before: (u64, u64), now: (u64, u64)| {
            let [before, now] =
                [before, now].map(|(covered, total)| Some(Ratio { covered, total }));
            Change { before, now }.points_text()
        };
        assert_eq!(text((1, 1), (99_999, 100_000)), "-0.1");
        assert_eq!(text((1, 3), (2, 6)), "0.0");
        assert_eq!(text((1, 3), (2, 3)), "+33.3");
        assert_eq!(text((0, 0), (2, 3)), "-");
    }

    #[test]
    fn files_of_one_name_do_not_mislead_the_search_for_the_checkout() {
        let totals = serde_json::json!({ "lines": { "covered": 0, "total": 1 } });
        let files = ["/old/a.h", "/old/test/a.h", "/usr/include/a.h"]
            .map(|path| serde_json::json!({ "path": path, "totals": totals }));
        let json =
            serde_json::json!({ "version": 1, "totals": totals, "sides": {}, "files": files });
        let stored = Stored::parse(json.to_string().as_bytes()).unwrap();
        assert_eq!(stored.checkout(&["a.h", "test/a.h"].into()), "/old/");
        assert_eq!(stored.checkout(&["a.h"].into()), "/old/");
    }
}
