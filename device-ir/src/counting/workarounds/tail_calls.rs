//! Turns `musttail` calls into `tail` calls in AMD functions that have several exits.
//!
//! Once a function has a divergent branch, as counting code does, the back end must join its exits.
//! With a `musttail` call at one of them, LLVM 18 to 23 stop the compile or make wrong code.

use crate::error::Error;
use crate::ir::Module;

pub(crate) fn relax(module: &mut Module) -> Result<(), Error> {
    for symbol in module.definitions() {
        let function = module.function_mut(symbol);
        let exits = function.successors().into_iter().filter(Vec::is_empty);
        if exits.count() > 1 {
            function.relax_tail_calls()?;
        }
    }
    Ok(())
}
