//! HSA: the agents (CPUs and GPUs), the code that is loaded on them, and their queues.

pub mod abi;
pub mod batch;
mod library;
mod loader;
mod queue;
mod signal;

pub use abi::Hsa;
pub use library::{Agent, LIBRARY};
pub use loader::{CodeObject, Executable, JustFrozen, Loader, Symbol};
pub use queue::{Barrier, Queue};
