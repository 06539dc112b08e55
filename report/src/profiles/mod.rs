//! Raw profiles: a directory of them is read into a [`Pool`], and `llvm-profdata` merges parts of that.

pub(crate) mod indexing;
mod kind;
pub mod launch_values;
mod merging;
pub(crate) mod pool;
pub(crate) mod skipped;
mod summary;

pub use kind::describe_kind;
pub use merging::{MergedProfile, merge};
pub use pool::{Pool, list_files};
pub use summary::{SideSummary, summarise};
