//! Keeps a counted unit clear of faults in LLVM and in `ptxas`.
//!
//! Each says in which releases the fault was seen, and how it shows. It can go when none of those is
//! supported any more, and the random kernels of `docs/counters.md` are right without it.

pub(super) mod bitmaps;
pub(super) mod irreducible;
pub(super) mod nested_loops;
pub(super) mod recursion;
pub(super) mod tail_calls;
pub(super) mod uniformity;
pub(super) mod variables;
