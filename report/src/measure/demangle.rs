//! FunctionCoverage names as the source spells them.

use std::path::Path;
use std::process::Command;

use gpu_pgo_contract::llvm::symbol::OPENCL_BODY_PREFIX;
use gpu_pgo_toolchain::process;

use crate::model::coverage::{Coverage, FunctionCoverage};

/// Names every function. LLVM's demangler, if at hand, takes the symbols that ours does not know.
pub fn demangle_all(coverage: &mut Coverage, llvm_cxxfilt: Option<&Path>) {
    let mut unknown: Vec<&mut FunctionCoverage> = Vec::new();
    for function in coverage
        .files
        .values_mut()
        .flat_map(|file| file.functions.values_mut())
    {
        function.name = demangled(&function.symbol);
        if function.name.starts_with("_Z") {
            unknown.push(function);
        }
    }
    let Some(tool) = llvm_cxxfilt else { return };
    for batch in unknown.chunks_mut(64) {
        let symbols = batch.iter().map(|function| &function.name);
        if let Ok(output) = process::capture(Command::new(tool).args(symbols)) {
            for (function, name) in batch
                .iter_mut()
                .zip(String::from_utf8_lossy(&output.stdout).lines())
            {
                name.clone_into(&mut function.name);
            }
        }
    }
}

fn demangled(symbol: &str) -> String {
    // A local function's name starts with its file; RDC adds a suffix, and OpenCL a prefix.
    let symbol = symbol.rsplit([':', ';']).next().unwrap_or(symbol);
    let symbol = symbol.split('.').next().unwrap_or(symbol);
    let symbol = symbol.strip_prefix(OPENCL_BODY_PREFIX).unwrap_or(symbol);
    let parsed = symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol).ok())
        .flatten();
    parsed
        .and_then(|parsed| parsed.demangle().ok())
        .unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_compilers_add_to_a_symbol_is_dropped() {
        assert_eq!(demangled("a b.hip:_ZL4stepi"), "step(int)");
        assert_eq!(demangled("_ZL4fillPi.intern.1f2e"), "fill(int*)");
        assert_eq!(demangled("__clang_ocl_kern_imp_scale"), "scale");
        assert_eq!(demangled("f"), "f");
    }
}
