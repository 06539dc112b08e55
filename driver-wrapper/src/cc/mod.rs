//! The compiler wrapper, which makes a command's profile flags also cover GPU code.
//!
//! [`command_line`] reads the command, and [`plan`] decides what it lacks. [`wrap`] runs the result,
//! and [`flags`] only prints it.

mod ccache;
pub mod command_line;
mod counter_mode;
mod cuda_mapping;
mod device_library;
pub mod flags;
mod invocation;
mod machine;
mod plan;
mod profile;
mod profile_rocm;
mod replay;
pub mod sccache;
mod stale;
mod unit_id;
pub mod wrap;
