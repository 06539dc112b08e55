//! Launch values: which a kernel has, and the code that records them.

mod kernels;
mod record;
mod sources;

pub(crate) use kernels::{AXES, kernels, place_intrinsics};
pub(crate) use record::record;
pub(crate) use sources::sources;
