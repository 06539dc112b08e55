//! The ways to find images. Each hands what it finds to `ledger::settle`.

use crate::drain::{Occasion, Request};
use std::time::Instant;

pub trait Source: Sync {
    /// Whether the program has started this GPU runtime. Asking starts nothing and takes no lock.
    fn is_started(&self) -> bool;

    /// Waits for the kernels launched so far, and says whether they finished in time.
    fn wait(&self, occasion: Occasion, deadline: Instant) -> bool;

    /// Settles every image that the request covers, reports each failure, and says whether there
    /// was none. Also called when the runtime has not been started.
    fn drain(&self, request: &Request) -> bool;
}

pub static ALL: &[&dyn Source] = &[&crate::amd::source::Amd, &crate::cuda::source::Cuda];
