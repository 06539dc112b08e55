//! Removes what LLVM's instrumentation does beside counting.
//!
//! LLVM 23 stores the wave's size in a function's record on every entry. It is a constant, so it
//! goes into the record's initializer instead. Timestamps are dropped: no GPU has their function.

use super::sites::{Body, Site};
use crate::error::Error;
use crate::ir::{Edits, Module, Value};
use std::collections::BTreeMap;

pub(super) fn remove(module: &mut Module) -> Result<(), Error> {
    let mut sizes = BTreeMap::new();
    for symbol in module.definitions() {
        let body = Body::of(module, symbol)?;
        let mut edits = Edits::new(body.function);
        for (at, site) in body.sites {
            match site {
                Site::WaveSize { record, size } => _ = sizes.insert(record, size),
                Site::Timestamp => {}
                Site::Increment(_) | Site::Cover(_) => continue,
            }
            edits.remove(at);
        }
        edits.apply(module.function_mut(symbol))?;
    }
    for (record, size) in sizes {
        let record = module.variable(record);
        let mut fields = record.elements()?;
        // No other field has its type.
        let field = fields.iter_mut().find(|field| field.ty == size.ty);
        *field.ok_or_else(|| record.error("a field for the wave's size"))? = size;
        module.set_variable(record.with_initializer(&Value::structure(&fields))?);
    }
    Ok(())
}
