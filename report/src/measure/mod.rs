//! From binaries and raw profiles to a report. Counts are attributed first, and added up last.
//!
//! 1. `inventory` splits the binaries into units, which each write one kind of profile, and puts those
//!    into the `layer`s that `llvm-cov` can each map in one run. `files` tells which paths are one file.
//! 2. `matching` gives each profile to the one unit that it was counted in.
//! 3. `measured` runs `llvm-cov` on a layer, and `export` reads what it says of each instance.
//!    `early_exits` mends what clang gets wrong after an `if constexpr`.
//! 4. `instance` finds what one instance counted itself, less what is `nested` in it and what `markers`
//!    exclude, and `tally` adds the instances up by side.
//!
//! `collect` drives all this.

mod collect;
mod demangle;
mod early_exits;
mod export;
mod files;
mod filter;
mod instance;
mod inventory;
mod kernels;
mod layer;
mod lines;
pub(crate) mod markers;
mod matching;
mod measured;
mod naming;
mod nested;
mod notes;
mod syntax;
mod tally;
mod unit;
mod unmeasured;
mod waves;

pub use collect::{Request, report};
pub use filter::Filter;
pub(crate) use filter::Verdict;
pub use inventory::Input;
