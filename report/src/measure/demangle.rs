//! FunctionCoverage names as the source spells them.

use std::path::Path;
use std::process::Command;

use gpu_pgo_contract::llvm::symbol::{OPENCL_BODY_PREFIX, OPENMP_KERNEL_PREFIX, OPENMP_OUTLINED};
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

pub fn demangled(symbol: &str) -> String {
    // A local function's name starts with its file; RDC adds a suffix, and OpenCL a prefix.
    let symbol = symbol.rsplit([':', ';']).next().unwrap_or(symbol);
    if let Some(name) = openmp_region(symbol) {
        return name;
    }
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

/// A directive's body is named after the function that it is in.
fn openmp_region(symbol: &str) -> Option<String> {
    let outlined = symbol.split_once(OPENMP_OUTLINED);
    let around = outlined.map_or(symbol, |(around, _)| {
        around.strip_suffix(['.', '_']).unwrap_or(around)
    });
    let target = around.strip_prefix(OPENMP_KERNEL_PREFIX).and_then(|rest| {
        let function_and_line = rest.splitn(3, '_').nth(2)?;
        Some(function_and_line.rsplit_once("_l")?.0)
    });
    match target.or(outlined.and(Some(around)))? {
        "" => Some("OpenMP task".into()),
        function => Some(format!("OpenMP region in {}", demangled(function))),
    }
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

    #[test]
    fn an_openmp_region_is_named_after_its_function() {
        for symbol in [
            "a.cpp:__omp_offloading_fe00_98eaac__Z8fill_lowPi_l11",
            "a.cpp:__omp_offloading_fe00_98eaac__Z8fill_lowPi_l11_debug___omp_outlined_omp_outlined",
            "a.cpp:__omp_offloading_fe00_98eaac__Z8fill_lowPi_l11.omp_outlined.omp_outlined",
            "a.cpp:_Z8fill_lowPi.omp_outlined.3",
            "a.cpp:_Z8fill_lowPi_omp_outlined",
        ] {
            assert_eq!(demangled(symbol), "OpenMP region in fill_low(int*)");
        }
        assert_eq!(demangled("a.c:.omp_outlined..2"), "OpenMP task");
    }
}
