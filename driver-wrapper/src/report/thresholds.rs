//! The `--fail-under-…` options.

use gpu_pgo_report::model::{Metric, Report};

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
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("expected a percentage from 0 to 100")
}

impl Thresholds {
    /// One message for each reason to fail.
    pub fn shortfalls(&self, report: &Report) -> Vec<String> {
        let shortfall = |(metric, threshold): (Metric, Option<f64>)| {
            let (threshold, ratio, key) = (threshold?, report.ratio(metric), metric.key());
            match ratio.percent() {
                // With nothing to measure, a threshold is met. MC/DC's is not, or it would pass on a
                // build that lost the flag.
                None if metric == Metric::Mcdc => Some(
                    "--fail-under-mcdc found no decision to measure; build with -fcoverage-mcdc"
                        .to_owned(),
                ),
                Some(percent) if percent < threshold => Some(format!(
                    "coverage of {key} is {} ({} of {}), below --fail-under-{key} {threshold}",
                    ratio.percent_text(),
                    ratio.covered,
                    ratio.total
                )),
                _ => None,
            }
        };
        let thresholds = [
            (Metric::Lines, self.fail_under_lines),
            (Metric::Functions, self.fail_under_functions),
            (Metric::Regions, self.fail_under_regions),
            (Metric::Branches, self.fail_under_branches),
            (Metric::Mcdc, self.fail_under_mcdc),
        ];
        let is_gated = thresholds.iter().any(|(_, threshold)| threshold.is_some());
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
        let missed = thresholds.into_iter().filter_map(shortfall);
        missed.chain(unmeasured).collect()
    }
}
