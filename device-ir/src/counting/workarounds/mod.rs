//! Keeps a counted unit clear of faults in LLVM and in `ptxas`.
//!
//! Each says which releases have the fault and how it shows. It can go when none of those is
//! supported any more. A release that is not named was not seen to have it.

pub(super) mod bitmaps;
pub(super) mod irreducible;
pub(super) mod tail_calls;
pub(super) mod uniformity;
pub(super) mod variables;
