//! Function names as the source spells them.

use std::path::Path;
use std::process::Command;

use super::model::{Coverage, Function};
use crate::process;

/// Names every function. LLVM's demangler, if at hand, takes the symbols that ours does not know.
pub fn demangle_all(coverage: &mut Coverage, llvm_cxxfilt: Option<&Path>) {
    let mut unknown: Vec<&mut Function> = Vec::new();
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
    // A local function's name starts with its file; RDC and OpenCL add marks of their own.
    let symbol = symbol.rsplit([':', ';']).next().unwrap_or(symbol);
    let symbol = symbol.split('.').next().unwrap_or(symbol);
    let symbol = symbol
        .strip_prefix("__clang_ocl_kern_imp_")
        .unwrap_or(symbol);
    let parsed = symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol).ok())
        .flatten();
    parsed
        .and_then(|parsed| parsed.demangle().ok())
        .unwrap_or_else(|| symbol.to_owned())
}

/// The qualified name alone, without return type, template arguments or parameters.
pub fn brief(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let (mut brief, mut depth, mut rest) = (String::new(), 0usize, name.as_str());
    while let Some(c) = rest.chars().next() {
        let is_in_operator = brief
            .trim_end_matches(|c: char| "<>=-".contains(c))
            .ends_with("operator");
        match c {
            '(' if depth == 0 && brief.ends_with("operator") && rest.starts_with("()") => {
                brief += "()"
            }
            '<' | '>' if depth == 0 && is_in_operator => brief.push(c),
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => brief.push(c),
            _ => {}
        }
        rest = &rest[c.len_utf8()..];
    }
    let brief = brief.replace(" const", "");
    let qualified_end = brief.find("operator").unwrap_or(brief.trim_end().len());
    brief[brief[..qualified_end]
        .rfind(' ')
        .map_or(0, |space| space + 1)..]
        .trim_end()
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_around_a_symbol_are_dropped() {
        assert_eq!(demangled("a b.hip:_ZL4stepi"), "step(int)");
        assert_eq!(demangled("_ZL4fillPi.intern.1f2e"), "fill(int*)");
        assert_eq!(demangled("__clang_ocl_kern_imp_scale"), "scale");
        assert_eq!(demangled("f"), "f");
    }

    #[test]
    fn a_brief_name_is_the_qualified_name() {
        for (name, expected) in [
            (
                "void lib::scan<int, lib::plus<int> >(int*, unsigned long)",
                "lib::scan",
            ),
            ("(anonymous namespace)::Tile<4>::load() const", "Tile::load"),
            (
                "lib::less<int>::operator()(int, int) const",
                "lib::less::operator()",
            ),
            ("Key::operator<(Key const&) const", "Key::operator<"),
            ("Key::operator bool() const", "Key::operator bool"),
            ("main", "main"),
        ] {
            assert_eq!(brief(name), expected);
        }
    }
}
