//! HSA: the agents (CPUs and GPUs), the code that is loaded on them, and their queues.

pub mod abi;
pub mod batch;
pub mod copy;
pub mod faults;
pub mod later_abi;
mod library;
mod loader;
mod queue;
mod signal;

pub use abi::Hsa;
pub use library::{Agent, LIBRARY, Library};
pub use loader::{CodeObject, Executable, JustFrozen, Loader, Symbol};
pub use queue::{Barrier, Queue};
