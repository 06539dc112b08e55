//! The options that say which source files and sides a report covers.

use gpu_pgo_report::measure::Filter;
use regex_lite::Regex;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Keep only source files whose path matches, system headers too
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    include: Vec<Regex>,
    /// Leave out source files whose path matches
    #[arg(long, value_name = "REGEX", value_parser = Regex::new, alias = "ignore-filename-regex")]
    exclude: Vec<Regex>,
    /// Keep the headers of the system, the compiler, ROCm and CUDA
    #[arg(long)]
    include_system: bool,
    /// Report only on `host`, `device` or an architecture such as `gfx90a`
    #[arg(long, value_name = "SIDE", value_delimiter = ',')]
    side: Vec<String>,
    /// Look for the sources that were compiled under FROM under TO
    #[arg(long, value_name = "FROM=TO", value_parser = parse_remap)]
    remap: Vec<(String, String)>,
}

fn parse_remap(text: &str) -> Result<(String, String), &'static str> {
    let (from, to) = text.split_once('=').ok_or("expected FROM=TO")?;
    Ok((
        from.trim_end_matches('/').to_owned(),
        to.trim_end_matches('/').to_owned(),
    ))
}

impl From<Filters> for Filter {
    fn from(options: Filters) -> Self {
        Self {
            include: options.include,
            exclude: options.exclude,
            include_system: options.include_system,
            side: options.side,
            remap: options.remap,
        }
    }
}
