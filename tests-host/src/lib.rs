//! What the end-to-end tests share: the environment of `cargo xtask env`, and a shell to use it in.

mod collatz;
mod combination;
mod counts;
mod isolation;
mod readers;
mod sandbox;
mod toolchain;

pub use collatz::steps_to_one_counters;
pub use combination::Combination;
pub use counts::Counts;
pub use isolation::isolated;
pub use readers::reader;
pub use sandbox::{Outcome, Sandbox};
pub use toolchain::{Toolchain, xtask};

use std::path::{Path, PathBuf};

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("tests-host lies inside the workspace")
}

/// A path below `fixtures/`.
pub fn fixture(name: &str) -> PathBuf {
    workspace().join("fixtures").join(name)
}
