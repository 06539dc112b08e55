//! Makes the front end's counter updates for AMD valid IR, so that the compiler can read them back.
//!
//! Their pointers must be generic ones. Up to clang 19 none is, and up to 23 that of MC/DC is not.

use crate::error::Error;
use crate::ir::{Edits, Module, Type, Value};
use crate::names::UPDATE_PREFIX;

const GENERIC: Type = Type::Pointer(0);

pub(super) fn make_generic(module: &mut Module) -> Result<(), Error> {
    // MC/DC's names come in a cast that cannot change the address space.
    let is_miscast = |operand: &Value| operand.text.starts_with("bitcast");
    let is_special =
        |operand: &Value| matches!(operand.ty, Type::Pointer(1..)) || is_miscast(operand);
    for symbol in module.definitions() {
        let function = module.function(symbol);
        let mut edits = Edits::new(function);
        for at in function.places() {
            let name = function[at].called_name();
            let Some(name) = name.filter(|name| name.starts_with(UPDATE_PREFIX)) else {
                continue;
            };
            let operands = function[at].operands()?;
            if !operands.iter().any(is_special) {
                continue;
            }
            let code = edits.before(at);
            let operands = Vec::from_iter(operands.into_iter().map(|operand| match operand {
                _ if !is_special(&operand) => operand,
                _ if is_miscast(&operand) => Value::new(
                    GENERIC,
                    operand.text.replacen("bitcast", "addrspacecast", 1),
                ),
                _ if operand.as_global().is_some() => operand.cast(&GENERIC),
                _ => code.convert(&operand, GENERIC),
            }));
            code.call(Type::Void, name, &Vec::from_iter(&operands));
            edits.remove(at);
        }
        edits.apply(module.function_mut(symbol))?;
    }
    Ok(())
}
