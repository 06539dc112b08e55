//! Mends the host's half of a relocatable HIP unit.
//!
//! clang 23 registers such a unit's counters in a list of constructors of its own. If the unit has
//! other constructors, the two lists collide, one is renamed, and the back end refuses it.

use crate::llvm::{Linkage, Module, Value};

const LIST: &str = "llvm.global_ctors";

pub(crate) fn merge_lists(module: Module) {
    let mut lists = module.globals();
    lists.retain(|global| global.name().starts_with(LIST));
    if lists.len() < 2 {
        return;
    }
    let initializers = lists.iter().filter_map(|list| list.initializer());
    let entries: Vec<Value> = initializers.flat_map(Value::elements).collect();
    lists.into_iter().for_each(Value::erase);
    if let Some(first) = entries.first() {
        let merged = module.add_global_in(0, LIST, first.ty().const_array(&entries));
        merged.set_linkage(Linkage::APPENDING);
    }
}
