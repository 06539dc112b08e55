//! The runtime's core: finds counters in GPU memory and writes them as raw profiles.
//!
//! A process loads it once, through the staticlib in `entry/`, and never unloads it.

#[macro_use]
mod log;

mod amd;
mod cuda;
mod drain;
mod events;
mod guest;
pub mod interface;
mod ledger;
mod modules;
mod os;
mod output;
mod settings;
mod source;
mod triggers;

pub use amd::source::table;
pub use ledger::image;
pub use log::{Failure, Result};
pub use modules::pattern;
