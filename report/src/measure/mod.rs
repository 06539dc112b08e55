//! From binaries and raw profiles to a report.
//!
//! 1. `layer` splits the binaries into layers, which `llvm-cov` can each map in one run.
//! 2. `matching` gives each profile to the layer that it was counted in.
//! 3. `measured` runs `llvm-cov` on a layer, and `export` reads the result into the model.
//! 4. `collect`, which drives all this, adds the layers up by side.

mod collect;
mod demangle;
mod export;
mod filter;
mod layer;
mod matching;
mod measured;
mod notes;
mod unmeasured;
mod waves;

pub use collect::{Input, Request, report};
pub use filter::Filter;
pub(crate) use filter::Verdict;
