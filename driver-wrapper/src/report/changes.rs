//! The options that place a report in its repository, and say what to compare it with.

use std::path::PathBuf;

use anyhow::Result;
use gpu_pgo_report::changes::Review;
use gpu_pgo_report::measure::Request;
use gpu_pgo_report::model::Report;

#[derive(clap::Args)]
#[command(next_help_heading = "Pull requests")]
pub struct Changes {
    /// Also report on the lines that changed since this branch left REV, such as origin/main
    #[arg(long, value_name = "REV")]
    diff: Option<String>,
    /// Also report the change since this earlier output of --json
    #[arg(long, value_name = "JSON")]
    pub baseline: Option<PathBuf>,
    /// The folder from which Cobertura, Markdown, --diff and --baseline name files [default: the git root]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Changes {
    pub fn review<'a>(&self, report: &'a Report, request: &Request) -> Result<Review<'a>> {
        let mut review = Review::new(report, self.root.as_deref())?;
        if let Some(revision) = &self.diff {
            review.add_diff(revision, &request.filter, &request.profiles)?;
        }
        if let Some(file) = &self.baseline {
            review.add_baseline(file)?;
        }
        Ok(review)
    }
}
