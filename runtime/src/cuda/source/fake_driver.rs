//! A driver with two devices, for unit tests.
#![allow(
    unsafe_code,
    clippy::undocumented_unsafe_blocks,
    reason = "these handles reach no real driver"
)]

use crate::cuda::bindings::Queries;
use crate::cuda::bindings::abi::*;
use crate::cuda::bindings::status::Result;

pub const PRIMARY: [CuContext; 2] = unsafe { [CuContext::from_raw(1), CuContext::from_raw(2)] };
pub const CREATED: CuContext = unsafe { CuContext::from_raw(3) };
/// A share of device 1's primary context.
pub const GREEN: CuContext = unsafe { CuContext::from_raw(4) };
pub const MODULE: CuModule = unsafe { CuModule::from_raw(5) };
pub const LIBRARY: CuLibrary = unsafe { CuLibrary::from_raw(7) };

#[derive(Default)]
pub struct FakeDriver {
    /// Every context that was ever made, or `None` once it is destroyed. Its id is its index.
    contexts: Vec<Option<CuContext>>,
    current: CuContext,
    pub faulted: Option<CuContext>,
    pub has_ended: bool,
}

impl FakeDriver {
    /// The new context becomes the current one.
    pub fn create(&mut self, context: CuContext) {
        self.contexts.push(Some(context));
        self.current = context;
    }

    pub fn destroy(&mut self, context: CuContext) {
        let id = self.context_id(context).unwrap();
        self.contexts[id as usize] = None;
    }
}

impl Queries for FakeDriver {
    fn device_count(&self) -> Result<Device> {
        match self.has_ended {
            true => Err(CUDA_ERROR_DEINITIALIZED),
            false => Ok(2),
        }
    }

    fn has_primary_context(&self, device: Device) -> Result<bool> {
        Ok(self.contexts.contains(&Some(PRIMARY[device as usize])))
    }

    fn primary_context(&self, device: Device) -> Result<CuContext> {
        assert_eq!(
            self.has_primary_context(device),
            Ok(true),
            "this would create a context"
        );
        Ok(PRIMARY[device as usize])
    }

    fn context_of(&self, _stream: CuStream) -> Result<CuContext> {
        Ok(self.current)
    }

    fn is_green(&self, _stream: CuStream) -> bool {
        self.current == GREEN
    }

    fn device_of(&self, context: CuContext) -> Result<Device> {
        Ok([PRIMARY[1], GREEN].contains(&context).into())
    }

    fn context_id(&self, context: CuContext) -> Result<u64> {
        if self.faulted == Some(context) {
            return Err(CUDA_ERROR_ILLEGAL_ADDRESS);
        }
        let index = self.contexts.iter().position(|&made| made == Some(context));
        Ok(index.ok_or(CUDA_ERROR_CONTEXT_IS_DESTROYED)? as u64)
    }
}
