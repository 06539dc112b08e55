//! What the inventory asks of the driver. It is a trait so that tests can answer.

use super::abi::{CuContext, CuLibrary, CuModule, Device};
use super::status::Result;

pub trait Queries {
    fn device_count(&self) -> Result<Device>;

    fn has_primary_context(&self, device: Device) -> Result<bool>;

    /// Call this only for a device that has one, or it is created.
    fn primary_context(&self, device: Device) -> Result<CuContext>;

    /// This thread's, which is null if it has none.
    fn current_context(&self) -> Result<CuContext>;

    /// The device of the current context, if that is a green one: a share of the primary context.
    fn device_of_green_context(&self) -> Option<Device>;

    /// Unlike its handle, a context's id is never used again.
    fn context_id(&self, context: CuContext) -> Result<u64>;

    fn library_has_kernel(&self, library: CuLibrary, name: &str) -> bool;

    fn module_has_kernel(&self, module: CuModule, name: &str) -> bool;
}
