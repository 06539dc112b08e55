//! Hooks on HSA's executables, queues and shut-down. None is on the path of a launch.
//!
//! They are installed in two ways. As HSA starts, it finds the core by `HSA_AMD_TOOL_PRIORITY` and
//! lets it edit the table behind its API, which reaches every caller. For an HSA that has started
//! already, or that loads no tools, the import slots of the libraries that call it are patched.
#![allow(unsafe_code)]

use crate::amd::bindings::hsa::abi::{
    self, ApiTable, CoreApiTable, HSA_STATUS_SUCCESS, Handle, Status,
};
use crate::amd::bindings::hsa::{self, Agent, Executable, Hsa, Queue};
use crate::amd::source::{self as amd, queues};
use crate::drain;
use crate::guest;
use crate::os::loaded;
use crate::os::process;
use crate::triggers::exit::Sign;
use std::ffi::c_char;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The two ways in which a call reaches a hook.
const TABLE: bool = true;
const IMPORT: bool = false;

/// While set, the table's hooks do the work and the imports' only pass calls on.
static IS_TOOL: AtomicBool = AtomicBool::new(false);
/// If so, HSA's static destructors run after those of every module that talks to us.
static CAME_BEFORE_US: AtomicBool = AtomicBool::new(false);

/// How many calls of `hsa_init` a tool has seen that no `hsa_shut_down` has balanced.
static STARTS: AtomicUsize = AtomicUsize::new(0);
static NEXT_INIT: AtomicUsize = AtomicUsize::new(0);
static NEXT_SHUT_DOWN: AtomicUsize = AtomicUsize::new(0);

/// Defines a hook for both ways. Its body runs with `$hsa` bound and with `$next`, a closure that
/// makes the real call.
macro_rules! hook {
    ($next_in_table:ident, fn $name:ident($($argument:ident: $type:ty),*) |$hsa:ident, $next:ident| $body:expr) => {
        static $next_in_table: AtomicUsize = AtomicUsize::new(0);

        unsafe extern "C" fn $name<const WAY: bool>($($argument: $type),*) -> Status {
            let Some($hsa) = Hsa::bound() else {
                return abi::HSA_STATUS_ERROR_NOT_INITIALIZED;
            };
            let next: unsafe extern "C" fn($($type),*) -> Status = match WAY {
                // SAFETY: `OnLoad` saved this function's entry in the table before it replaced it.
                TABLE => unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> Status>($next_in_table.load(Ordering::Acquire)) },
                IMPORT => $hsa.$name,
            };
            // SAFETY: the real function gets its caller's arguments.
            let $next = || unsafe { next($($argument),*) };
            if WAY == IMPORT && IS_TOOL.load(Ordering::Acquire) { $next() } else { $body }
        }
    };
}

hook!(NEXT_FREEZE, fn hsa_executable_freeze(executable: Handle, options: *const c_char) |_hsa, next| {
    let status = next();
    guest::enter(|| crate::triggers::gpu_in_use(Sign::CodeLoaded));
    if status == HSA_STATUS_SUCCESS {
        guest::enter(|| amd::saved::save(Executable(executable)));
    }
    status
});

hook!(NEXT_DESTROY, fn hsa_executable_destroy(executable: Handle) |hsa, next| {
    let _no_drain = guest::enter(|| hsa.is_started().then(|| amd::retire(hsa, Executable(executable))));
    next()
});

hook!(
    NEXT_QUEUE_CREATE,
    fn hsa_queue_create(
        agent: Handle, size: u32, kind: u32, callback: usize, data: usize,
        private_size: u32, group_size: u32, queue: *mut *mut abi::Queue
    ) |hsa, next| {
        let status = next();
        if status == HSA_STATUS_SUCCESS {
            guest::enter(|| {
                // SAFETY: HSA has stored the new queue, and the hook below removes it in time.
                queues::add(unsafe { Queue::new(hsa, *queue) }, Agent(agent));
                crate::triggers::gpu_in_use(Sign::QueueMade);
            });
        }
        status
    }
);

hook!(NEXT_QUEUE_DESTROY, fn hsa_queue_destroy(queue: *mut abi::Queue) |_hsa, next| {
    guest::enter(|| queues::remove(queue.addr()));
    next()
});

/// Only for imports; a tool is not bound, or is closed, until `OnLoad`.
unsafe extern "C" fn hsa_init() -> Status {
    let Some(hsa) = Hsa::bound() else {
        return abi::HSA_STATUS_ERROR_NOT_INITIALIZED;
    };
    // SAFETY: the program asked for this.
    amd::while_starting(hsa, || unsafe { (hsa.hsa_init)() })
}

/// Only for imports, which cannot tell whether a shut-down is the last.
unsafe extern "C" fn hsa_shut_down() -> Status {
    let Some(hsa) = Hsa::bound() else {
        return abi::HSA_STATUS_ERROR_NOT_INITIALIZED;
    };
    let is_ours =
        !IS_TOOL.load(Ordering::Acquire) && guest::enter(amd::drain_before_shut_down).is_some();
    // SAFETY: the program asked for this.
    let status = unsafe { (hsa.hsa_shut_down)() };
    if is_ours {
        if !hsa.is_started() {
            guest::enter(amd::forget_everything);
        }
        amd::reopen();
    }
    status
}

/// # Safety
/// `OnLoad` must have saved a function without arguments in `next`.
unsafe fn call(next: &AtomicUsize) -> Status {
    type Function = unsafe extern "C" fn() -> Status;
    // SAFETY: the caller vouches for it.
    unsafe { std::mem::transmute::<usize, Function>(next.load(Ordering::Acquire))() }
}

unsafe extern "C" fn init_in_table() -> Status {
    // SAFETY: `OnLoad` saved the entry that this replaces.
    let status = unsafe { call(&NEXT_INIT) };
    STARTS.fetch_add(usize::from(status == HSA_STATUS_SUCCESS), Ordering::SeqCst);
    status
}

/// ROCm 7.2 calls `OnUnload` when it already refuses every call, which would lose the counts of
/// the executables that are still alive. So they are drained ahead of the last shut-down.
unsafe extern "C" fn shut_down_in_table() -> Status {
    let one_fewer = |starts: usize| (starts > 1).then(|| starts - 1);
    let is_last = (STARTS.fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_fewer)).is_err();
    let is_ours =
        is_last && !amd::is_closed() && guest::enter(amd::drain_before_shut_down).is_some();
    // SAFETY: `OnLoad` saved the entry that this replaces.
    let status = unsafe { call(&NEXT_SHUT_DOWN) };
    // A start that raced with the first, or came from another tool, was not counted.
    if is_ours && STARTS.load(Ordering::SeqCst) > 0 {
        amd::reopen();
    }
    status
}

pub fn module_opened(is_first: bool) {
    if IS_TOOL.load(Ordering::Acquire) || Hsa::find(None).is_none() {
        return;
    }
    CAME_BEFORE_US.fetch_or(is_first, Ordering::Relaxed);
    let replacements = [
        (
            c"hsa_executable_freeze",
            hsa_executable_freeze::<IMPORT> as *const (),
        ),
        (
            c"hsa_executable_destroy",
            hsa_executable_destroy::<IMPORT> as _,
        ),
        (c"hsa_queue_create", hsa_queue_create::<IMPORT> as _),
        (c"hsa_queue_destroy", hsa_queue_destroy::<IMPORT> as _),
        (c"hsa_init", hsa_init as _),
        (c"hsa_shut_down", hsa_shut_down as _),
    ];
    // SAFETY: each hook has the signature of the function named, and the core is never unloaded.
    unsafe {
        loaded::callers::patch_imports(
            &|caller| caller.needs(hsa::LIBRARY),
            &replacements.map(|(name, hook)| (name, hook.addr())),
        )
    };
    close_before_destructors();
}

/// An HSA that was loaded after us is torn down at exit before our modules close, and has no way
/// to say so. This handler, being registered later still, runs just before that.
fn close_before_destructors() {
    extern "C" fn last_call() {
        guest::enter(|| {
            drain::run_at_exit();
            amd::close();
        });
    }
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !CAME_BEFORE_US.load(Ordering::Relaxed) && !IS_REGISTERED.swap(true, Ordering::Relaxed) {
        process::at_exit(last_call);
    }
}

/// Lower numbers are loaded first. Profilers use small ones, and some of them replace
/// `hsa_queue_create` without calling the old one.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 1000;

/// # Safety
/// HSA calls this as it starts, with its own table.
#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(
    table: *mut ApiTable,
    _version: u64,
    _failed: u64,
    _names: usize,
) -> bool {
    let attach = || {
        // SAFETY: HSA lends tools its table, and no other thread uses it yet. The size that the
        // table states is checked before any more of it is read.
        let core = unsafe {
            let core = (*table).core_;
            let size = core.cast::<u32>().add(1).read() as usize;
            (size >= size_of::<CoreApiTable>()).then(|| &mut *core)
        }?;
        // The table lies in the library, whatever that file is called.
        Hsa::find(Some(table.addr()))?;
        let replace = |slot: &mut usize, next: &AtomicUsize, hook: *const ()| {
            next.store(std::mem::replace(slot, hook.addr()), Ordering::Release);
        };
        replace(&mut core.hsa_init_fn, &NEXT_INIT, init_in_table as _);
        replace(
            &mut core.hsa_shut_down_fn,
            &NEXT_SHUT_DOWN,
            shut_down_in_table as _,
        );
        replace(
            &mut core.hsa_executable_freeze_fn,
            &NEXT_FREEZE,
            hsa_executable_freeze::<TABLE> as _,
        );
        replace(
            &mut core.hsa_executable_destroy_fn,
            &NEXT_DESTROY,
            hsa_executable_destroy::<TABLE> as _,
        );
        replace(
            &mut core.hsa_queue_create_fn,
            &NEXT_QUEUE_CREATE,
            hsa_queue_create::<TABLE> as _,
        );
        replace(
            &mut core.hsa_queue_destroy_fn,
            &NEXT_QUEUE_DESTROY,
            hsa_queue_destroy::<TABLE> as _,
        );
        STARTS.store(1, Ordering::SeqCst);
        IS_TOOL.store(true, Ordering::Release);
        queues::watch_from_the_start();
        amd::reopen();
        close_before_destructors();
        Some(())
    };
    guest::enter(attach).flatten().is_some()
}

/// HSA calls this in its last shut-down, and then restores its table.
#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    STARTS.store(0, Ordering::SeqCst);
    guest::enter(|| {
        if !amd::is_closed() && !Hsa::bound().is_some_and(Hsa::is_started) {
            warn!(
                "HSA was shut down without our seeing it, so the device counts that were not yet written are lost"
            );
        }
        amd::drain_before_shut_down();
        amd::forget_everything();
    });
}
