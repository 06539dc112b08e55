//! What a drain needs of each GPU vendor.

use crate::log::warning;
use crate::request::{Occasion, Request};
use crate::settings;
use std::time::Instant;

/// A way to find images. It keeps a [`Ledger`](crate::ledger::Ledger) for each load that it finds.
pub trait Source: Sync {
    /// Whether the program has started this GPU runtime. Asking starts nothing and takes no lock.
    fn is_started(&self) -> bool;

    /// Waits for the kernels launched so far, and says whether they finished in time.
    fn wait(&self, occasion: Occasion, deadline: Instant) -> bool;

    /// Settles every image that the request covers, reports each failure, and says whether there
    /// was none. Also called when the runtime has not been started.
    fn drain(&self, request: &Request) -> bool;
}

pub fn warn_of_running_kernel() {
    let limit = settings::get().wait;
    warning!(
        "a kernel is still running after {limit:?}, so only the counts that it has stored are written; GPU_PGO_WAIT sets that time"
    );
}
