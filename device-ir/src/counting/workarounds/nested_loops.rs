//! Keeps a loop of NVIDIA code apart from one that starts right at its top.
//!
//! If the outer header comes to no instruction, `ptxas` 12.9 and 13.0 may join the two loops, and then
//! no longer bring a warp together after the inner one. Its parts go on to share the uniform register
//! that counts the outer one. On an H200 such a kernel never ended. It was seen only with branches in
//! the inner loop, which counting adds. `tests-gpu/cuda/nested-loops.cu` has such loops.

use crate::counting::analysis::cfg::Cfg;
use crate::error::Error;
use crate::ir::{Edits, Module, Symbol};

/// Signals none of the profiler's events, and `ptxas` keeps it.
const DO_NOTHING: &str = "pmevent.mask 0;";

pub(crate) fn keep_apart(module: &mut Module, functions: &[Symbol]) -> Result<(), Error> {
    for &symbol in functions {
        let function = module.function(symbol);
        let Some(cfg) = Cfg::with_loops_only(function.successors()) else {
            continue;
        };
        let edits = Edits::new(function);
        for (index, inner) in cfg.loops.iter().enumerate() {
            let outer_header = inner.parent.map(|outer| cfg.loops[outer].header);
            if let Some(header) = outer_header.filter(|&it| Some(it) == cfg.preheader(index))
                && inner.blocks.len() > 1
            {
                let end = function.terminator(header);
                edits.before(end).assembly(DO_NOTHING);
            }
        }
        edits.apply(module.function_mut(symbol))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_kept_apart(end_of_outer_header: &str, end_of_inner_header: &str) -> bool {
        let mut module = Module::read(&format!(
            "target triple = \"nvptx64-nvidia-cuda\"
define void @f(i1 %c) {{
entry:
  br label %outer
outer:
  br {end_of_outer_header}
inner:
  br {end_of_inner_header}
more:
  br label %inner
latch:
  br i1 %c, label %outer, label %end
end:
  ret void
}}
"
        ))
        .unwrap();
        let functions = module.definitions();
        keep_apart(&mut module, &functions).unwrap();
        module.to_string().contains(DO_NOTHING)
    }

    #[test]
    fn only_a_header_without_a_choice_gets_an_instruction_and_only_around_branches() {
        let (direct, guarded) = ("label %inner", "i1 %c, label %inner, label %latch");
        let two_blocks = "i1 %c, label %more, label %latch";
        assert!(is_kept_apart(direct, two_blocks));
        assert!(!is_kept_apart(guarded, two_blocks));
        assert!(!is_kept_apart(direct, guarded));
    }
}
