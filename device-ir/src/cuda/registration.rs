//! Removes what LLVM adds for a profile runtime on the device, which CUDA does not have.

use crate::llvm::{Linkage, Module, Value};

/// Callers come before what they call.
const FUNCTIONS: [&str; 5] = [
    "__llvm_profile_init",
    "__llvm_profile_register_functions",
    "__llvm_profile_register_function",
    "__llvm_profile_register_names_function",
    "__llvm_profile_runtime_user",
];

const PROFILE_PREFIXES: [&str; 6] = [
    "__llvm_profile_",
    "__llvm_prf_",
    "__llvm_coverage_",
    "__covrec_",
    "__profd_",
    "__profc_",
];

pub(super) fn remove(module: Module) {
    let for_profiles = |entry: Value| {
        let name = underlying(entry).name();
        name.starts_with("__profbm_")
            || PROFILE_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
    };
    drop_entries(module, "llvm.used", for_profiles);
    drop_entries(module, "llvm.compiler.used", for_profiles);
    drop_entries(module, "llvm.global_ctors", |entry| {
        for_profiles(entry.operand(1))
    });
    FUNCTIONS
        .iter()
        .filter_map(|name| module.function(name))
        .for_each(discard);
    module
        .global("__llvm_profile_runtime")
        .into_iter()
        .for_each(discard);
    // A record may point to its function through an alias, and PTX has none for a kernel.
    for alias in module.aliases() {
        if alias.name().ends_with(".local") {
            module.abandon_alias(alias);
        }
    }
}

/// Erases a global that only dead constants still use.
pub(crate) fn discard(global: Value) {
    global.replace_uses(global.ty().const_zero());
    global.erase();
}

fn underlying(pointer: Value) -> Value {
    match pointer.opcode() {
        Some(_) => underlying(pointer.operand(0)),
        None => pointer,
    }
}

/// The length of one of LLVM's lists is part of its type, so the list is made anew.
pub(crate) fn drop_entries(module: Module, name: &str, unwanted: impl Fn(Value) -> bool) {
    let Some(old) = module.global(name) else {
        return;
    };
    let mut entries = old.initializer().map(Value::operands).unwrap_or_default();
    entries.retain(|entry| !unwanted(*entry));
    let (space, section) = (old.ty().address_space(), old.section());
    old.erase();
    if let Some(first) = entries.first() {
        let list = module.add_private(space, first.ty().const_array(&entries));
        list.set_linkage(Linkage::APPENDING);
        list.set_name(name);
        list.set_section(&section);
    }
}
