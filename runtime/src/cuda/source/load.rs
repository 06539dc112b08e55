//! One load of instrumented code in one context.

use super::trouble::Trouble;
use super::unit::{self, Unit};
use super::visit::Visitor;
use crate::cuda::bindings::runtime::Stub;
use crate::cuda::bindings::{CuContext, CuLibrary, CuModule, Entered, Queries};
use crate::ledger::Ledger;
use crate::modules::Module;
use crate::os::threads::lock;
use crate::request::Request;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// The forms in which we come to know of code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    /// Belongs to one context.
    Module(CuModule),
    /// Belongs to none: the driver loads it into each context that needs it, and says nothing when it does.
    Library(CuLibrary),
    /// The same, behind a late CUDA runtime. This is the handle that the runtime gave as it was registered.
    FatBinary(usize),
}

/// A context, told from a later one with the same handle.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub context: CuContext,
    /// `None` if it had faulted already.
    id: Option<u64>,
}

pub struct Load {
    pub code: Code,
    pub place: Place,
    pub owner: Arc<Module>,
    /// For a fat binary, one of its kernels.
    stub: Option<Stub>,
    /// False while the code only *may* be there. To find out loads it.
    is_certain: AtomicBool,
    /// Locked only under the right to visit.
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// Looked up at the first drain.
    units: Option<Vec<Unit>>,
    ledger: Ledger,
}

impl Place {
    pub fn new(driver: &dyn Queries, context: CuContext) -> Self {
        let id = driver.context_id(context).ok();
        Self { context, id }
    }

    /// One in which a kernel has faulted does.
    pub fn exists(self, driver: &dyn Queries) -> bool {
        match driver.context_id(self.context) {
            Ok(id) => self.id == Some(id),
            Err(status) => status.is_fault(),
        }
    }
}

impl Load {
    pub fn new(code: Code, place: Place, owner: Arc<Module>, stub: Option<Stub>) -> Self {
        Self {
            code,
            place,
            owner,
            stub,
            is_certain: AtomicBool::new(false),
            progress: Mutex::default(),
        }
    }

    pub fn is_certain(&self) -> bool {
        self.is_certain.load(Ordering::Relaxed)
    }

    pub fn make_certain(&self) {
        self.is_certain.store(true, Ordering::Relaxed);
    }

    /// Settles every unit, even after one has failed, and gives the first failure.
    pub fn settle(&self, visitor: &mut Visitor, request: &Request) -> Result<(), Trouble> {
        let Progress { units, ledger } = &mut *lock(&self.progress);
        if units.is_none() {
            *units = self.find_units(visitor)?;
        }
        let mut outcome = Ok(());
        for unit in units.iter().flatten() {
            let settled = unit.settle(ledger, &self.owner, visitor, self.place.context, request);
            outcome = outcome.and(settled);
        }
        outcome
    }

    /// `None` if this is no load after all.
    fn find_units(&self, visitor: &mut Visitor) -> Result<Option<Vec<Unit>>, Trouble> {
        let (code, stub, is_certain) = (self.code, self.stub, self.is_certain());
        let find = move |context: &Entered| {
            let module = match (code, stub) {
                (Code::Module(module), _) => Ok(module),
                (Code::Library(library), _) => context.module_of(library),
                (Code::FatBinary(_), stub) => context.module_behind(stub.expect("it has a kernel")),
            };
            match module {
                // What cannot be loaded there, for want of memory or of code for that GPU, has not run there.
                Err(status) if !is_certain && !status.is_fault() => Ok(None),
                module => Ok(Some(unit::find_all(context, module?)?)),
            }
        };
        let units = visitor.visit(self.place.context, find)?;
        Ok(units.inspect(|_| self.make_certain()))
    }
}
