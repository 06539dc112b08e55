//! One load of instrumented code in one context.

use super::trouble::Trouble;
use super::unit::{self, Unit};
use crate::cuda::bindings::{CuContext, CuLibrary, CuModule, Entered, Queries};
use crate::ledger::Ledger;
use crate::modules::Module;
use crate::request::Request;
use std::sync::Arc;

/// The two forms in which a program gives code to the driver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    /// Belongs to one context.
    Module(CuModule),
    /// Belongs to none: the driver loads it into each context that needs it, and says nothing when it does.
    Library(CuLibrary),
}

pub struct Load {
    pub code: Code,
    pub context: CuContext,
    /// Tells the context from a later one with the same handle. `None` if it had faulted already.
    context_id: Option<u64>,
    pub owner: Arc<Module>,
    /// Looked up at the first drain.
    units: Option<Vec<Unit>>,
    ledger: Ledger,
}

impl Load {
    pub fn new(driver: &dyn Queries, code: Code, context: CuContext, owner: Arc<Module>) -> Self {
        Self {
            code,
            context,
            context_id: driver.context_id(context).ok(),
            owner,
            units: None,
            ledger: Ledger::default(),
        }
    }

    /// Whether its context still exists. One in which a kernel has faulted does.
    pub fn is_alive(&self, driver: &dyn Queries) -> bool {
        match driver.context_id(self.context) {
            Ok(id) => self.context_id == Some(id),
            Err(status) => status.is_fault(),
        }
    }

    /// Settles every unit, even after one has failed, and gives the first failure.
    pub fn settle(&mut self, context: &Entered, request: &Request) -> Result<(), Trouble> {
        if !request.covers(&self.owner) {
            return Ok(());
        }
        if self.units.is_none() {
            let module = match self.code {
                Code::Module(module) => module,
                Code::Library(library) => context.module_of(library)?,
            };
            self.units = Some(unit::find_all(context, module)?);
        }
        let mut outcome = Ok(());
        for unit in self.units.iter().flatten() {
            outcome = outcome.and(unit.settle(&mut self.ledger, &self.owner, context, request));
        }
        outcome
    }
}
