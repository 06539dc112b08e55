//! The core's one entry point, to which each module's staticlib sends its events.
#![allow(unsafe_code)]

use crate::log::warning;
use crate::modules::host_runtime::{self, HostRuntime};
use crate::request::{Action, Occasion, Request, Scope};
use crate::{amd, discovery, drain, guest, modules, settings, triggers};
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
    let take_note = || match event {
        // SAFETY: `module` is valid until its `CLOSE`, in which `modules::close` drops the result.
        event::OPEN => open(caller, unsafe { HostRuntime::of(module) }, is_first),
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
    };
    let succeeded = match event {
        event::CLOSE => {
            let succeeded = guest::enter_to_write(|| triggers::exit::module_closing(caller));
            // Apart, so that a module is forgotten even if its drain has panicked.
            let _ = guest::try_enter(|| modules::close(caller));
            succeeded
        }
        // SAFETY: `module` is valid.
        event::COLLECT if unsafe { host_runtime::is_calling(module) } => true,
        event::COLLECT => guest::enter_to_write(|| {
            if !first.is_null() {
                modules::host_counts_written(caller);
            }
            asked(Action::Write, Scope::Everything)
        }),
        event::DUMP => guest::enter_to_write(|| {
            let succeeded = asked(Action::Write, Scope::Everything);
            modules::set_dumped(caller, true);
            succeeded
        }),
        event::RESET => guest::enter_to_write(|| {
            let succeeded = asked(Action::Discard, Scope::GovernedBy(caller));
            modules::set_dumped(caller, false);
            modules::host_counts_reset(caller);
            succeeded
        }),
        _ => guest::try_enter(take_note).is_ok(),
    };
    if succeeded { 0 } else { -1 }
}

fn open(id: usize, runtime: HostRuntime, is_first: bool) {
    settings::get();
    modules::open(id, runtime);
    triggers::module_opened(is_first);
    if is_first {
        drain::before_each(discovery::look_again);
        amd::hooks::first_module_opened();
    }
    discovery::look_again();
    discovery::look_again_as_exit_begins();
}
