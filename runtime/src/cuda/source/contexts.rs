//! The contexts that exist. None is ever created here.

use crate::cuda::bindings::{CuContext, CuStream, Device, Queries, Status};

/// A device's primary context, which the CUDA runtime uses. Its users count references to it, and
/// each green context holds one.
#[derive(Default)]
struct Primary {
    device: Device,
    /// The handle stays the same when the context is destroyed and made again.
    context: Option<CuContext>,
    /// How many references we saw taken. There may be more.
    references: u32,
}

pub struct Contexts {
    primaries: Vec<Primary>,
    /// Those that the program made with `cuCtxCreate`.
    created: Vec<CuContext>,
    /// One entry for each call under way that may destroy the context.
    closing: Vec<CuContext>,
}

fn exists(driver: &dyn Queries, context: CuContext) -> bool {
    (driver.context_id(context).err()).is_none_or(Status::is_fault)
}

impl Contexts {
    pub const fn new() -> Self {
        Self {
            primaries: Vec::new(),
            created: Vec::new(),
            closing: Vec::new(),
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
        if !self.created.contains(&context) {
            self.created.push(context);
        }
    }

    /// A green context's reference comes without the handle.
    pub fn retained(&mut self, device: Device, context: Option<CuContext>) {
        let primary = self.of(device);
        primary.context = context.or(primary.context);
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

    /// Keeps drains out of the context until `closed`.
    pub fn closing(&mut self, context: CuContext) {
        self.closing.push(context);
    }

    /// Ends one `closing`, and says whether a context still has that handle. `is_destroyed` says that the
    /// call was one that always destroys it. Where we can tell, the driver is not asked about a dead one.
    pub fn closed(&mut self, driver: &dyn Queries, context: CuContext, is_destroyed: bool) -> bool {
        if let Some(index) = self.closing.iter().position(|&other| other == context) {
            self.closing.swap_remove(index);
        }
        let primary = self.primaries.iter().find(|it| it.context == Some(context));
        let remains = match primary {
            Some(primary) => driver.has_primary_context(primary.device) == Ok(true),
            None => !is_destroyed && exists(driver, context),
        };
        self.created.retain(|&other| other != context || remains);
        remains
    }

    pub fn is_closing(&self, context: CuContext) -> bool {
        self.closing.contains(&context)
    }

    /// The device's primary context, if it exists.
    pub fn primary(&mut self, driver: &dyn Queries, device: Device) -> Option<CuContext> {
        let primary = self.of(device);
        match driver.has_primary_context(device) {
            Ok(false) => return None,
            Ok(true) if primary.context.is_none() => {
                primary.context = driver.primary_context(device).ok()
            }
            _ => {}
        }
        primary.context
    }

    /// The context that holds the code which runs in the stream: its own, or for a green context, the
    /// primary one that it is a share of. One that was created before our hooks is listed from now on.
    pub fn holder(&mut self, driver: &dyn Queries, stream: CuStream) -> Option<CuContext> {
        let context = driver.context_of(stream).ok()?;
        if (self.primaries.iter()).any(|primary| primary.context == Some(context)) {
            return Some(context);
        }
        let device = driver.device_of(context).ok();
        let primary = device.and_then(|device| self.primary(driver, device));
        if primary == Some(context) || driver.is_green(stream) {
            return primary;
        }
        self.created(context);
        Some(context)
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
        contexts.retain(|&context| !self.is_closing(context) && exists(driver, context));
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
            contexts.retained(device, None);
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
            contexts.retained(device, Some(context));
        }
        contexts.closing(PRIMARY[0]);
        contexts.closing(PRIMARY[0]);
        contexts.closed(&driver, PRIMARY[0], false);
        assert_eq!(PRIMARY.map(|one| contexts.is_closing(one)), [true, false]);
        assert_eq!(contexts.all(&driver), [PRIMARY[1]]);
        contexts.closed(&driver, PRIMARY[0], false);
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
        contexts.closed(&driver, CREATED, false);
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
            assert_eq!(contexts.holder(&driver, CuStream::default()), Some(holder));
        }
        // We were told of none of them.
        assert_eq!(contexts.all(&driver), [PRIMARY[1], CREATED]);
    }
}
