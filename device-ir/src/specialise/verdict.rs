//! What was done about a kernel, and why.

use super::fit::Resources;
use std::fmt;

pub struct Verdict {
    /// The kernel's symbol.
    pub kernel: String,
    /// How many threads ran it. `None` if no profile matches it.
    pub threads: Option<u64>,
    pub launches: u64,
    pub outcome: Result<Folding, Reason>,
    /// Without a profile and with it, where they were measured.
    pub before: Option<Resources>,
    pub after: Option<Resources>,
}

#[derive(Clone, Debug)]
pub struct Folding {
    pub values: Vec<Folded>,
    /// The hot functions that the copy has inlined.
    pub inlined: Vec<String>,
    /// How many long loops it has unrolled by a few rounds.
    pub unrolled: usize,
    /// At least this part of the launches takes the copy.
    pub share: f64,
}

#[derive(Clone, Debug)]
pub struct Folded {
    pub name: String,
    pub value: String,
    pub share: f64,
    pub main_use: Use,
}

/// What a constant saves on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Division,
    LoopBound,
    Branch,
    Address,
    Arithmetic,
}

/// Why a kernel is compiled as it is without a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NoProfile,
    NeverRan,
    NoValues,
    /// Its launch values are of a kernel with other arguments.
    OtherArguments,
    ValuesChange,
    SavesLittle,
    CannotBeCopied,
    OverBudget,
    GrewTooMuch,
    NeedsMoreRegisters,
    Unmeasured,
}

impl Use {
    pub(super) const ALL: [Self; 5] = [
        Self::Arithmetic,
        Self::Address,
        Self::Branch,
        Self::LoopBound,
        Self::Division,
    ];
}

impl fmt::Display for Use {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Division => "division",
            Self::LoopBound => "loop bound",
            Self::Branch => "branch",
            Self::Address => "address",
            Self::Arithmetic => "arithmetic",
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoProfile => "it is not in the profile, or has changed since",
            Self::NeverRan => "it never ran",
            Self::NoValues => "there are no launch values for it",
            Self::OtherArguments => {
                "its arguments have changed since its launch values were recorded"
            }
            Self::ValuesChange => "the values that would help change from launch to launch",
            Self::SavesLittle => "no launch value would repay a test",
            Self::CannotBeCopied => "it has code that cannot be copied",
            Self::OverBudget => "its copy would take too long to compile",
            Self::GrewTooMuch => "its copy came out too large",
            Self::NeedsMoreRegisters => "its copy would cost occupancy, or spill registers",
            Self::Unmeasured => "its registers could not be measured",
        })
    }
}
