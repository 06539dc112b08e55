//! Compiles the host's half of a unit, where that needs mending.

use anyhow::Result;

use crate::mapping_folder;
use crate::steps::Steps;

pub(crate) fn compile(steps: &Steps) -> Result<()> {
    let mappings = mapping_folder::receive(&steps.job)?;
    let mended = gpu_pgo_device_ir::mend_host(&steps.read_source(&[])?, &mappings)?;
    steps.emit(&steps.store(&mended)?)
}
