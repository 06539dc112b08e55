//! Coverage by source position, and what follows from it. Nothing here knows a binary format.

pub(crate) mod coverage;
pub(crate) mod insights;
pub(crate) mod instances;
pub(crate) mod paths;
pub(crate) mod ratio;
mod report;
mod side;
pub(crate) mod source;
mod span;

pub use ratio::{Metric, Ratio};
pub use report::Report;
pub use side::Side;
pub use span::Span;
