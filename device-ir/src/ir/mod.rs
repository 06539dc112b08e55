//! LLVM's IR as text. What the rewrite needs is parsed into types, and all else is kept as it was
//! written, so that any release reads back its own dialect.

mod attributes;
mod body;
mod edges;
mod edit;
mod function;
mod instruction;
mod link;
mod lists;
mod locations;
mod metadata;
mod module;
mod named_types;
mod parameters;
mod read;
mod relay;
mod second_body;
mod tokens;
mod types;
mod use_order;
mod value;
mod variable;

pub(crate) use attributes::Attributes;
pub(crate) use body::Body;
pub(crate) use edit::{Builder, Edits};
pub(crate) use function::{Block, Function, Place};
pub(crate) use instruction::{Callee, Instruction, Operation};
pub(crate) use locations::{Locations, without_locations};
pub(crate) use metadata::{Nodes, without_profile};
pub(crate) use module::{Module, Symbol};
pub(crate) use named_types::NamedTypes;
pub(crate) use parameters::Parameter;
pub(crate) use tokens::prefix_globals;
pub(crate) use types::Type;
pub(crate) use use_order::with_local_use_orders;
pub(crate) use value::Value;
pub(crate) use variable::Variable;

/// The address space of a GPU's global memory, for both vendors.
pub(crate) const GLOBAL_MEMORY: u32 = 1;

#[cfg(test)]
mod tests;
