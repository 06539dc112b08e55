//! Runs code on the interpreter, with expected values from arithmetic or from the CPU.

mod compile;
mod cross_lane;
mod garbage;
mod generated;
mod math;
mod matrix;
mod memory;
mod programs;
mod scalar;
mod snippets;
mod values;
mod vector;
