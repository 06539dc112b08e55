//! The core's one entry point, to which each module's staticlib sends its events.
#![allow(unsafe_code)]

use crate::drain::{self, Action, Occasion, Request, Scope};
use crate::guest;
use crate::interface::{HostModule, event};
use crate::modules;
use crate::modules::host_runtime::HostRuntime;
use crate::settings;
use crate::triggers;
use std::ffi::{CStr, c_int, c_void};

/// # Safety
/// `module` must stay valid until its `CLOSE` event has returned, and the other pointers must be
/// null or what `event` calls for.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpu_pgo_core_event(
    module: *const HostModule,
    event: u32,
    first: *const c_void,
    second: *const c_void,
) -> c_int {
    let is_first = guest::claim_first();
    let caller = module.addr();
    let text = |pointer: *const c_void| {
        // SAFETY: only called on the pointers that the event defines as C strings.
        (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) }.to_bytes())
    };
    let asked = |action, scope| {
        drain::run(&Request {
            occasion: Occasion::Asked,
            action,
            scope,
        })
    };
    let mut succeeded = true;
    guest::enter(|| match event {
        event::OPEN => {
            settings::get();
            // SAFETY: `modules::close` drops it, before the module goes.
            modules::open(caller, unsafe { HostRuntime::of(&*module) });
            triggers::module_opened(is_first);
        }
        event::CLOSE => {
            triggers::exit::module_closing(caller);
            modules::close(caller);
        }
        event::COLLECT => succeeded = asked(Action::Write, Scope::Everything),
        event::DUMP => {
            succeeded = asked(Action::Write, Scope::Everything);
            modules::set_dumped(caller, true);
        }
        event::RESET => {
            succeeded = asked(Action::Discard, Scope::GovernedBy(caller));
            modules::set_dumped(caller, false);
        }
        event::SET_FILE_NAME => modules::set_pattern(caller, text(first)),
        event::SHADOW => modules::hip_symbols::add_shadow(caller, first.addr()),
        event::TABLE_NAME => {
            modules::hip_symbols::add_table(caller, first.addr(), text(second).unwrap_or_default());
        }
        event::KERNEL_NAME => {
            modules::hip_symbols::add_kernel(caller, text(first).unwrap_or_default())
        }
        _ => warn!(
            "a module was built with a newer gpu-pgo than the first that this process loaded, and may lose device counts"
        ),
    });
    if succeeded { 0 } else { -1 }
}
