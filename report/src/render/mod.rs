//! A report as text for a terminal, as Markdown, lcov, Cobertura or JSON, or as web pages.

mod arms;
mod cobertura;
mod html;
mod instance_names;
mod json;
mod lcov;
mod listings;
mod markdown;
mod markup;
mod names;
mod remarks;
mod terminal;

use anyhow::Result;

pub use html::write_pages;
pub use listings::branch_caveat;
pub use terminal::{annotated, summary};

use crate::changes::Review;

/// The formats that are one file, for another program to read.
#[derive(Clone, Copy)]
pub enum Format<'a> {
    Lcov,
    Cobertura,
    Json,
    Markdown {
        /// Why thresholds are not met.
        failures: &'a [String],
        most_rows: usize,
    },
}

impl Format<'_> {
    pub fn render(self, review: &Review) -> Result<String> {
        let mut text = String::new();
        match self {
            Self::Lcov => lcov::write(review.report, &mut text)?,
            Self::Cobertura => text = cobertura::document(review)?,
            Self::Json => json::write(review, &mut text)?,
            Self::Markdown {
                failures,
                most_rows,
            } => markdown::write(review, failures, most_rows, &mut text)?,
        }
        Ok(text)
    }
}
