//! The runtime's core: finds counters in GPU memory and writes them as raw profiles.
//!
//! A process loads it once, through the staticlib in `entry/`, and never unloads it.

#[macro_use]
mod report;

mod drain;
mod events;
mod guest;
mod hooks;
mod host;
pub mod image;
pub mod interface;
mod ledger;
mod output;
mod settings;
mod source;
mod sys;

pub use host::pattern;
pub use report::{Failure, Result};
pub use source::amd::table;
