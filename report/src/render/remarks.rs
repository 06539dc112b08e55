//! What annotated source says below a line about its branches and MC/DC decisions.

use crate::model::Ratio;
use crate::model::coverage::{Branch, FileCoverage, Site, on_line};
use crate::model::insights::divergent_arm;
use crate::model::source::Source;
use crate::text::{printable, shortened};

pub struct Remark {
    pub text: String,
    pub is_covered: bool,
    pub is_divergent: bool,
}

pub fn remarks(file: &FileCoverage, source: &Source, line: u32) -> Vec<Remark> {
    let label = |site: &Site| {
        let mut code = source.first_line_of(site.span);
        if site.span.end.0 > line {
            code += " …";
        }
        format!(
            "{line}:{} `{}`",
            site.span.start.1,
            shortened(&printable(&code), 32)
        )
    };
    let branches = on_line(&file.branches, line).map(|(site, branch)| Remark {
        text: format!("branch {}: {}", label(site), describe_branch(branch)),
        is_covered: branch.verdicts().all(|is_taken| is_taken),
        is_divergent: divergent_arm(branch).is_some(),
    });
    let decisions = on_line(&file.decisions, line).map(|(site, conditions)| Remark {
        text: format!("MC/DC {}: {}", label(site), describe_decision(conditions)),
        is_covered: !conditions.contains(&false),
        is_divergent: false,
    });
    branches.chain(decisions).collect()
}

fn describe_branch(branch: &Branch) -> String {
    let arms = [true, false].into_iter().zip(branch.arms);
    let arms: Vec<_> = arms
        .filter_map(|(value, count)| Some(format!("{value} {}", count?)))
        .collect();
    let mut text = arms.join(", ");
    if let Some((arm, lanes)) = divergent_arm(branch) {
        text += &format!(
            "; diverges: {} of the {arm} arm ran in partial waves",
            lanes.partial_ratio().percent_text()
        );
    }
    text
}

fn describe_decision(conditions: &[bool]) -> String {
    let Ratio { covered, total } = Ratio::of(conditions.iter().copied());
    let mut text = format!("{covered} of {total} conditions decide alone");
    let missing: Vec<_> = (1..)
        .zip(conditions)
        .filter(|(_, shown)| !**shown)
        .map(|(number, _)| format!("C{number}"))
        .collect();
    if !missing.is_empty() {
        text += &format!("; not shown for {}", missing.join(", "));
    }
    text
}
