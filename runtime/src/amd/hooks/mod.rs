//! Hooks on HSA's executables, queues and shut-down. None is on the path of a launch.
//!
//! A call reaches them by one of two routes. As HSA starts, it loads the core as a tool and lets it
//! edit the [`table`] behind its API, which reaches every caller. For an HSA that has started
//! already, or that loads no tools, as AMD's own does beside a profiler, its callers get them as [`imports`].
#![allow(unsafe_code)]

mod calls;
mod imports;
mod shut_down;
mod table;

pub use imports::{first_module_opened, intercept, redirects};
