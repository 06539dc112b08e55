//! What the inventory asks of the driver. It is a trait so that tests can answer.

use super::abi::{CuContext, CuStream, Device};
use super::status::Result;

pub trait Queries {
    fn device_count(&self) -> Result<Device>;

    fn has_primary_context(&self, device: Device) -> Result<bool>;

    /// Call this only for a device that has one, or it is created.
    fn primary_context(&self, device: Device) -> Result<CuContext>;

    /// For a default stream, this thread's current context.
    fn context_of(&self, stream: CuStream) -> Result<CuContext>;

    /// Whether its context is a green one: a share of the primary context.
    fn is_green(&self, stream: CuStream) -> bool;

    fn device_of(&self, context: CuContext) -> Result<Device>;

    /// Unlike its handle, a context's id is never used again.
    fn context_id(&self, context: CuContext) -> Result<u64>;
}
