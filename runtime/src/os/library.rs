//! Binds the functions of a library that the process already has: HSA, HIP or CUDA's driver.

use super::loaded::{self, Object};
use crate::failure::{Failure, failure};
use libloading::os::unix::Library;
use std::ffi::{CStr, OsStr, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;

/// A library that we never close, so that its functions outlive any `dlclose` of the program's.
pub struct KeptLibrary(ManuallyDrop<Library>);

impl KeptLibrary {
    /// Opens the loaded library whose file name starts with `stem` (the one around `address`, if that
    /// is given). It loads nothing and searches no path, so it is the copy that the program uses,
    /// however privately. This takes the dynamic loader's lock, so the caller must hold none of ours.
    pub fn open(stem: &str, address: Option<usize>) -> Option<Self> {
        let path = loaded::path_of(stem, address)?;
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
        // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so no initialiser runs.
        let library = unsafe { Library::open(Some(OsStr::from_bytes(&path)), flags) };
        Some(Self(ManuallyDrop::new(library.ok()?)))
    }

    /// All the libraries in which an import is looked up, in that order.
    pub fn global_scope() -> Self {
        // SAFETY: `dlsym` takes this in place of a handle, and it is never given to `dlclose`.
        Self(ManuallyDrop::new(unsafe {
            Library::from_raw(libc::RTLD_DEFAULT)
        }))
    }

    /// A failure leaves nothing in `dlerror` for the program to find.
    pub fn address_of(&self, name: &CStr) -> Option<usize> {
        // SAFETY: the symbol is read as an address, which is true of every symbol.
        let address = *unsafe { self.0.get::<*mut c_void>(name) }.ok()?;
        (!address.is_null()).then(|| address.expose_provenance())
    }

    /// What an import of `name` gets, which may be in a library that was loaded ahead of this one. The
    /// executable only leads to its own import, so it is passed over, as is a library that `is_rival`.
    pub fn imported_address_of(&self, name: &CStr, is_rival: fn(&Object) -> bool) -> Option<usize> {
        let own = self.address_of(name)?;
        let is_elsewhere = |&address: &usize| {
            !loaded::any(&|object| {
                (object.is_executable || is_rival(object)) && object.holds(address)
            })
        };
        let first = Self::global_scope().address_of(name);
        Some(first.filter(is_elsewhere).unwrap_or(own))
    }

    /// # Safety
    /// `Function` must be a pointer to a function with the signature that `name` has in the library.
    pub unsafe fn function<Function: Copy>(&self, name: &CStr) -> Option<Function> {
        const { assert!(size_of::<Function>() == size_of::<usize>()) };
        // SAFETY: the address is not null, stays mapped, and is of the type that the caller names.
        Some(unsafe { std::mem::transmute_copy(&self.address_of(name)?) })
    }
}

/// Declares a table of C functions, and `bind`, which looks them all up in a library.
///
/// A function that is missing makes `bind` fail, unless its line ends in `= VALUE`: calls of it then
/// give that value. `tests-host/tests/runtime_headers.rs` compares each line with the vendor's header.
macro_rules! functions {
    (
        $(#[$attribute:meta])*
        pub struct $table:ident {
            $($name:ident: fn($($argument:ty),*) $(-> $result:ty)? $(= $if_missing:expr)?,)*
        }
    ) => {
        $(#[$attribute])*
        #[allow(non_snake_case)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            pub fn bind(library: &$crate::os::library::KeptLibrary) -> $crate::failure::Result<Self> {
                Ok(Self {$($name: {
                    const NAME: &std::ffi::CStr = $crate::os::library::terminated(concat!(stringify!($name), "\0"));
                    // SAFETY: the field has the signature in the vendor's header, as a test checks.
                    let found = unsafe { library.function(NAME) };
                    functions!(@or found, $name, ($($argument),*) $(-> $result)? $(= $if_missing)?)
                },)*})
            }
        }
    };
    (@or $found:ident, $name:ident, ($($argument:ty),*) -> $result:ty = $if_missing:expr) => {{
        unsafe extern "C" fn missing($(_: $argument),*) -> $result {
            $if_missing
        }
        $found.unwrap_or(missing as unsafe extern "C" fn($($argument),*) -> $result)
    }};
    (@or $found:ident, $name:ident, $($signature:tt)*) => {
        $found.ok_or_else(|| $crate::os::library::lacks(stringify!($name)))?
    };
}

/// Declares constants under their names in a vendor's header. The same test compares their values.
macro_rules! constants {
    ($($(#[$attribute:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$attribute])* #[allow(non_upper_case_globals)] pub const $name: $type = $value;)*
    };
}

pub(crate) use {constants, functions};

pub const fn terminated(name: &str) -> &CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name must end in its only zero byte"),
    }
}

pub fn lacks(function: &str) -> Failure {
    failure!("the GPU runtime has no function {function}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::c_int;

    functions! {
        pub struct Optional {
            abs: fn(c_int) -> c_int = -1,
            no_such_function: fn(c_int) -> c_int = -1,
        }
    }

    functions! {
        pub struct Required {
            no_such_function: fn(),
        }
    }

    #[test]
    fn a_missing_function_gives_its_value_or_fails_the_binding() {
        let library = KeptLibrary::open("libc.so", None).unwrap();
        let bound = Optional::bind(&library).unwrap();
        // SAFETY: neither takes a pointer, and `dlerror` takes nothing.
        unsafe {
            assert_eq!([(bound.abs)(-5), (bound.no_such_function)(-5)], [5, -1]);
            assert!(libc::dlerror().is_null());
        }
        assert_eq!(
            Required::bind(&library)
                .map(|bound| bound.no_such_function)
                .err(),
            Some(lacks("no_such_function"))
        );
    }

    #[test]
    fn a_library_that_is_not_loaded_stays_so() {
        assert!(KeptLibrary::open("libresolv.so", None).is_none());
    }
}
