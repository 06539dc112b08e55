//! An AMD GPU for machines without one.
//!
//! Preloaded into a program, this library stands in for the `amdkfd` kernel driver and for the chips
//! behind it. The ROCm libraries run above it unmodified. It does nothing until the program opens
//! `/dev/kfd`.

mod abi;
mod address_space;
mod buffer;
mod copy_kernels;
mod driver;
mod events;
mod exports;
mod gpu;
mod interpose;
mod kfd;
mod queue;
mod report;
mod rocm;
mod shared_memory;
mod statistics;
mod sys;
mod topology;
mod watcher;
