//! Chooses the stand-ins that callers get, by their imports and from `dlsym`.

use super::names::{self, Call};
use super::{stand_ins, uses};
use crate::cuda::bindings::Driver;
use crate::cuda::bindings::runtime::{self, Runtime};
use crate::cuda::life_cycle::CUDA;
use crate::os::loaded::{self, Object};
use crate::os::patch::Redirect;
use std::ffi::CStr;

/// The address to give a caller that asked `dlsym` for `name` and would have got `real`.
pub fn intercept(name: &CStr, real: usize) -> usize {
    let Some(call) = Call::of_driver(name).filter(|_| real != 0) else {
        return real;
    };
    if call == Call::LookUp {
        runtime::note_look_up(name);
    }
    stand_ins::for_function(real, call, None)
}

pub fn redirects() -> Vec<Redirect> {
    let Some(driver) = Driver::find() else {
        return Vec::new();
    };
    let mut redirects = Vec::new();
    for (name, call) in names::exported(&names::DRIVER_CALLS) {
        if let Some(real) = driver.imported_address_of(&name) {
            redirects.push(Redirect {
                name,
                function: stand_ins::for_function(real, call, None),
                only_for: None,
            });
        }
    }
    // A runtime starts the driver as it looks up its functions, so until then none can be late.
    uses::look_for_start();
    if CUDA.get().is_started() {
        add_for_late_runtimes(&mut redirects);
    }
    redirects
}

/// What follows `.so.` in a runtime's file name, such as 12. Imports are bound by that as well as by name.
fn version(file_name: &[u8]) -> Option<u32> {
    let name = str::from_utf8(file_name).ok()?;
    let (_, numbers) = name.strip_prefix(runtime::LIBRARY)?.split_once(".so.")?;
    numbers.split('.').next()?.parse().ok()
}

/// A process may have several runtimes, and each caller must stay with its own.
fn add_for_late_runtimes(redirects: &mut Vec<Redirect>) {
    let mut found = Vec::new();
    loaded::for_each(&mut |object| {
        if object.is_named(runtime::LIBRARY) {
            found.push((object.extent(), version(object.file_name())));
        }
    });
    for (extent, own) in &found {
        let Some(runtime) = Runtime::unwatched(extent.clone()) else {
            continue;
        };
        let is_unique = found.iter().filter(|(_, other)| other == own).count() == 1;
        let unique_version = own.filter(|_| is_unique);
        for (name, call) in names::exported(&names::RUNTIME_CALLS) {
            let Some(real) = runtime.imported_address_of(&name) else {
                continue;
            };
            // A slot that is yet to be bound points into its own object.
            let will_be_bound = move |caller: &Object, held| {
                let mut versions = caller.needed().filter_map(version);
                caller.holds(held) && versions.any(|needed| Some(needed) == unique_version)
            };
            redirects.push(Redirect {
                name,
                function: stand_ins::for_function(real, call, Some(runtime)),
                only_for: Some(Box::new(move |caller, held| {
                    held == real || will_be_bound(caller, held)
                })),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtimes_version_is_in_its_name() {
        for (name, expected) in [
            ("libcudart.so.13", Some(13)),
            ("libcudart.so.12.9.79", Some(12)),
            ("libcudart-9335f6a2.so.12", Some(12)),
            ("libcudart.so", None),
            ("libc.so.6", None),
        ] {
            assert_eq!(version(name.as_bytes()), expected, "{name}");
        }
    }
}
