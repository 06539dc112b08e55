//! The identity under which each code object was saved. Its profiles are tagged with that, since two
//! sources may have kernels of one name and control flow.

use crate::amd::bindings::hsa::CodeObject;
use crate::os::threads::lock;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// By their addresses on the device. No other lock is taken under this one.
static IDENTITIES: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

pub fn get(object: &CodeObject) -> Option<u64> {
    lock(&IDENTITIES).get(&object.extent().start).copied()
}

pub fn set(object: &CodeObject, identity: u64) {
    lock(&IDENTITIES).insert(object.extent().start, identity);
}

/// For a new load, which may have the address of one that is gone.
pub fn forget(object: &CodeObject) {
    lock(&IDENTITIES).remove(&object.extent().start);
}
