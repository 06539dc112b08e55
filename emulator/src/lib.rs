//! An AMD GPU for machines without one.
