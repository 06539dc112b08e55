//! Mends clang's source-based coverage of OpenMP code, which is wrong on every target.
//!
//! clang *outlines* the body of `target`, `teams`, `parallel` and `task` into a function with a mapping
//! of its own, and *inlines* that of any other directive.
//!
//! | clang | Mended in |
//! | --- | --- |
//! | A combined directive is a nest of outlined functions, and each maps the same body | `nesting.rs` |
//! | A statement that the mapping does not know, such as one that clang made up, adds to the function's own counter | `increments.rs` |
//! | Threads that only wait for work, or that all run a sequential part, count as having run it | `kernels.rs` |
//! | A shared loop counts its threads and not its iterations, and a collapsed one nothing | `loops.rs` |
//! | An inlined body has no regions, or has the count of what is around it | `lines.rs` |

mod directives;
mod evidence;
mod flow;
mod increments;
mod kernels;
mod lines;
mod loops;
mod nesting;
mod records;
mod terms;

pub(super) use directives::may_have_directives;
pub(super) use records::drop_unemitted;

use crate::error::Error;
use crate::ir::{self, Function, Locations, Module};
use directives::has_directives;
use gpu_pgo_contract::coverage_mapping::{Kind, Mapping, Term};
use increments::Counters;
use nesting::Nesting;
use std::collections::HashMap;

/// Returns the module's text.
pub(super) fn mend(module: &mut Module) -> Result<String, Error> {
    let mut functions = module.definitions();
    functions.retain(|&symbol| has_directives(module.function(symbol)));
    let records = records::all(module)?;
    let locations = Locations::of(module);
    let nesting = Nesting::of(module, &functions, &records, &locations)?;
    let mut mended = Vec::new();
    for symbol in functions {
        let function = module.function(symbol);
        let mut counters = Counters::of(module, function)?;
        let record = counters.name_ref().and_then(|name| records.get(&name));
        let mut mapping = record.map(|record| record.mapping.clone());
        mapping.take_if(|_| nesting.is_wrapper(symbol));
        if let Some(mapping) = &mut mapping {
            let shared_line = count_body(function, &mut counters, mapping);
            let surroundings = nesting.around(symbol);
            let evidence = evidence::gather(function, &locations, &surroundings, &counters);
            lines::mend(function, &evidence, shared_line, &mut counters, mapping);
            lines::end_counts_before(&surroundings.outlined, mapping);
        }
        mended.push((symbol, counters, record, mapping));
    }
    let sequential = kernels::sequential_parts(module)?;
    if !sequential.is_empty() {
        increments::declare(module)?;
    }
    let mut prefixes = HashMap::new();
    for (symbol, counters, record, mapping) in mended {
        prefixes.extend(counters.new_name());
        counters.write(module.function_mut(symbol), sequential.get(&symbol))?;
        if let Some(record) = record {
            record.replace(module, mapping.as_ref())?;
        }
    }
    let prefix_for = |name: &str| prefixes.get(name).cloned();
    Ok(ir::prefix_globals(&module.to_string(), prefix_for))
}

/// Where the body is one statement with a counter, such as a loop, clang counts the function's calls
/// there too, and the mapping takes the one for the other. Returns the line that this leaves wrong.
fn count_body(function: &Function, counters: &mut Counters, mapping: &mut Mapping) -> Option<u32> {
    let shared = counters.shared_with_entry?;
    if loops::count_iterations(function, shared, counters, mapping) {
        return None;
    }
    let body = mapping.regions.first_mut()?;
    body.kind = Kind::Code(Term::Counter(0));
    Some(body.start.0)
}
