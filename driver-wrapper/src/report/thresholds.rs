//! The `--fail-under-…` options.

use gpu_pgo_report::changes::{Diff, Review};
use gpu_pgo_report::model::{Metric, Ratio, Report};
use gpu_pgo_report::render::branch_caveat;
use gpu_pgo_report::text::{a_few, printable};

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds")]
pub struct Thresholds {
    /// Exit with status 1 if less than N percent of the lines ran
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_lines: Option<f64>,
    /// The same for functions
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_functions: Option<f64>,
    /// The same for regions
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_regions: Option<f64>,
    /// The same for the arms of branches
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_branches: Option<f64>,
    /// The same for MC/DC conditions
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_mcdc: Option<f64>,
    /// The same for kernels, where each instance of a template is one
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_kernels: Option<f64>,
    /// The same for the lines that --diff finds changed
    #[arg(long, value_name = "N", value_parser = parse_percent, requires = "diff")]
    fail_under_diff: Option<f64>,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("expected a percentage from 0 to 100")
}

/// The message if `ratio` of `what` misses `--fail-under-KEY`. With nothing to measure, it does not.
fn below(ratio: Ratio, what: &str, key: &str, threshold: f64) -> Option<String> {
    (ratio.percent()? < threshold).then(|| {
        format!(
            "coverage of {what} is {} ({} of {}), below --fail-under-{key} {threshold}",
            ratio.percent_text(),
            ratio.covered,
            ratio.total
        )
    })
}

fn shortfall(report: &Report, metric: Metric, threshold: f64) -> Option<String> {
    let (ratio, key) = (report.ratio(metric), metric.key());
    let message = below(ratio, key, key, threshold);
    match metric {
        // These two would otherwise pass on a build that lost its flag, or its GPU code.
        Metric::Mcdc if ratio.total == 0 => Some(
            "--fail-under-mcdc found no decision to measure; build with -fcoverage-mcdc".to_owned(),
        ),
        Metric::Kernels if ratio.total == 0 => Some(
            "--fail-under-kernels found no kernel in the reported files; if a library's headers \
             hold them, --include those, or use --fail-under-functions"
                .to_owned(),
        ),
        Metric::Branches if let Some(caveat) = branch_caveat(report) => {
            Some(format!("{}; {caveat}", message?))
        }
        _ => message,
    }
}

fn diff_shortfalls(diff: &Diff, threshold: f64) -> impl Iterator<Item = String> {
    let unmeasured = Vec::from_iter(diff.unmeasured_files().map(printable));
    let unmeasured = (!unmeasured.is_empty()).then(|| {
        format!(
            "--fail-under-diff is not met while no binary maps the changed code in {}; \
             name a binary that is built from it, --exclude it, or have git ignore it",
            a_few(unmeasured)
        )
    });
    below(diff.ratio(), "changed lines", "diff", threshold)
        .into_iter()
        .chain(unmeasured)
}

impl Thresholds {
    /// One message for each reason to fail.
    pub fn shortfalls(&self, review: &Review) -> Vec<String> {
        let report = review.report;
        let thresholds = [
            (Metric::Lines, self.fail_under_lines),
            (Metric::Functions, self.fail_under_functions),
            (Metric::Regions, self.fail_under_regions),
            (Metric::Branches, self.fail_under_branches),
            (Metric::Mcdc, self.fail_under_mcdc),
            (Metric::Kernels, self.fail_under_kernels),
        ];
        let is_gated = self.fail_under_diff.is_some()
            || thresholds.iter().any(|(_, threshold)| threshold.is_some());
        let unmeasured = report
            .unmeasured_binaries
            .iter()
            .filter(|_| is_gated)
            .map(|binary| {
                format!(
                    "no threshold is met while code in {} is not measured; --side can leave it out",
                    binary.display()
                )
            });
        let missed = (thresholds.into_iter())
            .filter_map(|(metric, threshold)| shortfall(report, metric, threshold?));
        let of_diff = (review.diff.iter().zip(self.fail_under_diff))
            .flat_map(|(diff, threshold)| diff_shortfalls(diff, threshold));
        missed.chain(of_diff).chain(unmeasured).collect()
    }
}
