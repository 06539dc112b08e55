//! Decides about one kernel, from its code as the profile has weighted it.

use super::choice::{self, Choice};
use super::flow::Flow;
use super::frequency::Frequency;
use super::long_loops::{self, LongLoop};
use super::loops;
use super::reads::{How, Meaning, Read, Sources, members};
use super::savings::{self, Estimate};
use super::unit::Unit;
use super::verdict::{Folded, Folding, Reason};
use crate::error::Error;
use crate::ir::{Callee, Function, Instruction, Module, Operation, Type};
use crate::launch::sources;
use gpu_pgo_contract::launch_values::{Kernel, LaunchValues, Launches, Source, sides};
use std::collections::BTreeSet;
use std::rc::Rc;

/// What a kernel's copy is to be.
pub(super) struct Plan {
    pub(super) name: Rc<str>,
    pub(super) sources: Vec<Source>,
    /// The most frequent one of each source.
    pub(super) values: Vec<u64>,
    pub(super) chosen: Sources,
    pub(super) long_loops: Vec<LongLoop>,
    pub(super) folding: Folding,
    /// In instructions, with the functions that it inlines.
    pub(super) size: usize,
    pub(super) has_assembly: bool,
    /// The instructions that it is expected to save, in all threads.
    pub(super) worth: f64,
}

/// The launches of a kernel of this name, whatever its arguments.
pub(super) fn launches_of<'a>(
    name: &'a str,
    recorded: &'a LaunchValues,
) -> impl Iterator<Item = (&'a Kernel, &'a Launches)> {
    let first = Kernel {
        name: name.into(),
        sources: Vec::new(),
    };
    (recorded.0.range(first..)).take_while(move |(kernel, _)| kernel.name == name)
}

/// `kernel` is of the `plain` unit.
pub(super) fn make(
    kernel: &Function,
    [plain, weighted]: [&Unit; 2],
    recorded: &LaunchValues,
) -> Result<Result<Plan, Reason>, Error> {
    let twin = weighted.module.function_named(&kernel.name);
    let counted = twin.and_then(|(_, twin)| Some((twin, weighted.nodes.entry_count(twin)?)));
    let (twin, threads) = match counted {
        None => return Ok(Err(Reason::NoProfile)),
        Some((_, 0)) => return Ok(Err(Reason::NeverRan)),
        Some(counted) => counted,
    };
    let sources = sources(kernel, &plain.types)?;
    let namesakes = Vec::from_iter(launches_of(&kernel.name, recorded));
    let Some((_, launches)) = namesakes.iter().find(|(it, _)| it.sources == sources) else {
        return Ok(Err(match namesakes.is_empty() {
            true => Reason::NoValues,
            false => Reason::OtherArguments,
        }));
    };
    let flow = Flow::of(twin, &sources, weighted)?;
    let flows = flow.zip(Flow::of(kernel, &sources, plain)?);
    let Some((flow, plain_flow)) = flows.filter(|_| can_be_copied(kernel, plain)) else {
        return Ok(Err(Reason::CannotBeCopied));
    };
    let rolled = (0..plain_flow.cfg.loops.len())
        .filter(|&it| loops::stays_rolled(&plain_flow, it, &plain.nodes));
    let already_unrolled = rolled.fold(0, |all, it| all | loops::ended_by(&plain_flow, it));
    let frequency = Frequency::of(twin, &flow.cfg, &weighted.nodes);
    let mut long_loops = long_loops::find(&plain_flow, &plain.nodes, &flow, &frequency);
    let estimate = savings::estimate(&flow, &frequency, already_unrolled, &long_loops);
    let inlined = hot_callees(kernel, plain.module, twin);
    let mut choice = match choice::choose(&estimate, launches) {
        Ok(choice) => choice,
        Err(reason) if inlined.is_empty() => return Ok(Err(reason)),
        Err(_) => Choice {
            sources: 0,
            share: 1.0,
            saved_part: 0.0,
        },
    };
    choice.sources = foldable(choice.sources, &plain_flow, launches);
    long_loops.retain(|long| long.stride & !choice.sources == 0);
    if choice.sources == 0 && inlined.is_empty() && long_loops.is_empty() {
        return Ok(Err(Reason::SavesLittle));
    }
    let most_frequent = launches.values.iter().map(|all| all.first());
    let values = Vec::from_iter(most_frequent.map(|seen| seen.map_or(0, |seen| seen.value)));
    let describe = |number| folded(number, &sources, launches, &flow, &estimate, &choice);
    let folding = Folding {
        values: members(choice.sources)
            .map(describe)
            .collect::<Result<_, _>>()?,
        inlined: inlined
            .iter()
            .map(|callee| callee.name.to_string())
            .collect(),
        unrolled: long_loops.len(),
        share: choice.share,
    };
    let code = || {
        inlined
            .iter()
            .chain([&kernel])
            .flat_map(|each| each.instructions())
    };
    Ok(Ok(Plan {
        name: kernel.name.clone(),
        size: code().count(),
        has_assembly: code().any(|at| matches!(at.callee(), Some(Callee::Assembly { .. }))),
        worth: threads as f64 * estimate.cost * choice.saved_part * choice.share,
        chosen: choice.sources,
        sources,
        values,
        long_loops,
        folding,
    }))
}

/// What the chosen sources come to in the plain code, which may load some together with others, and
/// leave some to the functions that it calls.
fn foldable(chosen: Sources, plain: &Flow, launches: &Launches) -> Sources {
    let never_changes = |source| choice::share_of(launches, source) == 1.0;
    let reads = plain.reads.values().map(|read| read.sources);
    let folded = reads.filter(|set| set & chosen != 0 && members(set & !chosen).all(never_changes));
    folded.fold(0, |all, set| all | set)
}

fn can_be_copied(kernel: &Function, unit: &Unit) -> bool {
    let is_obstacle = |at: &Instruction| {
        let callee = at
            .called_name()
            .and_then(|it| unit.module.function_named(it));
        callee.is_some_and(|(_, callee)| unit.module.attributes(callee).has("noduplicate"))
            || matches!(at.operation, Operation::OtherTerminator(_)) && at.opcode() != "unreachable"
    };
    // Renaming goes by the text, where a type looks like a value.
    let has_name_of_type = kernel.own_names().iter().any(|name| unit.types.has(name));
    !(unit.module.attributes(kernel).has("optnone")
        || has_name_of_type
        || kernel.instructions().any(is_obstacle))
}

/// The functions that the kernel calls, and that LLVM inlines once it knows how hot the calls are.
fn hot_callees<'a>(kernel: &Function, plain: &'a Module, twin: &Function) -> Vec<&'a Function> {
    fn callees(function: &Function) -> BTreeSet<&str> {
        (function.instructions().filter_map(Instruction::called_name)).collect()
    }
    let (before, after) = (callees(kernel), callees(twin));
    let gone = (before.difference(&after)).filter_map(|name| Some(plain.function_named(name)?.1));
    let can_be_inlined = |callee: &&Function| {
        !callee.is_declaration()
            && !callee.is_replaceable()
            && !plain.attributes(callee).has("noinline")
    };
    gone.filter(can_be_inlined).collect()
}

/// One source, in the user's terms.
fn folded(
    number: usize,
    sources: &[Source],
    launches: &Launches,
    flow: &Flow,
    estimate: &Estimate,
    choice: &Choice,
) -> Result<Folded, Error> {
    let bits = launches.values[number].first().map_or(0, |seen| seen.value);
    let all_sides = || sides(bits).map(|side| side.to_string()).join(" x ");
    let (name, value) = match sources[number] {
        Source::Block => ("block".into(), all_sides()),
        Source::Grid => ("grid".into(), all_sides()),
        Source::Argument {
            index,
            offset,
            bytes,
        } => {
            let parameter = &flow.kernel.parameters()?[usize::from(index)];
            let name = parameter.value.text[1..].trim_end_matches(".coerce");
            let mut name =
                match name.starts_with(|first: char| first.is_alphabetic() || first == '_') {
                    true => name.to_owned(),
                    false => format!("argument {}", index + 1),
                };
            name.extend((parameter.structure.is_some()).then(|| format!(" at byte {offset}")));
            let is_it = |read: &&Read| {
                read.sources == 1 << number
                    && (matches!(read.how, How::Parameter(_))
                        || read.meaning == Meaning::Argument(offset.into()))
            };
            let ty = flow.reads.values().find(is_it).map(|read| &read.ty);
            (name, number_text(bits, bytes, ty))
        }
    };
    Ok(Folded {
        name,
        value,
        share: choice::share_of(launches, number),
        main_use: choice::main_use(estimate, choice.sources, number),
    })
}

/// IR does not say which integers are signed. Few arguments are so large that it matters.
fn number_text(bits: u64, bytes: u8, ty: Option<&Type>) -> String {
    let unused = 64 - 8 * u32::from(bytes);
    match ty.map(Type::to_string).as_deref() {
        Some("float") => format!("{:?}", f32::from_bits(bits as u32)),
        Some("double") => format!("{:?}", f64::from_bits(bits)),
        _ if bytes < 4 => bits.to_string(),
        _ => ((bits << unused) as i64 >> unused).to_string(),
    }
}
