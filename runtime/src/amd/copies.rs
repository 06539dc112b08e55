//! A second copy of HSA, as when a Python wheel brings one and an extension loads the system's. We work
//! with the first alone, and say so if the other is used.

use super::bindings::hsa::{LIBRARY, Library};
use crate::log::warning;
use crate::os::loaded;
use once_cell::race::OnceBox;

static SECOND: OnceBox<(Library, String)> = OnceBox::new();

/// Looks for one, and says whether `first` is the only copy.
pub fn is_only(first: &Library) -> bool {
    let mut copies = loaded::addresses_of(LIBRARY).into_iter();
    let Some(other) = copies.find(|&address| !first.holds(address)) else {
        return true;
    };
    let path = loaded::object_holding(other).unwrap_or_default().path;
    let bind = || {
        Some((
            Library::bind(Some(other))?,
            String::from_utf8_lossy(&path).into(),
        ))
    };
    let _ = SECOND.get_or_try_init(|| bind().map(Box::new).ok_or(()));
    false
}

/// Says whether no second copy is running.
pub fn check() -> bool {
    let running = SECOND.get().filter(|(second, _)| second.hsa.is_started());
    if let Some((_, path)) = running {
        warn_of(path);
    }
    running.is_none()
}

pub fn warn_of(path: &str) {
    warning!(
        "the process runs a second copy of HSA, {path}, whose device counts are not collected"
    );
}
