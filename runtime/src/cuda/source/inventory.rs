//! The instrumented code that the program has given the driver, and the contexts that hold it.
//!
//! A module belongs to one context. A library belongs to none: the driver loads it into each
//! context that first needs it, and says nothing when it does.

use super::contexts::Contexts;
use super::unit::{Trouble, Unit};
use crate::cuda::bindings::{Context, Device, Driver, Library, Module, Status};
use crate::ledger;
use crate::modules;
use gpu_pgo_contract::cuda_unit::MARKER_KERNEL;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Code {
    Module(Module),
    Library(Library),
}

#[derive(Clone, Copy)]
pub enum Selection {
    Everything,
    Code(Code),
    Context(Context),
}

/// One load of instrumented code in one context.
pub struct Image {
    pub code: Code,
    pub owner: Arc<modules::Module>,
    /// Looked up at the first drain.
    pub units: Option<Vec<Unit>>,
    context: Context,
    /// Absent if the context had faulted.
    context_id: Option<u64>,
}

#[derive(Clone)]
struct KnownLibrary {
    library: Library,
    owner: Arc<modules::Module>,
    /// Not asked before the program uses the library, since the driver may have to unpack it.
    is_instrumented: Option<bool>,
    /// The program holds kernels of it, which it can launch in any context.
    has_kernels_out: bool,
}

pub struct Inventory {
    images: Vec<Image>,
    libraries: Vec<KnownLibrary>,
    pub contexts: Contexts,
    /// Streams that are being captured into graphs.
    pub captures: u32,
    pub has_given_up_at_exit: bool,
}

impl Selection {
    fn has_code(self, code: Code) -> bool {
        !matches!(self, Self::Code(selected) if selected != code)
    }

    fn has_context(self, context: Context) -> bool {
        !matches!(self, Self::Context(selected) if selected != context)
    }

    fn has(self, image: &Image) -> bool {
        self.has_code(image.code) && self.has_context(image.context)
    }
}

impl Image {
    pub fn load(&self) -> ledger::Load {
        let (Code::Module(Module(handle)) | Code::Library(Library(handle))) = self.code;
        ledger::Load {
            device: self.context.0 as u64,
            handle: handle as u64,
        }
    }

    fn is_alive(&self, driver: &Driver) -> bool {
        match driver.context_id(self.context) {
            Ok(id) => self.context_id == Some(id),
            Err(status) => status.is_fault(),
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        ledger::forget(self.load());
    }
}

fn owner_of(address: usize) -> Option<Arc<modules::Module>> {
    modules::module_holding(address).or_else(modules::main_module)
}

impl Inventory {
    pub const fn new() -> Self {
        Self {
            images: Vec::new(),
            libraries: Vec::new(),
            contexts: Contexts::new(),
            captures: 0,
            has_given_up_at_exit: false,
        }
    }

    /// `source` is the host address that it was loaded from. Says whether it is instrumented.
    pub fn module_loaded(&mut self, driver: &Driver, module: Module, source: usize) -> bool {
        let owner = owner_of(source).filter(|_| driver.module_has_kernel(module, MARKER_KERNEL));
        owner.is_some_and(|owner| self.add_to_current(driver, Code::Module(module), owner))
    }

    pub fn library_loaded(&mut self, library: Library, source: usize) {
        let known = |owner| KnownLibrary {
            library,
            owner,
            is_instrumented: None,
            has_kernels_out: false,
        };
        self.libraries.extend(owner_of(source).map(known));
    }

    fn instrumented(&mut self, driver: &Driver, library: Library) -> Option<&mut KnownLibrary> {
        let known = self
            .libraries
            .iter_mut()
            .rfind(|known| known.library == library)?;
        let is_instrumented = known
            .is_instrumented
            .get_or_insert_with(|| driver.library_has_kernel(library, MARKER_KERNEL));
        is_instrumented.then_some(known)
    }

    /// Says whether the library is instrumented.
    pub fn kernel_taken(&mut self, driver: &Driver, library: Library) -> bool {
        self.instrumented(driver, library)
            .map(|known| known.has_kernels_out = true)
            .is_some()
    }

    /// The program has the library's module in the current context. Says whether it is instrumented.
    pub fn module_taken(&mut self, driver: &Driver, library: Library) -> bool {
        let owner = self
            .instrumented(driver, library)
            .map(|known| known.owner.clone());
        owner.is_some_and(|owner| self.add_to_current(driver, Code::Library(library), owner))
    }

    /// False if the thread has no context.
    fn add_to_current(&mut self, driver: &Driver, code: Code, owner: Arc<modules::Module>) -> bool {
        let Some(context) = self.contexts.current(driver) else {
            return false;
        };
        // A lost image may have had the same handles.
        self.drop_lost_images(driver, Selection::Code(code));
        self.add_image(driver, code, context, owner);
        true
    }

    fn add_image(
        &mut self,
        driver: &Driver,
        code: Code,
        context: Context,
        owner: Arc<modules::Module>,
    ) {
        if !self.has_image(code, context) {
            let context_id = driver.context_id(context).ok();
            self.images.push(Image {
                code,
                owner,
                units: None,
                context,
                context_id,
            });
        }
    }

    fn has_image(&self, code: Code, context: Context) -> bool {
        self.images
            .iter()
            .any(|image| image.code == code && image.context == context)
    }

    pub fn forget(&mut self, selection: Selection) {
        self.images.retain(|image| !selection.has(image));
        match selection {
            Selection::Code(code) => self
                .libraries
                .retain(|known| Code::Library(known.library) != code),
            Selection::Context(context) => self.contexts.destroyed(context),
            Selection::Everything => {}
        }
    }

    /// Forgets the context's images if the call that might have destroyed it did.
    pub fn primary_closed(&mut self, driver: &Driver, device: Device) {
        let context = self.contexts.closed(device);
        let is_active = driver.has_primary_context(device) == Ok(true);
        self.images.retain(|image| {
            Some(image.context) != context || (is_active && image.is_alive(driver))
        });
    }

    /// Their context was destroyed by a caller that the hooks do not reach.
    fn drop_lost_images(&mut self, driver: &Driver, selection: Selection) {
        self.images.retain(|image| {
            let is_lost = selection.has(image)
                && !self.contexts.is_closing(image.context)
                && !image.is_alive(driver);
            if is_lost {
                Trouble::from(Status::CONTEXT_IS_DESTROYED).report();
            }
            !is_lost
        });
    }

    /// Brings the list of images up to date first.
    pub fn contexts_with_images(
        &mut self,
        driver: &'static Driver,
        selection: Selection,
    ) -> Vec<Context> {
        if driver.device_count() == Err(Status::DEINITIALIZED) {
            return Vec::new();
        }
        self.drop_lost_images(driver, selection);
        self.find_launched_libraries(driver, selection);
        let mut contexts = Vec::new();
        for Image { context, .. } in self.images.iter().filter(|image| selection.has(image)) {
            if !contexts.contains(context) && !self.contexts.is_closing(*context) {
                contexts.push(*context);
            }
        }
        contexts
    }

    pub fn images_in(
        &mut self,
        context: Context,
        selection: Selection,
    ) -> impl Iterator<Item = &mut Image> {
        self.images
            .iter_mut()
            .filter(move |image| image.context == context && selection.has(image))
    }

    /// The driver cannot say in which contexts a library's kernels have run, so it is taken to be
    /// in all. Reading it may then load it, which is better than losing its counts.
    fn find_launched_libraries(&mut self, driver: &'static Driver, selection: Selection) {
        let is_candidate = |known: &&KnownLibrary| {
            known.has_kernels_out && selection.has_code(Code::Library(known.library))
        };
        let candidates: Vec<_> = self
            .libraries
            .iter()
            .filter(is_candidate)
            .cloned()
            .collect();
        if candidates.is_empty() {
            return;
        }
        let mut contexts = self.contexts.all(driver);
        contexts.retain(|&context| selection.has_context(context));
        for context in contexts {
            for KnownLibrary { library, owner, .. } in &candidates {
                self.add_image(driver, Code::Library(*library), context, owner.clone());
            }
        }
    }
}
