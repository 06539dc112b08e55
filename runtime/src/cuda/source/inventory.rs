//! The instrumented code that the program has given the driver, and the contexts that hold it.

use super::contexts::Contexts;
use super::load::{Code, Load, Place};
use super::trouble::Trouble;
use crate::cuda::bindings::abi::{CUDA_ERROR_CONTEXT_IS_DESTROYED, CUDA_ERROR_DEINITIALIZED};
use crate::cuda::bindings::runtime::Stub;
use crate::cuda::bindings::{CuContext, CuStream, Queries};
use crate::life_cycle::PROCESS;
use crate::modules::Module;
use std::sync::Arc;

/// The loads that a drain, or a destruction, is about.
#[derive(Clone, Copy)]
pub enum Selection {
    Everything,
    Code(Code),
    Context(CuContext),
}

/// Where code may have run without our seeing a launch.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Exposure {
    /// The program has nothing of it to launch.
    None,
    /// It has kernels that belong to no context, whose launches we follow.
    Followed,
    /// It can run the code in ways that we do not follow.
    Anywhere,
}

/// A library, or a late runtime's fat binary.
pub struct Portable {
    pub code: Code,
    pub owner: Arc<Module>,
    /// `None` until the program uses a library: to answer, the driver may have to unpack it.
    pub is_instrumented: Option<bool>,
    pub exposure: Exposure,
    /// For a fat binary, one of its kernels.
    pub stub: Option<Stub>,
}

pub struct Inventory {
    loads: Vec<Arc<Load>>,
    portables: Vec<Portable>,
    pub contexts: Contexts,
    /// Whether any code has come by that is, or may be, instrumented.
    pub has_found_code: bool,
    /// Counts have been lost that no drain has yet failed for.
    has_loss: bool,
}

impl Selection {
    fn has_code(self, code: Code) -> bool {
        !matches!(self, Self::Code(selected) if selected != code)
    }

    fn has_context(self, context: CuContext) -> bool {
        !matches!(self, Self::Context(selected) if selected != context)
    }

    fn has(self, load: &Load) -> bool {
        self.has_code(load.code) && self.has_context(load.place.context)
    }
}

impl Inventory {
    pub const fn new() -> Self {
        Self {
            loads: Vec::new(),
            portables: Vec::new(),
            contexts: Contexts::new(),
            has_found_code: false,
            has_loss: false,
        }
    }

    /// Gives the entry of the code, which is new if it had none.
    pub fn list(&mut self, code: Code, owner: Arc<Module>) -> &mut Portable {
        match self.portables.iter().rposition(|known| known.code == code) {
            Some(index) => &mut self.portables[index],
            None => self.portables.push_mut(Portable {
                code,
                owner,
                is_instrumented: None,
                exposure: Exposure::None,
                stub: None,
            }),
        }
    }

    pub fn portable(&mut self, code: Code) -> Option<&mut Portable> {
        self.portables.iter_mut().rfind(|known| known.code == code)
    }

    pub fn expose(&mut self, driver: &dyn Queries, code: Code, exposure: Exposure) {
        // This lists the thread's context, in case that is older than our hooks.
        self.contexts.holder(driver, CuStream::default());
        self.has_found_code = true;
        if let Some(known) = self.portable(code).filter(|it| it.exposure < exposure) {
            known.exposure = exposure;
        }
    }

    /// The code is in the context of the stream. A listed one keeps its own owner.
    pub fn loaded(
        &mut self,
        driver: &dyn Queries,
        code: Code,
        stream: CuStream,
        owner: Option<Arc<Module>>,
    ) {
        let listed = self.portable(code).map(|it| (it.owner.clone(), it.stub));
        let (Some(context), Some((owner, stub))) = (
            self.contexts.holder(driver, stream),
            listed.or(owner.map(|owner| (owner, None))),
        ) else {
            return;
        };
        // A lost load may have had the same handles, and must not pass for this one.
        self.drop_lost(driver, Selection::Code(code));
        self.has_found_code = true;
        self.load(driver, code, context, owner, stub).make_certain();
    }

    fn load(
        &mut self,
        driver: &dyn Queries,
        code: Code,
        context: CuContext,
        owner: Arc<Module>,
        stub: Option<Stub>,
    ) -> &Load {
        let is_it = |load: &Arc<Load>| load.code == code && load.place.context == context;
        match self.loads.iter().position(is_it) {
            Some(index) => &self.loads[index],
            None => {
                let load = Load::new(code, Place::new(driver, context), owner, stub);
                self.loads.push_mut(Arc::new(load))
            }
        }
    }

    /// Whether the code has counts anywhere, or may have.
    pub fn may_have_run(&mut self, code: Code) -> bool {
        self.loads.iter().any(|load| load.code == code)
            || (self.portable(code)).is_some_and(|known| known.exposure != Exposure::None)
    }

    /// Call before the code is destroyed.
    pub fn forget(&mut self, code: Code) {
        self.loads.retain(|load| load.code != code);
        self.portables.retain(|known| known.code != code);
    }

    /// Call after what may have destroyed a closing context. Forgets its loads if it did.
    pub fn closed(&mut self, driver: &dyn Queries, context: CuContext, is_destroyed: bool) {
        let remains = self.contexts.closed(driver, context, is_destroyed);
        let survives = |load: &Load| remains && load.place.exists(driver);
        (self.loads).retain(|load| load.place.context != context || survives(load));
    }

    /// Reports and forgets the loads whose context was destroyed by a caller that the hooks do not reach.
    /// Once the exit has been drained, that is a CUDA runtime on its way out, and nothing is lost.
    fn drop_lost(&mut self, driver: &dyn Queries, selection: Selection) {
        let mut is_any_lost = false;
        self.loads.retain(|load| {
            let is_gone = selection.has(load)
                && !self.contexts.is_closing(load.place.context)
                && !load.place.exists(driver);
            is_any_lost |= is_gone && load.is_certain() && !PROCESS.get().is_exiting();
            !is_gone
        });
        if is_any_lost {
            Trouble::from(CUDA_ERROR_CONTEXT_IS_DESTROYED).report();
            self.has_loss = true;
        }
    }

    pub fn take_loss(&mut self) -> bool {
        std::mem::take(&mut self.has_loss)
    }

    /// The selected loads that can be visited. Code of at least the exposure `presumed` is
    /// taken to be in every context, and comes last, since reading may load it.
    pub fn loads(
        &mut self,
        driver: &dyn Queries,
        selection: Selection,
        presumed: Exposure,
    ) -> Vec<Arc<Load>> {
        if driver.device_count() == Err(CUDA_ERROR_DEINITIALIZED) {
            return Vec::new();
        }
        self.drop_lost(driver, selection);
        let mut exposed = Vec::new();
        for known in &self.portables {
            let can_ask = known.stub.is_none_or(|stub| stub.runtime.is_late());
            if known.exposure >= presumed && selection.has_code(known.code) && can_ask {
                exposed.push((known.code, known.owner.clone(), known.stub));
            }
        }
        if !exposed.is_empty() {
            let mut contexts = self.contexts.all(driver);
            contexts.retain(|&context| selection.has_context(context));
            for context in contexts {
                for (code, owner, stub) in &exposed {
                    self.load(driver, *code, context, owner.clone(), *stub);
                }
            }
        }
        let (mut certain, mut possible) = (Vec::new(), Vec::new());
        for load in &self.loads {
            if !selection.has(load) || self.contexts.is_closing(load.place.context) {
                continue;
            }
            if load.is_certain() {
                certain.push(load.clone());
            } else if exposed.iter().any(|(code, ..)| *code == load.code) {
                possible.push(load.clone());
            }
        }
        certain.append(&mut possible);
        certain
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::source::fake_driver::*;

    const IN_MODULE: Code = Code::Module(MODULE);
    const IN_LIBRARY: Code = Code::Library(LIBRARY);

    struct Fixture {
        driver: FakeDriver,
        inventory: Inventory,
    }

    impl Fixture {
        /// Both know of device 0's primary context, which is current.
        fn started() -> Self {
            let (mut driver, mut inventory) = (FakeDriver::default(), Inventory::new());
            driver.create(PRIMARY[0]);
            inventory.contexts.retained(0, Some(PRIMARY[0]));
            Self { driver, inventory }
        }

        fn load(&mut self, code: Code, owner: usize) {
            let owner = Some(Module::unlisted(owner));
            (self.inventory).loaded(&self.driver, code, CuStream::default(), owner);
        }

        /// What a drain would visit: the context, the code and the id of the owner.
        fn visited(
            &mut self,
            selection: Selection,
            presumed: Exposure,
        ) -> Vec<(CuContext, Code, usize)> {
            let loads = self.inventory.loads(&self.driver, selection, presumed);
            let describe = |load: &Arc<Load>| (load.place.context, load.code, load.owner.id);
            loads.iter().map(describe).collect()
        }

        fn at_collect(&mut self) -> Vec<(CuContext, Code, usize)> {
            self.visited(Selection::Everything, Exposure::Anywhere)
        }

        fn at_exit(&mut self) -> Vec<(CuContext, Code, usize)> {
            self.visited(Selection::Everything, Exposure::Followed)
        }
    }

    #[test]
    fn a_library_is_left_alone_until_it_is_used_and_is_then_listed_once() {
        let mut it = Fixture::started();
        it.driver.create(PRIMARY[1]);
        it.inventory.list(IN_LIBRARY, Module::unlisted(1));
        assert!(it.at_exit().is_empty() && !it.inventory.may_have_run(IN_LIBRARY));
        it.load(IN_LIBRARY, 2);
        it.load(IN_LIBRARY, 2);
        assert_eq!(it.at_exit(), [(PRIMARY[1], IN_LIBRARY, 1)]);
    }

    #[test]
    fn only_a_last_read_looks_where_no_launch_of_a_followed_kernel_was_seen() {
        let mut it = Fixture::started();
        it.inventory.list(IN_LIBRARY, Module::unlisted(1));
        (it.inventory).expose(&it.driver, IN_LIBRARY, Exposure::Followed);
        it.driver.create(CREATED);
        it.load(IN_LIBRARY, 1);
        let both = [(CREATED, IN_LIBRARY, 1), (PRIMARY[0], IN_LIBRARY, 1)];
        assert_eq!(it.at_exit(), both);
        assert_eq!(it.at_collect(), both[..1]);
        let doomed = Selection::Context(PRIMARY[0]);
        assert_eq!(it.visited(doomed, Exposure::Followed), both[1..]);

        (it.inventory).expose(&it.driver, IN_LIBRARY, Exposure::Anywhere);
        (it.inventory).expose(&it.driver, IN_LIBRARY, Exposure::Followed);
        assert_eq!(it.at_collect(), both);
        it.inventory.forget(IN_LIBRARY);
        assert_eq!(it.at_exit(), []);
    }

    #[test]
    fn an_unload_selects_and_forgets_only_its_own_code() {
        let mut it = Fixture::started();
        it.load(IN_MODULE, 1);
        it.load(IN_LIBRARY, 2);
        assert_eq!(
            it.visited(Selection::Code(IN_MODULE), Exposure::Followed),
            [(PRIMARY[0], IN_MODULE, 1)]
        );
        it.inventory.forget(IN_MODULE);
        assert_eq!(it.at_exit(), [(PRIMARY[0], IN_LIBRARY, 2)]);
    }

    #[test]
    fn a_load_outlives_a_release_only_if_its_context_does() {
        for (is_destroyed, is_made_again) in [(false, false), (true, false), (true, true)] {
            let mut it = Fixture::started();
            it.load(IN_MODULE, 1);
            it.inventory.contexts.closing(PRIMARY[0]);
            if is_destroyed {
                it.driver.destroy(PRIMARY[0]);
            }
            // Another thread's drain neither enters the context nor takes the load for lost.
            assert_eq!(it.at_exit(), []);
            assert_eq!(it.inventory.loads.len(), 1);
            if is_made_again {
                it.driver.create(PRIMARY[0]);
            }
            it.inventory.closed(&it.driver, PRIMARY[0], false);
            assert_eq!(it.inventory.loads.len(), usize::from(!is_destroyed));
        }
    }

    #[test]
    fn a_load_that_was_lost_unseen_does_not_pass_for_the_next_with_its_handles() {
        let mut it = Fixture::started();
        it.load(IN_MODULE, 1);
        it.driver.destroy(PRIMARY[0]);
        it.driver.create(PRIMARY[0]);
        it.load(IN_MODULE, 2);
        assert_eq!(it.at_exit(), [(PRIMARY[0], IN_MODULE, 2)]);
        it.driver.destroy(PRIMARY[0]);
        assert_eq!(it.at_exit(), []);
    }

    #[test]
    fn a_faulted_context_is_still_visited_but_none_is_once_the_driver_has_ended() {
        let mut it = Fixture::started();
        it.load(IN_MODULE, 1);
        it.driver.faulted = Some(PRIMARY[0]);
        assert_eq!(it.at_exit(), [(PRIMARY[0], IN_MODULE, 1)]);
        it.driver.has_ended = true;
        assert_eq!(it.at_exit(), []);
    }
}
