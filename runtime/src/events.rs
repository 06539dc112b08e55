//! The core's one entry point, to which each module's staticlib sends its events.
#![allow(unsafe_code)]

use crate::log::warning;
use crate::modules::host_runtime::HostRuntime;
use crate::request::{Action, Occasion, Request, Scope};
use crate::{amd, cuda, drain, guest, modules, settings, triggers};
use gpu_pgo_contract::core_events::{CoreFunction, HostModule, event};
use std::ffi::{CStr, c_int, c_void};

const _: CoreFunction = gpu_pgo_core_event;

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
            // SAFETY: `module` is valid until its `CLOSE`, in which `modules::close` drops the result.
            modules::open(caller, unsafe { HostRuntime::of(&*module) });
            triggers::module_opened(is_first);
            amd::hooks::module_opened(is_first);
            cuda::hooks::module_opened(is_first);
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
        event::SHADOW => {
            modules::with_hip_symbols(caller, |symbols| symbols.add_shadow(first.addr()))
        }
        event::TABLE_NAME => modules::with_hip_symbols(caller, |symbols| {
            symbols.add_table(text(second).unwrap_or_default(), first.addr())
        }),
        event::KERNEL_NAME => modules::with_hip_symbols(caller, |symbols| {
            symbols.add_kernel(text(first).unwrap_or_default())
        }),
        _ => warning!(
            "a module was built with a newer gpu-pgo than the first that this process loaded, and may lose device counts"
        ),
    });
    if succeeded { 0 } else { -1 }
}
