//! What a binary and its libraries hold: GPU images, instrumented and the runtime.

use anyhow::Result;
use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::llvm::section::{COUNTERS, MAPPING_FUNCTIONS};
use gpu_pgo_report::binaries::elf::Correlation;
use gpu_pgo_report::binaries::{Binary, Gap, ImageKind};
use gpu_pgo_report::profiles::describe_kind;
use gpu_pgo_report::text::{a_few, counted};

use super::build::Build;
use super::findings::Findings;
use super::gpus::{self, Gpu};

pub fn check(
    binary: &Binary,
    libraries: &[Binary],
    gpus: &[Gpu],
    findings: &mut Findings,
) -> Result<()> {
    let build = Build::of(binary, libraries)?;
    for (module, images) in &build.modules {
        findings.heading(module.path.display());
        check_host(module, findings);
        for (kind, &count) in images {
            check_images(kind, count, gpus, findings);
        }
    }

    findings.heading("Collection");
    if !build.plain_libraries.is_empty() {
        let libraries = build.plain_libraries.iter();
        findings.note(format_args!(
            "{}: GPU code, not linked through `gpu-pgo cc`",
            a_few(libraries.map(|library| library.path.display()))
        ));
    }
    match build.holder_of_runtime() {
        Some(module) => findings.ok(format_args!(
            "the runtime is linked, in {}",
            module.path.display()
        )),
        None if binary.host().is_none() => {
            findings.note("the program that loads this code has to be linked through `gpu-pgo cc`")
        }
        None => findings.add(build.lack_of_runtime()),
    }
    if !build.has_gpu_code() {
        findings.note("there is no GPU code here; if the program loads some while it runs, give that file to doctor");
    } else if let Some(problem) = build.lack_of_counters().or_else(|| build.lack_of_gpu(gpus)) {
        findings.add(problem);
    } else {
        findings.ok("instrumented code fits a visible GPU");
    }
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
            if gpus::can_run(gpus, &kind.target) {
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
            "keep the flags, and put `gpu-pgo cc` before the compiler, for compiles and links alike",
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
