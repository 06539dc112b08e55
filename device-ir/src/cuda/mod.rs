//! Makes an instrumented NVPTX unit fit for `ptxas` and for the drain.

use crate::llvm::Module;

pub(crate) fn gather(_module: Module) -> Result<(), String> {
    Ok(())
}

pub(crate) fn receive_mapping(_module: Module) -> Result<(), String> {
    Ok(())
}
