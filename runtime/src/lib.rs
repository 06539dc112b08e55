//! The runtime's core: finds counters in GPU memory and writes them as raw profiles.
//!
//! A process loads it once, through the staticlib in `entry/`, and never unloads it. A *drain* brings
//! the counts of *images* (loads of device code) to the profile files. Each layer below uses only
//! those after it:
//!
//! | Layer | Its job |
//! | --- | --- |
//! | `events`, `discovery` | Take the calls of the modules, and put hooks into each library that is loaded |
//! | each vendor's `hooks` | Take the calls that the program makes of its GPU runtime |
//! | `triggers`, `drain` | Decide when to drain, and ask each vendor in turn |
//! | each vendor's `source` | Finds the images, and reaches their memory through its `bindings` |
//! | `ledger` | Works out which counts are new |
//! | `modules`, `output` | Name the files, and add to them |
//! | `os` | Linux and the C library |

mod amd;
mod atomic_state;
mod cuda;
mod discovery;
mod drain;
mod events;
mod failure;
mod guest;
mod ledger;
mod life_cycle;
mod log;
mod modules;
mod os;
mod output;
mod request;
mod run_log;
mod settings;
mod source;
mod triggers;

// For the fuzzers: the parts that read what cannot be trusted.
pub use amd::source::table;
pub use failure::{Failure, Result};
pub use ledger::image;
pub use modules::pattern;
