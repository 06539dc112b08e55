//! The instrumented code that the program has given the driver, and the contexts that hold it.

use super::contexts::Contexts;
use super::load::{Code, Load};
use super::trouble::Trouble;
use crate::cuda::bindings::abi::{CUDA_ERROR_CONTEXT_IS_DESTROYED, CUDA_ERROR_DEINITIALIZED};
use crate::cuda::bindings::{CuContext, CuLibrary, CuModule, Device, Queries};
use crate::modules::Module;
use gpu_pgo_contract::cuda_unit::MARKER_KERNEL;
use std::sync::Arc;

/// The loads that a drain, or a destruction, is about.
#[derive(Clone, Copy)]
pub enum Selection {
    Everything,
    Code(Code),
    Context(CuContext),
}

#[derive(Clone)]
struct KnownLibrary {
    library: CuLibrary,
    owner: Arc<Module>,
    /// `None` until the program uses the library: to answer, the driver may have to unpack it.
    is_instrumented: Option<bool>,
    /// The program holds kernels of it, which it can launch in any context.
    has_kernels_out: bool,
}

pub struct Inventory {
    loads: Vec<Load>,
    libraries: Vec<KnownLibrary>,
    pub contexts: Contexts,
    /// How many streams are being captured into graphs.
    pub captures: u32,
}

impl Selection {
    fn has_code(self, code: Code) -> bool {
        !matches!(self, Self::Code(selected) if selected != code)
    }

    fn has_context(self, context: CuContext) -> bool {
        !matches!(self, Self::Context(selected) if selected != context)
    }

    fn has(self, load: &Load) -> bool {
        self.has_code(load.code) && self.has_context(load.context)
    }
}

impl Inventory {
    pub const fn new() -> Self {
        Self {
            loads: Vec::new(),
            libraries: Vec::new(),
            contexts: Contexts::new(),
            captures: 0,
        }
    }

    /// The program has loaded a module in the current context. Says whether it is instrumented.
    pub fn module_loaded(
        &mut self,
        driver: &dyn Queries,
        module: CuModule,
        owner: Arc<Module>,
    ) -> bool {
        driver.module_has_kernel(module, MARKER_KERNEL)
            && self.add_to_current(driver, Code::Module(module), owner)
    }

    pub fn library_loaded(&mut self, library: CuLibrary, owner: Arc<Module>) {
        self.libraries.push(KnownLibrary {
            library,
            owner,
            is_instrumented: None,
            has_kernels_out: false,
        });
    }

    fn instrumented(
        &mut self,
        driver: &dyn Queries,
        library: CuLibrary,
    ) -> Option<&mut KnownLibrary> {
        let known = self
            .libraries
            .iter_mut()
            .rfind(|known| known.library == library)?;
        let is_instrumented = known
            .is_instrumented
            .get_or_insert_with(|| driver.library_has_kernel(library, MARKER_KERNEL));
        is_instrumented.then_some(known)
    }

    /// The program has a kernel of the library that is tied to no context. Says whether it is instrumented.
    pub fn kernel_taken(&mut self, driver: &dyn Queries, library: CuLibrary) -> bool {
        self.instrumented(driver, library)
            .map(|known| known.has_kernels_out = true)
            .is_some()
    }

    /// The program has the library's module in the current context. Says whether it is instrumented.
    pub fn module_taken(&mut self, driver: &dyn Queries, library: CuLibrary) -> bool {
        let owner = self
            .instrumented(driver, library)
            .map(|known| known.owner.clone());
        owner.is_some_and(|owner| self.add_to_current(driver, Code::Library(library), owner))
    }

    /// False if the driver cannot name the thread's context.
    fn add_to_current(&mut self, driver: &dyn Queries, code: Code, owner: Arc<Module>) -> bool {
        let Some(context) = self.contexts.current(driver) else {
            return false;
        };
        // A lost load may have had the same handles, and must not pass for this one.
        self.drop_lost(driver, Selection::Code(code));
        self.add(driver, code, context, owner);
        true
    }

    fn add(&mut self, driver: &dyn Queries, code: Code, context: CuContext, owner: Arc<Module>) {
        if !(self.loads.iter()).any(|load| load.code == code && load.context == context) {
            self.loads.push(Load::new(driver, code, context, owner));
        }
    }

    /// Call before the selected code or context is destroyed.
    pub fn forget(&mut self, selection: Selection) {
        self.loads.retain(|load| !selection.has(load));
        match selection {
            Selection::Code(code) => self
                .libraries
                .retain(|known| Code::Library(known.library) != code),
            Selection::Context(context) => self.contexts.destroyed(context),
            Selection::Everything => {}
        }
    }

    /// Call after a release or a reset of the device's primary context. Forgets its loads if that destroyed it.
    pub fn primary_closed(&mut self, driver: &dyn Queries, device: Device) {
        let context = self.contexts.closed(device);
        let is_active = driver.has_primary_context(device) == Ok(true);
        self.loads
            .retain(|load| Some(load.context) != context || (is_active && load.is_alive(driver)));
    }

    /// Reports and forgets the loads whose context was destroyed by a caller that the hooks do not reach.
    fn drop_lost(&mut self, driver: &dyn Queries, selection: Selection) {
        self.loads.retain(|load| {
            let is_lost = selection.has(load)
                && !self.contexts.is_closing(load.context)
                && !load.is_alive(driver);
            if is_lost {
                Trouble::from(CUDA_ERROR_CONTEXT_IS_DESTROYED).report();
            }
            !is_lost
        });
    }

    /// The contexts that hold selected loads and can be entered. It brings the list of loads up to date first.
    pub fn contexts_with_loads(
        &mut self,
        driver: &dyn Queries,
        selection: Selection,
    ) -> Vec<CuContext> {
        if driver.device_count() == Err(CUDA_ERROR_DEINITIALIZED) {
            return Vec::new();
        }
        self.drop_lost(driver, selection);
        self.add_launched_libraries(driver, selection);
        let mut contexts = Vec::new();
        for Load { context, .. } in self.loads.iter().filter(|load| selection.has(load)) {
            if !contexts.contains(context) && !self.contexts.is_closing(*context) {
                contexts.push(*context);
            }
        }
        contexts
    }

    pub fn loads_in(
        &mut self,
        context: CuContext,
        selection: Selection,
    ) -> impl Iterator<Item = &mut Load> {
        (self.loads.iter_mut()).filter(move |load| load.context == context && selection.has(load))
    }

    /// A library whose kernels the program holds is taken to be in every context, since the driver
    /// cannot say where they have run. Reading it may then load it, which is better than losing its counts.
    fn add_launched_libraries(&mut self, driver: &dyn Queries, selection: Selection) {
        let is_candidate = |known: &&KnownLibrary| {
            known.has_kernels_out && selection.has_code(Code::Library(known.library))
        };
        let candidates = Vec::from_iter(self.libraries.iter().filter(is_candidate).cloned());
        if candidates.is_empty() {
            return;
        }
        let mut contexts = self.contexts.all(driver);
        contexts.retain(|&context| selection.has_context(context));
        for context in contexts {
            for KnownLibrary { library, owner, .. } in &candidates {
                self.add(driver, Code::Library(*library), context, owner.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::source::fake_driver::*;

    /// A driver and an inventory that both know of device 0's primary context, which is current.
    fn started() -> (FakeDriver, Inventory) {
        let (mut driver, mut inventory) = (FakeDriver::default(), Inventory::new());
        driver.create(PRIMARY[0]);
        inventory.contexts.retained(0, PRIMARY[0]);
        (driver, inventory)
    }

    /// What a drain would visit: the context, the code and the id of the owner.
    fn visited(
        inventory: &mut Inventory,
        driver: &FakeDriver,
        selection: Selection,
    ) -> Vec<(CuContext, Code, usize)> {
        let mut found = Vec::new();
        for context in inventory.contexts_with_loads(driver, selection) {
            let loads = inventory.loads_in(context, selection);
            found.extend(loads.map(|load| (context, load.code, load.owner.id)));
        }
        found
    }

    fn all(inventory: &mut Inventory, driver: &FakeDriver) -> Vec<(CuContext, Code, usize)> {
        visited(inventory, driver, Selection::Everything)
    }

    const IN_MODULE: Code = Code::Module(MODULE);
    const IN_LIBRARY: Code = Code::Library(LIBRARY);

    #[test]
    fn only_instrumented_code_is_listed() {
        let (driver, mut inventory) = started();
        inventory.library_loaded(PLAIN_LIBRARY, Module::unlisted(1));
        assert!(!inventory.module_taken(&driver, PLAIN_LIBRARY));
        assert!(!inventory.kernel_taken(&driver, PLAIN_LIBRARY));
        assert!(!inventory.module_loaded(&driver, PLAIN_MODULE, Module::unlisted(1)));
        assert!(inventory.module_loaded(&driver, MODULE, Module::unlisted(2)));
        assert_eq!(all(&mut inventory, &driver), [(PRIMARY[0], IN_MODULE, 2)]);
    }

    #[test]
    fn a_library_is_left_alone_until_it_is_used_and_is_then_listed_once() {
        let (mut driver, mut inventory) = started();
        driver.create(PRIMARY[1]);
        inventory.library_loaded(LIBRARY, Module::unlisted(1));
        assert_eq!(all(&mut inventory, &driver), []);
        assert_eq!(driver.libraries_unpacked.get(), 0);
        assert!(
            inventory.module_taken(&driver, LIBRARY) && inventory.module_taken(&driver, LIBRARY)
        );
        assert_eq!(all(&mut inventory, &driver), [(PRIMARY[1], IN_LIBRARY, 1)]);
        assert_eq!(driver.libraries_unpacked.get(), 1);
    }

    #[test]
    fn a_library_whose_kernels_are_out_is_in_every_context_that_exists() {
        let (mut driver, mut inventory) = started();
        inventory.library_loaded(LIBRARY, Module::unlisted(1));
        assert!(inventory.kernel_taken(&driver, LIBRARY));
        driver.create(CREATED);
        inventory.contexts.created(CREATED);
        let both = [(PRIMARY[0], IN_LIBRARY, 1), (CREATED, IN_LIBRARY, 1)];
        assert_eq!(
            visited(&mut inventory, &driver, Selection::Context(CREATED)),
            both[1..]
        );
        assert_eq!(all(&mut inventory, &driver), [both[1], both[0]]);

        inventory.forget(Selection::Context(CREATED));
        assert_eq!(all(&mut inventory, &driver), both[..1]);
        inventory.forget(Selection::Code(IN_LIBRARY));
        assert_eq!(all(&mut inventory, &driver), []);
    }

    #[test]
    fn an_unload_selects_and_forgets_only_its_own_code() {
        let (driver, mut inventory) = started();
        inventory.module_loaded(&driver, MODULE, Module::unlisted(1));
        inventory.library_loaded(LIBRARY, Module::unlisted(2));
        inventory.module_taken(&driver, LIBRARY);
        let unload = Selection::Code(IN_MODULE);
        assert_eq!(
            visited(&mut inventory, &driver, unload),
            [(PRIMARY[0], IN_MODULE, 1)]
        );
        inventory.forget(unload);
        assert_eq!(all(&mut inventory, &driver), [(PRIMARY[0], IN_LIBRARY, 2)]);
    }

    #[test]
    fn a_load_outlives_a_release_only_if_its_context_does() {
        for (is_destroyed, is_made_again) in [(false, false), (true, false), (true, true)] {
            let (mut driver, mut inventory) = started();
            inventory.module_loaded(&driver, MODULE, Module::unlisted(1));
            inventory.contexts.closing(0);
            if is_destroyed {
                driver.destroy(PRIMARY[0]);
            }
            // Another thread's drain neither enters the context nor takes the load for lost.
            assert_eq!(all(&mut inventory, &driver), []);
            assert_eq!(inventory.loads.len(), 1);
            if is_made_again {
                driver.create(PRIMARY[0]);
            }
            inventory.primary_closed(&driver, 0);
            assert_eq!(inventory.loads.len(), usize::from(!is_destroyed));
        }
    }

    #[test]
    fn a_load_that_was_lost_unseen_does_not_pass_for_the_next_with_its_handles() {
        let (mut driver, mut inventory) = started();
        inventory.module_loaded(&driver, MODULE, Module::unlisted(1));
        driver.destroy(PRIMARY[0]);
        driver.create(PRIMARY[0]);
        inventory.module_loaded(&driver, MODULE, Module::unlisted(2));
        assert_eq!(all(&mut inventory, &driver), [(PRIMARY[0], IN_MODULE, 2)]);
        driver.destroy(PRIMARY[0]);
        assert_eq!(all(&mut inventory, &driver), []);
    }

    #[test]
    fn a_faulted_context_is_still_visited_but_none_is_once_the_driver_has_ended() {
        let (mut driver, mut inventory) = started();
        inventory.module_loaded(&driver, MODULE, Module::unlisted(1));
        driver.faulted = Some(PRIMARY[0]);
        assert_eq!(all(&mut inventory, &driver), [(PRIMARY[0], IN_MODULE, 1)]);
        driver.has_ended = true;
        assert_eq!(all(&mut inventory, &driver), []);
    }
}
