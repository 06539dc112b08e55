//! The last drain before HSA ends, by `hsa_shut_down` or by its static destructors.

use crate::amd::life_cycle::{Event, HSA};
use crate::amd::source;
use crate::amd::source::wait::{self, Moment};
use crate::os::process;
use crate::request::Occasion;
use crate::{drain, guest};

/// Drains everything while HSA still works, and leaves it closed.
pub fn drain_and_close() {
    HSA.apply(Event::Reopen);
    let wait = |deadline| wait::for_kernels(Moment::ShutDown, deadline);
    drain::wait_for_kernels(Occasion::Exit, &wait);
    source::retire_all();
    source::close();
}

/// Has a drain run at exit just before HSA's static destructors, unless one is sure to already.
///
/// The modules' own last drains serve for an HSA that was loaded before them. One that was loaded
/// later is torn down first, and calls no hook as it goes. A handler registered now runs before that.
pub fn guard_teardown() {
    extern "C" fn before_teardown() {
        guest::enter_to_write(drain::run_at_exit);
        guest::enter(source::close);
    }
    if !HSA.apply(Event::TeardownGuarded).is_teardown_guarded {
        process::at_exit(before_teardown);
    }
}
