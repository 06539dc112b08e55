//! What a binary and its libraries hold: GPU images, instrumented and the runtime.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::llvm::section::{COUNTERS, MAPPING_FUNCTIONS};
use gpu_pgo_report::binaries::elf::Correlation;
use gpu_pgo_report::binaries::{Binary, Gap, ImageKind, survey};
use gpu_pgo_report::model::Side;
use gpu_pgo_report::profiles::describe_kind;
use gpu_pgo_report::text::{a_few, counted};

use super::findings::Findings;
use super::gpus::Gpu;

pub fn check(
    binary: &Binary,
    dependencies: &[PathBuf],
    gpus: &[Gpu],
    findings: &mut Findings,
) -> Result<()> {
    let libraries: Vec<_> = dependencies
        .iter()
        .filter_map(|path| Binary::open(path).ok())
        .filter(|library| library.has_runtime() || library.has_offload_section())
        .collect();
    let (mut has_images, mut instrumented) = (false, BTreeSet::new());
    let mut gaps = BTreeSet::new();
    // Vendors' libraries are large and never instrumented, so only those with the runtime are opened up.
    for module in
        std::iter::once(binary).chain(libraries.iter().filter(|library| library.has_runtime()))
    {
        findings.heading(module.path.display());
        check_host(module, findings);
        let images = survey(module)?;
        has_images |= !images.is_empty();
        gaps.extend(images.keys().filter_map(|kind| kind.gap));
        for (kind, &count) in &images {
            check_images(kind, count, gpus, findings);
        }
        instrumented.extend(
            images
                .into_keys()
                .filter(|kind| kind.instrumented.is_some())
                .map(|kind| kind.target),
        );
    }

    findings.heading("Collection");
    let plain_libraries: Vec<_> = libraries
        .iter()
        .filter(|library| !library.has_runtime())
        .map(|library| library.path.display())
        .collect();
    if !plain_libraries.is_empty() {
        findings.note(format_args!(
            "{}: GPU code, not linked through `gpu-pgo cc`",
            a_few(&plain_libraries)
        ));
    }
    match std::iter::once(binary).chain(&libraries).find(|module| module.has_runtime()) {
        Some(module) => findings.ok(format_args!("the runtime is linked, in {}", module.path.display())),
        None if binary.host().is_none() => findings.note("the program that loads this code has to be linked through `gpu-pgo cc`"),
        None => findings.problem(
            "the runtime is not linked, so nothing reads the GPU's counters",
            "link through `gpu-pgo cc` with the same profile flag as the compiles, or add what `gpu-pgo flags` prints",
        ),
    }
    if instrumented.is_empty() && (has_images || !plain_libraries.is_empty()) {
        let fix = gaps.first().unwrap_or(&Gap::NotInstrumented).fix();
        findings.problem("none of the GPU code is instrumented", fix);
    } else if instrumented.is_empty() {
        findings.note("there is no GPU code here; if the program loads some while it runs, give that file to doctor");
    }
    check_fit(&instrumented, gpus, findings);
    Ok(())
}

fn check_host(binary: &Binary, findings: &Findings) {
    match binary.host() {
        Some(host) if host.has_section(MAPPING_FUNCTIONS) => {
            findings.ok("host: instrumented, with a coverage mapping")
        }
        Some(host) if host.has_section(COUNTERS) => {
            findings.ok("host: instrumented, without a coverage mapping")
        }
        Some(_) => findings.note("host: not instrumented"),
        None => {}
    }
    match binary.host().and_then(|host| host.correlation()) {
        Some(Correlation::Binary) => findings.note("it uses profile correlation: `gpu-pgo report` needs its build id, and `gpu-pgo merge` skips its profiles"),
        Some(Correlation::DebugInfo) => findings.note("it uses profile correlation by debug info, so `gpu-pgo report` and `gpu-pgo merge` skip its profiles"),
        None => {}
    }
}

fn runs_on_any(target: &str, gpus: &[Gpu]) -> bool {
    gpus.iter().any(|gpu| {
        gpu.hidden_by.is_none() && Side::of_target(target).fit(&gpu.architecture).is_some()
    })
}

fn describe(counting: Counting) -> String {
    let mode = counting.mode.name();
    match counting.sample.period() {
        1 => format!("{mode} counters, not sampled"),
        period => format!("{mode} counters, sampled in 1 block of {period}"),
    }
}

fn check_images(kind: &ImageKind, count: usize, gpus: &[Gpu], findings: &mut Findings) {
    let subject = format!("{}, {}", kind.target, counted(count, "image"));
    let Some(found) = &kind.instrumented else {
        return match kind.gap.filter(|&gap| gap != Gap::NotInstrumented) {
            Some(gap) => findings.note(format_args!("{subject}: not measured, as {}", gap.cause())),
            None => findings.note(format_args!("{subject}: not instrumented")),
        };
    };
    if let Some(gap) = kind.gap {
        let cause = gap.cause();
        return findings.problem(
            format_args!("{subject}: not measured, as {cause}"),
            gap.fix(),
        );
    }
    let facts = [
        Some(found.version.map_or("instrumented".to_owned(), |version| {
            format!("instrumented ({})", describe_kind(version))
        })),
        Some(match found.counting {
            Some(counting) => describe(counting),
            None if found.is_from_wrapper => "wave counters, not sampled".to_owned(),
            None => "not built through `gpu-pgo cc` (by itself, clang may sample 1 block of 8)"
                .to_owned(),
        }),
        Some(
            if found.is_mapped {
                "with a coverage mapping"
            } else {
                "without a coverage mapping"
            }
            .to_owned(),
        ),
        Some(
            if runs_on_any(&kind.target, gpus) {
                "GPU present"
            } else {
                "no such GPU here"
            }
            .to_owned(),
        ),
    ];
    findings.ok(format_args!(
        "{subject}: {}",
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    ));
    if !found.has_table {
        findings.problem(
            format_args!("{subject}: there is no table through which to find the counters"),
            Gap::NotInstrumented.fix(),
        );
    }
    if found.counting.is_some_and(|way| way.sample.skips_blocks()) {
        findings.note("sampled counts are not scaled back, and code that ran can show as missed; drop --sample for coverage");
    }
    if !found.is_mapped && found.version.is_some_and(|version| !version.is_ir_level()) {
        findings.note(
            "`gpu-pgo report` needs a build with -fcoverage-mapping; `gpu-pgo merge` does not",
        );
    }
    if kind.target.contains(":xnack+")
        && std::env::var_os("HSA_XNACK").is_none_or(|value| value != "1")
    {
        findings.note("xnack+ code loads only where XNACK is on, which usually takes HSA_XNACK=1");
    }
}

fn check_fit(targets: &BTreeSet<String>, gpus: &[Gpu], findings: &mut Findings) {
    let visible: BTreeSet<_> = gpus
        .iter()
        .filter(|gpu| gpu.hidden_by.is_none())
        .map(|gpu| &gpu.architecture)
        .collect();
    if targets.iter().any(|target| runs_on_any(target, gpus)) {
        findings.ok("instrumented code fits a visible GPU");
    } else if !targets.is_empty() {
        let mut fix = match visible.first() {
            Some(gpu) => format!("add --offload-arch={gpu} to the build"),
            None => "run it on a machine with such a GPU".to_owned(),
        };
        if let Some(emulated) = targets
            .iter()
            .find(|target| target.parse::<crate::emulate::Gpus>().is_ok())
        {
            fix += &format!(", or use `gpu-pgo run --emulate {emulated}`");
        }
        let present = if visible.is_empty() {
            "no GPU is visible".to_owned()
        } else {
            format!("the visible GPUs are {}", a_few(&visible))
        };
        findings.problem(
            format_args!(
                "the instrumented code is built for {}, and {present}",
                a_few(targets)
            ),
            fix,
        );
    }
}
