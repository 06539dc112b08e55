//! The report as an lcov tracefile.

use std::fmt::{self, Write};

use crate::model::{Metric, Report};
use crate::text::printable;

pub fn write(report: &Report, out: &mut String) -> fmt::Result {
    for (path, file) in &report.total.files {
        let totals = |out: &mut String, tag, metric| {
            let ratio = file.ratio(metric);
            writeln!(out, "{tag}F:{}\n{tag}H:{}", ratio.total, ratio.covered)
        };
        writeln!(out, "SF:{}", printable(path))?;
        for (id, function) in &file.functions {
            writeln!(
                out,
                "FN:{},{}",
                id.span.start.0,
                printable(&function.symbol)
            )?;
        }
        for function in file.functions.values() {
            writeln!(
                out,
                "FNDA:{},{}",
                function.count,
                printable(&function.symbol)
            )?;
        }
        totals(out, "FN", Metric::Functions)?;
        let (mut previous_line, mut block) = (0, 0);
        for (site, branch) in &file.branches {
            let line = site.span.start.0;
            block = if line == previous_line { block + 1 } else { 0 };
            previous_line = line;
            let was_reached = branch.verdicts().any(|is_taken| is_taken);
            for (arm, count) in branch.arms.iter().flatten().enumerate() {
                let count = if was_reached {
                    count.to_string()
                } else {
                    "-".to_owned()
                };
                writeln!(out, "BRDA:{line},{block},{arm},{count}")?;
            }
        }
        totals(out, "BR", Metric::Branches)?;
        for (line, count) in &file.lines {
            writeln!(out, "DA:{line},{count}")?;
        }
        totals(out, "L", Metric::Lines)?;
        writeln!(out, "end_of_record")?;
    }
    Ok(())
}
