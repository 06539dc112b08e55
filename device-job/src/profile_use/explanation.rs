//! Tells the user what a profile did for each kernel.

use std::cmp::Reverse;
use std::fmt::Write;

use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_ir::Settings;
use gpu_pgo_device_ir::specialise::{Folding, Resources, Verdict};
use gpu_pgo_toolchain::job::Job;
use gpu_pgo_toolchain::process;

/// In one write, so that the jobs of a parallel build do not mix. The busiest kernel comes first.
pub(super) fn print(job: &Job, settings: &Settings, verdicts: &[Verdict]) {
    let source = job.value_of("-main-file-name").unwrap_or_default();
    let copies = verdicts.iter().filter(|it| it.outcome.is_ok()).count();
    let mut text = format!(
        "{} for {}: {copies} of {} kernels specialised",
        source.display(),
        settings.processor,
        verdicts.len()
    );
    let mut verdicts = Vec::from_iter(verdicts);
    verdicts.sort_by_key(|verdict| Reverse(verdict.threads));
    for verdict in verdicts {
        _ = write!(text, "\n  {}", readable(&verdict.kernel));
        for line in lines(verdict, settings.vendor) {
            _ = write!(text, "\n    {line}");
        }
    }
    process::say(text);
}

pub(super) fn readable(symbol: &str) -> String {
    // Relocatable code adds an ending.
    let parsed = cpp_demangle::Symbol::new(symbol.split('.').next().unwrap_or(symbol));
    let name = parsed.ok().filter(|_| symbol.starts_with("_Z"));
    (name.and_then(|name| name.demangle().ok())).unwrap_or_else(|| symbol.into())
}

fn lines(verdict: &Verdict, vendor: Vendor) -> Vec<String> {
    let mut lines = vec![match (verdict.threads, verdict.launches) {
        (None, _) => "profile: does not match".into(),
        (Some(threads), 0) => format!("profile: matches; threads: {threads}"),
        (Some(threads), launches) => {
            format!("profile: matches; threads: {threads}; launches: {launches}")
        }
    }];
    match &verdict.outcome {
        Ok(folding) => lines.extend(folded(folding)),
        Err(reason) => lines.push(format!("left alone: {reason}")),
    }
    lines.extend(verdict.before.map(|before| {
        let after = verdict.after.unwrap_or(before);
        let change = |of: fn(Resources) -> u32| format!("{} -> {}", of(before), of(after));
        let waves = match vendor {
            Vendor::Amd => "waves a SIMD",
            Vendor::Nvidia => "warps a multiprocessor",
        };
        let (registers, occupancy) = (change(|it| it.registers), change(|it| it.waves));
        format!("registers: {registers}; occupancy: {occupancy} {waves}")
    }));
    lines
}

fn folded(folding: &Folding) -> Vec<String> {
    // Rounded down, so that 100% means all. The margin is for shares such as 0.29, which fall just short.
    let percent = |share: f64| (share * 100.0 + 1e-9).floor();
    let values = folding.values.iter().map(|it| {
        let share = percent(it.share);
        format!(
            "folded: {} = {}, in {share}% of launches ({})",
            it.name, it.value, it.main_use
        )
    });
    let inlined = (folding.inlined.iter()).map(|callee| format!("inlined: {}", readable(callee)));
    let unrolled =
        (folding.unrolled > 0).then(|| format!("long loops unrolled: {}", folding.unrolled));
    let all = format!(
        "specialised for at least {}% of launches",
        percent(folding.share)
    );
    [all]
        .into_iter()
        .chain(values)
        .chain(inlined)
        .chain(unrolled)
        .collect()
}
