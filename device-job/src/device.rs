//! Compiles an instrumented unit for a GPU.

use std::cell::RefCell;

use anyhow::Result;
use gpu_pgo_contract::counting::Mode;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_ir::{self as device_ir, Settings};
use gpu_pgo_toolchain::job::Job;
use gpu_pgo_toolchain::workarounds;

use crate::arguments::{self, Product};
use crate::options::Options;
use crate::steps::{Steps, read_text};
use crate::{mapping_folder, ptxas};

pub(crate) fn compile(mut steps: Steps, vendor: Vendor, options: &Options) -> Result<()> {
    let settings = &settings(&steps.job, vendor, options);
    // The back end would work out at a function's entry what its counted and its uncounted body both
    // need, and hold it in registers from there on. `ptxas` finds what is worth reusing by itself.
    if vendor == Vendor::Nvidia && settings.counting.sample.skips_blocks() {
        arguments::add_llvm_options(&mut steps.later, &["disable-machine-cse"]);
    }
    let steps = &steps;
    let source = steps.read_source(&llvm_options(&steps.job, settings))?;
    let Some(rewritten) = device_ir::rewrite(&source, settings)? else {
        return steps.emit(&steps.store(&source)?);
    };
    if let Some(mapping) = &rewritten.mapping {
        mapping_folder::send(&steps.job, &settings.processor, mapping)?;
    }
    // LLVM's updates stood in the optimiser's way, so it runs again.
    match vendor {
        Vendor::Amd if !steps.product.is_code() => {
            steps.optimise(&steps.store(&rewritten.ir)?, steps.product, steps.output())
        }
        Vendor::Amd => {
            let optimised = steps.path("optimised.bc");
            steps.optimise(&steps.store(&rewritten.ir)?, Product::Bitcode, &optimised)?;
            steps.emit(&optimised)
        }
        Vendor::Nvidia => {
            let finished = finish(steps, &rewritten.ir, settings)?;
            match rewritten.has_large_kernel && steps.product == Product::Assembly {
                true => emit_launchable(steps, &source, finished, settings),
                false => steps.emit(&steps.store(&finished)?),
            }
        }
    }
}

fn finish(steps: &Steps, rewritten: &str, settings: &Settings) -> Result<String> {
    let optimised = steps.path("optimised.ll");
    steps.optimise(&steps.store(rewritten)?, Product::Text, &optimised)?;
    Ok(device_ir::finish(read_text(&optimised)?, settings)?)
}

/// Most units need no limit, and then the PTX that was measured is the product.
fn emit_launchable(
    steps: &Steps,
    source: &str,
    finished: String,
    settings: &Settings,
) -> Result<()> {
    let latest = RefCell::new(None);
    let usage = |ir: &str| -> Result<_> {
        let draft = steps.draft(&steps.store(ir)?)?;
        let usages = ptxas::usage(&steps.job, &draft.file, settings);
        latest.replace(Some((ir.to_owned(), draft)));
        Ok(usages)
    };
    let plain_usage = || {
        usage(&finish(
            steps,
            &device_ir::without_counting(source, settings)?,
            settings,
        )?)
    };
    let limited = device_ir::keep_launchable(finished, settings, usage, plain_usage)?;
    match latest.take() {
        Some((ir, draft)) if ir == limited => steps.accept(&draft),
        _ => steps.emit(&steps.store(&limited)?),
    }
}

pub(crate) fn settings(job: &Job, vendor: Vendor, options: &Options) -> Settings {
    let features = job
        .values_of("-target-feature")
        .map(|feature| feature.to_string_lossy());
    Settings {
        vendor,
        counting: options.counting,
        processor: job.text_of("-target-cpu").unwrap_or_default().into(),
        has_old_back_end: arguments::llvm_options(job).any(workarounds::marks_old_back_end),
        features: Vec::from_iter(features).join(","),
        is_optimised: arguments::is_optimised(job),
        // Any number of objects for a `--target` of its own can be linked.
        relocatable: job.has("-fgpu-rdc") || !job.has("-fcuda-is-device"),
        is_mapped: job.has("-fcoverage-mapping"),
        hands_over_mapping: mapping_folder::is_given(),
        records_values: options.has_values && trains(job, options.counting.mode),
    }
}

/// Whether it is HIP or CUDA that counts for a later build, and not for a report.
fn trains(job: &Job, mode: Mode) -> bool {
    let is_for_coverage = job.has("-fcoverage-mapping") || mode == Mode::Hit;
    job.has("-fcuda-is-device") && !is_for_coverage && !job.has("-fprofile-instrument=csllvm")
}

/// LLVM's options that the driver has no way to give to the device's compile alone.
fn llvm_options(job: &Job, settings: &Settings) -> Vec<&'static str> {
    let mode = settings.counting.mode;
    // Nothing on a GPU records values. The wrapper says so too, but under `-save-temps` only to
    // the preprocessor.
    let mut options = vec!["disable-vp"];
    // A loop and its remainder would each get counts of their own. The second optimisation still unrolls it.
    options.push("unroll-runtime=false");
    if mode == Mode::Hit {
        // clang's own single-byte coverage is not used: it cannot tell whether a `case` was ever
        // passed over.
        options.push("pgo-block-coverage");
    }
    match settings.vendor {
        // It would merge the updates of two counters into one with a choice of address, and LLVM 19
        // loses that address where it leaves a loop.
        Vendor::Amd => options.push("simplifycfg-sink-common=false"),
        // The updates make a loop look three times its size. If it then stays rolled, the arrays
        // that it indexes move from registers to memory.
        Vendor::Nvidia if mode != Mode::Wave && job.has("-fprofile-instrument=clang") => {
            options.extend([
                "unroll-threshold-default=450",
                "unroll-threshold-aggressive=900",
            ]);
        }
        Vendor::Nvidia => {}
    }
    options
}
