//! What `llvm-cov export` says about each function of a layer.
//!
//! Its lines are not used: they mix all the functions and instances that lie on them.

use serde::Deserialize;
use serde_json::Value;

use crate::model::Span;

#[derive(Deserialize)]
pub struct Export {
    pub data: [Data; 1],
}

#[derive(Deserialize)]
pub struct Data {
    #[serde(default)]
    pub functions: Vec<Function>,
}

/// A function, or one instance of a template.
#[derive(Clone, Deserialize)]
pub struct Function {
    pub name: String,
    count: u64,
    /// A region's `file` is an index into these. Each use of a macro has one of its own.
    pub filenames: Vec<String>,
    pub regions: Vec<Region>,
    pub branches: Vec<Branch>,
    #[serde(default)]
    mcdc_records: Vec<Vec<Value>>,
}

/// Of regions with one span, the first kind in this order counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RegionKind {
    Code,
    /// The use of a macro, or an `#include`.
    Expansion,
    Skipped,
    /// The space between two statements.
    Gap,
}

type RegionFields = (u32, u32, u32, u32, u64, u32, u32, u32);

#[derive(Clone, Copy, Deserialize)]
#[serde(from = "RegionFields")]
pub struct Region {
    pub span: Span,
    pub count: u64,
    pub file: u32,
    pub expanded_file: u32,
    pub kind: RegionKind,
}

impl From<RegionFields> for Region {
    fn from(
        (line, column, end_line, end_column, count, file, expanded_file, kind): RegionFields,
    ) -> Self {
        Self {
            span: Span {
                start: (line, column),
                end: (end_line, end_column),
            },
            count: plausible(count),
            file,
            expanded_file,
            kind: match kind {
                0 => RegionKind::Code,
                1 => RegionKind::Expansion,
                2 => RegionKind::Skipped,
                _ => RegionKind::Gap,
            },
        }
    }
}

type BranchFields = (u32, u32, u32, u32, u64, u64, u32, u32, u32);

#[derive(Clone, Deserialize)]
#[serde(from = "BranchFields")]
pub struct Branch {
    pub span: Span,
    /// How often it was true, and false.
    pub counts: [u64; 2],
    pub file: u32,
}

impl From<BranchFields> for Branch {
    fn from(
        (line, column, end_line, end_column, if_true, if_false, file, ..): BranchFields,
    ) -> Self {
        Self {
            span: Span {
                start: (line, column),
                end: (end_line, end_column),
            },
            counts: [if_true, if_false].map(plausible),
            file,
        }
    }
}

/// The count, or 0 if it is negative. Counts are differences of counters, so one taken from a kernel
/// that is still running can be, and `llvm-cov` exports that as the largest count there is.
fn plausible(count: u64) -> u64 {
    if count >= i64::MAX as u64 { 0 } else { count }
}

impl Function {
    pub fn count(&self) -> u64 {
        plausible(self.count)
    }

    /// Each MC/DC decision's file and span, and a verdict for each of its conditions.
    pub fn decisions(&self) -> impl Iterator<Item = (u32, Span, Vec<bool>)> {
        self.mcdc_records
            .iter()
            .filter_map(|fields| self.decision(fields))
    }

    /// An MC/DC record starts with its position, and its first list has a verdict for each condition.
    /// The third field before that list is the file. LLVM 18 to 20 write fewer fields and leave the
    /// file out, so there the region around the decision tells it.
    fn decision(&self, fields: &[Value]) -> Option<(u32, Span, Vec<bool>)> {
        let number = |index: usize| u32::try_from(fields.get(index)?.as_u64()?).ok();
        let span = Span {
            start: (number(0)?, number(1)?),
            end: (number(2)?, number(3)?),
        };
        let list = fields.iter().position(Value::is_array)?;
        let conditions = fields[list]
            .as_array()?
            .iter()
            .map(|shown| shown == true)
            .collect();
        let holds_it =
            |region: &&Region| region.span.start <= span.start && span.end <= region.span.end;
        let file = match list {
            ..=8 => self.regions.iter().find(holds_it)?.file,
            _ => number(list - 3)?,
        };
        Some((file, span, conditions))
    }
}
