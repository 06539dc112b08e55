//! Gives hot kernels a copy of their code, with their usual launch values as constants.
//!
//! ```text
//! kernel(n, …):  if n == 64 and the block has 256 threads: the copy, optimised again with those constants
//!                else:                                     the code of a plain build
//! ```
//!
//! It starts from two optimised forms of a unit. The *plain* one has seen no profile, and all code comes
//! from it. The *weighted* one is LLVM's build with the profile, and only says what is hot.

mod choice;
mod copy;
mod fit;
mod flow;
mod frequency;
mod join;
mod long_loops;
mod loops;
mod plan;
mod reads;
mod savings;
mod specialiser;
mod unit;
mod verdict;

pub use fit::Resources;
pub use specialiser::{Compiler, Specialised};
pub use verdict::{Folded, Folding, Reason, Use, Verdict};

use crate::error::Error;
use crate::ir::{Module, with_local_use_orders};
use gpu_pgo_contract::launch_values::LaunchValues;
use gpu_pgo_contract::vendor::Vendor;
use specialiser::Specialiser;
use unit::Unit;

pub fn specialise(
    [plain_ir, weighted_ir]: [&str; 2],
    recorded: &LaunchValues,
    vendor: Vendor,
    compiler: &dyn Compiler,
) -> Result<Specialised, Error> {
    let plain_ir = &with_local_use_orders(plain_ir);
    let (plain, weighted) = (Module::read(plain_ir)?, Module::read(weighted_ir)?);
    let (plain, weighted) = (&Unit::new(&plain, vendor), &Unit::new(&weighted, vendor));
    Specialiser::new(plain_ir, plain, compiler).run(weighted, recorded)
}

/// What the front end has made with a profile, as it would have without.
pub fn without_profile(ir: &str) -> String {
    crate::ir::without_profile(ir)
}
