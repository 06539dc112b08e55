//! Function names as the source spells them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use gpu_pgo_contract::llvm::symbol::{OPENCL_BODY_PREFIX, OPENMP_KERNEL_PREFIX, OPENMP_OUTLINED};
use gpu_pgo_toolchain::process;

/// Names each symbol once. LLVM's demangler, if at hand, takes those that ours does not know.
#[derive(Default)]
pub struct Demangler {
    llvm_cxxfilt: Option<PathBuf>,
    names: HashMap<String, String>,
}

impl Demangler {
    pub fn offer(&mut self, llvm_cxxfilt: impl FnOnce() -> Option<PathBuf>) {
        self.llvm_cxxfilt = self.llvm_cxxfilt.take().or_else(llvm_cxxfilt);
    }

    pub fn learn<'a>(&mut self, symbols: impl Iterator<Item = &'a str>) {
        let new = symbols.filter(|symbol| !self.names.contains_key(*symbol));
        let mut new = Vec::from_iter(new.map(|symbol| (symbol.to_owned(), demangled(symbol))));
        let names = new.iter_mut().map(|(_, name)| name);
        let mut unknown = Vec::from_iter(names.filter(|name| name.starts_with("_Z")));
        for batch in unknown.chunks_mut(64) {
            if let Some(tool) = &self.llvm_cxxfilt
                && let Ok(output) = process::capture(Command::new(tool).args(batch.iter()))
            {
                let text = String::from_utf8_lossy(&output.stdout);
                batch
                    .iter_mut()
                    .zip(text.lines())
                    .for_each(|(name, line)| line.clone_into(name));
            }
        }
        self.names.extend(new);
    }

    /// A symbol that was not learnt is its own name.
    pub fn name<'a>(&'a self, symbol: &'a str) -> &'a str {
        self.names.get(symbol).map_or(symbol, String::as_str)
    }
}

/// A local function's name starts with its file, and that of an OpenCL kernel's body with a prefix.
fn without_prefixes(symbol: &str) -> &str {
    let symbol = symbol.rsplit([':', ';']).next().unwrap_or(symbol);
    symbol.strip_prefix(OPENCL_BODY_PREFIX).unwrap_or(symbol)
}

pub fn is_openmp_region(symbol: &str) -> bool {
    symbol.contains(OPENMP_KERNEL_PREFIX) || symbol.contains(OPENMP_OUTLINED)
}

/// The symbol that the kernel has, if this is a kernel or a part of one.
pub fn kernel_symbol(symbol: &str) -> &str {
    let symbol = without_prefixes(symbol);
    let suffixes = ["_debug__", OPENMP_OUTLINED].iter();
    match suffixes.filter_map(|suffix| symbol.find(suffix)).min() {
        Some(end) if symbol.starts_with(OPENMP_KERNEL_PREFIX) => {
            symbol[..end].trim_end_matches(['.', '_'])
        }
        _ => symbol,
    }
}

/// The symbol as it is in every unit and on every side. RDC adds a suffix.
pub fn plain_symbol(symbol: &str) -> &str {
    let symbol = kernel_symbol(symbol);
    symbol
        .split('.')
        .next()
        .filter(|plain| !plain.is_empty())
        .unwrap_or(symbol)
}

fn demangled(symbol: &str) -> String {
    if let Some(name) = openmp_region(without_prefixes(symbol)) {
        return name;
    }
    let symbol = plain_symbol(symbol);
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
