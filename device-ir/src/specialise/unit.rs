//! A module, and what is looked up in it.

use crate::ir::{Module, NamedTypes, Nodes};
use gpu_pgo_contract::vendor::Vendor;

pub(super) struct Unit<'a> {
    pub(super) module: &'a Module,
    pub(super) vendor: Vendor,
    pub(super) types: NamedTypes,
    pub(super) nodes: Nodes<'a>,
}

impl<'a> Unit<'a> {
    pub(super) fn new(module: &'a Module, vendor: Vendor) -> Self {
        Self {
            module,
            vendor,
            types: NamedTypes::of(module),
            nodes: Nodes::of(module),
        }
    }
}
