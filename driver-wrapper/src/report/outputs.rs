//! The options that say where a report goes, and in what form.

use std::path::PathBuf;

use anyhow::Result;
use gpu_pgo_report::model::Report;
use gpu_pgo_report::render::{self, Format};
use gpu_pgo_report::{console, files};
use gpu_pgo_toolchain::process;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Outputs {
    /// Print this source file with its counts, in place of the table; the end of its path is enough
    #[arg(long, value_name = "FILE")]
    show: Vec<PathBuf>,
    /// Write an lcov tracefile; - is standard output
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Write Cobertura XML; - is standard output
    #[arg(long, value_name = "FILE")]
    cobertura: Option<PathBuf>,
    /// Write JSON; - is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write web pages, starting at DIR/index.html
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
    /// How many hot lines and divergent branches to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub top: usize,
}

impl Outputs {
    /// Writes the files, and prints the table unless something else was asked for on standard output.
    pub fn write(&self, report: &Report) -> Result<()> {
        let formats = [
            (&self.lcov, Format::Lcov),
            (&self.cobertura, Format::Cobertura),
            (&self.json, Format::Json),
        ];
        let mut printed = String::new();
        let mut written = Vec::new();
        for (path, format) in formats {
            match path {
                Some(path) if path == "-" || path == "/dev/stdout" => {
                    printed += &format.render(report)?
                }
                Some(path) => {
                    files::write_output(path, &format.render(report)?)?;
                    written.push(path.clone());
                }
                None => {}
            }
        }
        if let Some(directory) = &self.html {
            written.push(render::write_pages(report, directory)?);
        }
        for wanted in &self.show {
            printed += &render::annotated(report, wanted)?;
        }
        if printed.is_empty() {
            printed = render::summary(report);
        }
        console::print(&printed)?;
        written
            .iter()
            .for_each(|path| process::say(format_args!("wrote {}", path.display())));
        Ok(())
    }
}
