//! The contexts that exist. None is ever created here.

use crate::cuda::bindings::{Context, Device, Driver, Status};

#[derive(Default)]
struct Primary {
    device: Device,
    /// The handle stays the same when the context is destroyed and made again.
    context: Option<Context>,
    /// Those that we saw taken. There may be more.
    references: u32,
    /// How many calls that may destroy it are under way.
    closers: u32,
}

pub struct Contexts {
    primaries: Vec<Primary>,
    created: Vec<Context>,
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

    pub fn created(&mut self, context: Context) {
        self.created.push(context);
    }

    pub fn destroyed(&mut self, context: Context) {
        self.created.retain(|&other| other != context);
    }

    pub fn retained(&mut self, device: Device, context: Context) {
        let primary = self.of(device);
        primary.context = Some(context);
        primary.references += 1;
    }

    /// Says whether that may be the last reference. A reset counts as giving them all back.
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

    pub fn closed(&mut self, device: Device) -> Option<Context> {
        let primary = self.of(device);
        primary.closers -= 1;
        primary.context
    }

    pub fn is_closing(&self, context: Context) -> bool {
        self.primaries
            .iter()
            .any(|primary| primary.closers > 0 && primary.context == Some(context))
    }

    pub fn primary(&mut self, driver: &Driver, device: Device) -> Option<Context> {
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

    /// The context that holds what this thread loads.
    pub fn current(&mut self, driver: &Driver) -> Option<Context> {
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

    /// Includes those in which a kernel has faulted.
    pub fn all(&mut self, driver: &Driver) -> Vec<Context> {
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
