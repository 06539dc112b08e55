//! Puts an optimised copy into its kernel, behind the test.

use super::copy::{Copy, Test};
use super::reads::{Base, How};
use crate::error::Error;
use crate::ir::{Module, Parameter, Type, Value};
use std::collections::HashMap;
use std::fmt::Write;

/// What AMD's intrinsics point into.
const CONSTANT_POINTER: &str = "ptr addrspace(4)";

pub(super) fn join(module: &mut Module, kernel: &str, copy: &Copy) -> Result<(), Error> {
    let function = |name: &str| {
        let found = module.function_named(name).map(|(_, function)| function);
        found.ok_or_else(|| Error(format!("the optimiser has removed the kernel {name}")))
    };
    let (general, special) = (function(kernel)?, function(&copy.name)?);
    let (parameters, its_parameters) = (general.parameters()?, special.parameters()?);
    let same = its_parameters.iter().zip(&parameters);
    let same = same.map(|(its, own)| (&*its.value.text, own.value.text.to_string()));
    let header = general.header().to_owned();
    let special = special.body("special.", &same.collect(), |_| None);
    let general = general.body("general.", &HashMap::new(), |_| None);

    let mut code = format!("gpu_pgo.test:\n{}", special.variables);
    if copy.tests.is_empty() {
        _ = write!(code, "  br label {}\n{}", special.entry, special.blocks);
    } else {
        code += &general.variables;
        let mut passed = "true".to_owned();
        for (number, test) in copy.tests.iter().enumerate() {
            let name = format!("%gpu_pgo.test.{number}");
            code += &comparison(module, &name, test, &parameters)?;
            _ = writeln!(code, "  {name}.all = and i1 {name}, {passed}");
            passed = name + ".all";
        }
        let targets = format!("label {}, label {}", special.entry, general.entry);
        _ = writeln!(code, "  br i1 {passed}, {targets}");
        code.extend([special.blocks, general.blocks, general.use_orders]);
    }
    module.define(&header, &code)
}

/// Code that sets `name` to whether the read gives the expected bits.
fn comparison(
    module: &mut Module,
    name: &str,
    (read, expected): &Test,
    parameters: &[Parameter],
) -> Result<String, Error> {
    let (mut code, integer) = (
        String::new(),
        Value::new(Type::Int(read.bits), expected.to_string()),
    );
    let mut call = |returns: &str, intrinsic: &str| {
        module.declare(&format!("{returns} @{intrinsic}()"))?;
        Ok::<_, Error>(format!("call {returns} @{intrinsic}()"))
    };
    let reading = match &read.how {
        &How::Parameter(index) => format!("bitcast {} to {}", parameters[index].value, integer.ty),
        How::Call(intrinsic) => call("i32", intrinsic)?,
        &How::Load {
            base,
            offset,
            alignment,
        } => {
            let (pointer, base) = match base {
                Base::Parameter(index) => {
                    let value = &parameters[index].value;
                    (value.ty.to_string(), value.text.to_string())
                }
                Base::Intrinsic(intrinsic) => {
                    _ = writeln!(
                        code,
                        "  {name}.base = {}",
                        call(CONSTANT_POINTER, intrinsic)?
                    );
                    (CONSTANT_POINTER.into(), format!("{name}.base"))
                }
            };
            _ = writeln!(
                code,
                "  {name}.at = getelementptr inbounds i8, {pointer} {base}, i64 {offset}"
            );
            format!(
                "load {}, {pointer} {name}.at, align {alignment}",
                integer.ty
            )
        }
    };
    _ = writeln!(code, "  {name}.read = {reading}");
    // An argument that the program never set may be undefined, and a branch on that would be too.
    _ = writeln!(code, "  {name}.bits = freeze {} {name}.read", integer.ty);
    _ = writeln!(
        code,
        "  {name} = icmp eq {} {name}.bits, {}",
        integer.ty, integer.text
    );
    Ok(code)
}
