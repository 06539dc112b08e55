//! The contexts that exist. None is ever created here.

use crate::cuda::bindings::{CuContext, Device, Queries, Status};

/// A device's primary context, which the CUDA runtime uses. Its users count references to it.
#[derive(Default)]
struct Primary {
    device: Device,
    /// The handle stays the same when the context is destroyed and made again.
    context: Option<CuContext>,
    /// How many references we saw taken. There may be more.
    references: u32,
    /// How many calls that may destroy it are under way.
    closers: u32,
}

pub struct Contexts {
    primaries: Vec<Primary>,
    /// Those that the program made with `cuCtxCreate`.
    created: Vec<CuContext>,
}

impl Contexts {
    pub const fn new() -> Self {
        Self {
            primaries: Vec::new(),
            created: Vec::new(),
        }
    }

    fn of(&mut self, device: Device) -> &mut Primary {
        let known = self
            .primaries
            .iter()
            .position(|primary| primary.device == device);
        match known {
            Some(index) => &mut self.primaries[index],
            None => self.primaries.push_mut(Primary {
                device,
                ..Primary::default()
            }),
        }
    }

    pub fn created(&mut self, context: CuContext) {
        self.created.push(context);
    }

    pub fn destroyed(&mut self, context: CuContext) {
        self.created.retain(|&other| other != context);
    }

    pub fn retained(&mut self, device: Device, context: CuContext) {
        let primary = self.of(device);
        primary.context = Some(context);
        primary.references += 1;
    }

    /// Gives a reference back, and says whether it may be the last. A reset counts as giving them all back.
    pub fn give_back(&mut self, device: Device, is_reset: bool) -> bool {
        let primary = self.of(device);
        primary.references = if is_reset {
            0
        } else {
            primary.references.saturating_sub(1)
        };
        primary.references == 0
    }

    /// Keeps drains out of the device's primary context until `closed`.
    pub fn closing(&mut self, device: Device) {
        self.of(device).closers += 1;
    }

    /// Ends one `closing`, and gives the handle that the context has, or had.
    pub fn closed(&mut self, device: Device) -> Option<CuContext> {
        let primary = self.of(device);
        primary.closers -= 1;
        primary.context
    }

    pub fn is_closing(&self, context: CuContext) -> bool {
        self.primaries
            .iter()
            .any(|primary| primary.closers > 0 && primary.context == Some(context))
    }

    /// The device's primary context, if it exists and is not closing.
    pub fn primary(&mut self, driver: &dyn Queries, device: Device) -> Option<CuContext> {
        let primary = self.of(device);
        let is_active = driver.has_primary_context(device);
        if primary.closers > 0 || is_active == Ok(false) {
            return None;
        }
        if primary.context.is_none() && is_active == Ok(true) {
            primary.context = driver.primary_context(device).ok();
        }
        primary.context
    }

    /// The context that holds what this thread loads: its current one, or for a green context, the
    /// primary one that it is a share of.
    pub fn current(&mut self, driver: &dyn Queries) -> Option<CuContext> {
        let context = driver.current_context().ok()?;
        let is_known = self.created.contains(&context)
            || self
                .primaries
                .iter()
                .any(|primary| primary.context == Some(context));
        match (!is_known)
            .then(|| driver.device_of_green_context())
            .flatten()
        {
            Some(device) => self.primary(driver, device),
            None => Some(context),
        }
    }

    /// Every context that exists and is not closing, even one in which a kernel has faulted.
    pub fn all(&mut self, driver: &dyn Queries) -> Vec<CuContext> {
        let devices = driver
            .device_count()
            .unwrap_or(self.primaries.len() as Device);
        let mut contexts: Vec<_> = (0..devices)
            .filter_map(|device| self.primary(driver, device))
            .collect();
        contexts.extend(&self.created);
        contexts.retain(|&context| {
            driver
                .context_id(context)
                .err()
                .is_none_or(Status::is_fault)
        });
        contexts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::source::fake_driver::*;

    #[test]
    fn only_the_last_reference_or_a_reset_may_destroy_a_primary_context() {
        let mut contexts = Contexts::new();
        for device in [0, 0, 1, 1, 1] {
            contexts.retained(device, PRIMARY[device as usize]);
        }
        assert!(!contexts.give_back(0, false));
        assert!(contexts.give_back(0, false));
        // This one was taken before our hooks were in place.
        assert!(contexts.give_back(0, false));
        assert!(!contexts.give_back(1, false));
        assert!(contexts.give_back(1, true));
    }

    #[test]
    fn a_primary_context_is_found_if_it_exists_and_is_never_created() {
        let (mut driver, mut contexts) = (FakeDriver::default(), Contexts::new());
        assert_eq!(contexts.all(&driver), []);
        driver.create(PRIMARY[1]);
        assert_eq!(contexts.all(&driver), [PRIMARY[1]]);
        driver.destroy(PRIMARY[1]);
        assert_eq!(contexts.primary(&driver, 1), None);
    }

    #[test]
    fn a_closing_context_is_left_out_until_its_last_closer_is_done() {
        let (mut driver, mut contexts) = (FakeDriver::default(), Contexts::new());
        for (device, context) in (0..).zip(PRIMARY) {
            driver.create(context);
            contexts.retained(device, context);
        }
        contexts.closing(0);
        contexts.closing(0);
        assert_eq!(contexts.closed(0), Some(PRIMARY[0]));
        assert_eq!(PRIMARY.map(|one| contexts.is_closing(one)), [true, false]);
        assert_eq!(contexts.all(&driver), [PRIMARY[1]]);
        contexts.closed(0);
        assert_eq!(contexts.all(&driver), PRIMARY);
    }

    #[test]
    fn a_created_context_is_listed_while_it_exists_even_after_a_fault() {
        let (mut driver, mut contexts) = (FakeDriver::default(), Contexts::new());
        driver.create(CREATED);
        contexts.created(CREATED);
        driver.faulted = Some(CREATED);
        assert_eq!(contexts.all(&driver), [CREATED]);
        driver.faulted = None;
        driver.destroy(CREATED);
        assert_eq!(contexts.all(&driver), []);
        // A later context with its handle is not the one that we were told of.
        contexts.destroyed(CREATED);
        driver.create(CREATED);
        assert_eq!(contexts.all(&driver), []);
    }

    #[test]
    fn code_that_a_green_context_loads_belongs_to_the_primary_one() {
        let (mut driver, mut contexts) = (FakeDriver::default(), Contexts::new());
        for (current, holder) in [
            (PRIMARY[1], PRIMARY[1]),
            (CREATED, CREATED),
            (GREEN, PRIMARY[1]),
        ] {
            driver.create(current);
            assert_eq!(contexts.current(&driver), Some(holder));
        }
    }
}
