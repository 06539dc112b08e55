//! A report as text for a terminal, as lcov, Cobertura or JSON, or as web pages.

mod cobertura;
mod html;
mod json;
mod lcov;
mod markup;
mod names;
mod remarks;
mod terminal;

use anyhow::Result;

pub use html::write_pages;
pub use terminal::{annotated, summary};

use crate::model::Report;

/// The formats that are one file, for another program to read.
#[derive(Clone, Copy)]
pub enum Format {
    Lcov,
    Cobertura,
    Json,
}

impl Format {
    pub fn render(self, report: &Report) -> Result<String> {
        let mut text = String::new();
        match self {
            Self::Lcov => lcov::write(report, &mut text)?,
            Self::Cobertura => text = cobertura::document(report)?,
            Self::Json => json::write(report, &mut text)?,
        }
        Ok(text)
    }
}
