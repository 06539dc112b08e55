//! The options that say where a report goes, and in what form.

use std::collections::HashSet;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};
use gpu_pgo_report::changes::Review;
use gpu_pgo_report::render::{self, Format};
use gpu_pgo_report::{console, files};
use gpu_pgo_toolchain::overwrite::{self, Output};
use gpu_pgo_toolchain::{FileIdentity, process};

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
    /// Write a summary for a CI job or a pull request; - is standard output
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write web pages, starting at DIR/index.html
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
    /// How many hot lines and divergent branches to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub top: usize,
    /// How many rows the other lists get, such as that of the kernels that never ran
    #[arg(long, value_name = "N", default_value_t = 50)]
    max_rows: usize,
}

fn is_standard_output(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

impl Outputs {
    fn formats<'a>(&self, failures: &'a [String]) -> impl Iterator<Item = (&PathBuf, Format<'a>)> {
        let most_rows = self.max_rows;
        let formats = [
            (&self.lcov, Format::Lcov),
            (&self.cobertura, Format::Cobertura),
            (&self.json, Format::Json),
            (
                &self.markdown,
                Format::Markdown {
                    failures,
                    most_rows,
                },
            ),
        ];
        (formats.into_iter()).filter_map(|(path, format)| Some((path.as_ref()?, format)))
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let paths = self.formats(&[]).map(|(path, _)| path);
        paths.filter(|path| !is_standard_output(path))
    }

    /// An error, before any work is done, if an output would replace another, or a file that is no report.
    pub fn check(&self) -> Result<()> {
        let mut seen = HashSet::new();
        for path in self.files() {
            overwrite::check(path, Output::Text)?;
            let is_device = path.exists() && !path.is_file();
            ensure!(
                is_device || seen.insert(path::absolute(path)?),
                "two options write to {}; give each a file of its own",
                path.display()
            );
        }
        match &self.html {
            Some(directory) if directory.is_file() => {
                overwrite::refuse(directory, "not a directory")
            }
            _ => Ok(()),
        }
    }

    /// An error if an output is one of `inputs` or a reported source, whatever its name and contents.
    pub fn spare<'a>(
        &self,
        inputs: impl Iterator<Item = &'a PathBuf>,
        review: &'a Review,
    ) -> Result<()> {
        let inputs =
            (inputs.map(PathBuf::as_path)).chain(review.sources().into_iter().map(Path::new));
        let inputs: HashSet<_> = inputs.filter_map(FileIdentity::of).collect();
        (self.files())
            .find(|path| FileIdentity::of(path).is_some_and(|file| inputs.contains(&file)))
            .map_or(Ok(()), |path| {
                overwrite::refuse(path, "an input of this report")
            })
    }

    /// Writes the files, and prints the table unless something else was asked for on standard output.
    /// `failures` says why thresholds are not met.
    pub fn write(&self, review: &Review, failures: &[String]) -> Result<()> {
        let report = review.report;
        let mut printed = String::new();
        let mut written = Vec::new();
        for (path, format) in self.formats(failures) {
            if is_standard_output(path) {
                printed += &format.render(review)?;
            } else {
                files::write_output(path, &format.render(review)?)?;
                written.push(path.clone());
            }
        }
        if let Some(directory) = &self.html {
            written.push(render::write_pages(report, directory)?);
        }
        for wanted in &self.show {
            printed += &render::annotated(report, wanted)?;
        }
        if printed.is_empty() {
            printed = render::summary(review, self.max_rows);
        }
        console::print(&printed)?;
        written
            .iter()
            .for_each(|path| process::say(format_args!("wrote {}", path.display())));
        Ok(())
    }
}
