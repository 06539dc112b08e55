//! Spread counters: the cells that `fast` and `hit` count in, and how they fold back into LLVM's counters.
//!
//! [`SECTION`] holds one description for each unit, each aligned to 8 bytes:
//!
//! | Part | Fields |
//! | --- | --- |
//! | [`Header`] | u32 each: `spr1`, contents, cells, stride, copies, owners, terms, 0 |
//! | | the u64 address of the first copy |
//! | each owner | the u64 addresses of a function's counters and of its uniform counters (or 0) |
//! | each [`Term`] | u32 each: owner, counter index, cell, factor |
//!
//! The addresses are the linker's to fill in, so the rewrite puts them between the parts that it encodes.

mod description;
mod fold;

pub use description::{Contents, Header, OWNER_SIZE, Term};
pub use fold::{Read, Section, SpreadError, fold};

pub const SECTION: &str = "__gpu_pgo_spread";
/// The variable that holds all copies of a unit's cells.
pub const COPIES_VARIABLE: &str = "__gpu_pgo_copies";
