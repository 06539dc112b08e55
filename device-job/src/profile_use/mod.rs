//! Compiles HIP or CUDA device code with a profile.
//!
//! ```text
//! source -> IR -+-> optimised without the profile ---+-> (specialise) -> what the job was to make
//!               '-> optimised with it, to see what is hot
//! ```

mod compiler;
mod explanation;
mod resources;
mod values;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_ir::specialise::{self, Compiler, Specialised};
use gpu_pgo_profraw::Instrumentation;
use gpu_pgo_toolchain::job::Job;
use gpu_pgo_toolchain::{indexed_profile, process};

use crate::arguments::{self, KEEP_USE_ORDER, Product};
use crate::device;
use crate::options::Options;
use crate::steps::{Steps, read_text};
use compiler::UsersCompiler;
use values::Values;

/// They would only make the weighted code harder to read, and slower to come by.
const FOR_THE_WEIGHTED: [&str; 4] = [
    "disable-chr",
    "pgso=false",
    "unroll-peel-max-count=0",
    "unroll-runtime=false",
];

/// IR as text is for looking at the profile, so that stays LLVM's own, with its weights.
pub(crate) fn applies_to(job: &Job) -> bool {
    profile_of(job).is_some()
        && job.has("-fcuda-is-device")
        && arguments::is_optimised(job)
        && Product::of(job) != Some(Product::Text)
}

fn profile_of(job: &Job) -> Option<&Path> {
    let mut args = job.args.iter().rev();
    let path = args.find_map(|arg| {
        arg.as_bytes()
            .strip_prefix(b"-fprofile-instrument-use-path=")
    });
    path.map(|path| Path::new(OsStr::from_bytes(path)))
}

pub(crate) fn compile(steps: &Steps, vendor: Vendor, options: &Options) -> Result<()> {
    let profile = profile_of(&steps.job).unwrap_or(Path::new(""));
    let [plain, weighted] = optimise_twice(steps, profile, options.explains)?;
    let values = match options.has_values {
        true => Values::beside(profile),
        false => Values::default(),
    };
    let settings = device::settings(&steps.job, vendor, options);
    let compiler = UsersCompiler { steps, settings };
    let ir = [&*plain, &*weighted];
    let mut specialised = specialise::specialise(ir, &values.recorded, vendor, &compiler)
        .unwrap_or_else(|cause| {
            process::warn(format_args!("no kernel is specialised: {cause}"));
            Specialised::default()
        });
    values.warn_if_stale(&specialised.verdicts);
    if options.explains {
        let before = compiler.measure(&plain);
        for verdict in &mut specialised.verdicts {
            verdict.before = verdict.before.or(before.get(&verdict.kernel).copied());
        }
        explanation::print(&steps.job, &compiler.settings, &specialised.verdicts);
    }
    steps.emit(&steps.store(specialised.ir.as_ref().unwrap_or(&plain))?)
}

/// The unit's optimised IR without the profile, and with it. The front end runs only once.
fn optimise_twice(steps: &Steps, profile: &Path, keeps_names: bool) -> Result<[String; 2]> {
    let is_front_ends = indexed_profile::instrumentation(profile) == Instrumentation::FrontEnd;
    let form = if is_front_ends {
        Product::Text
    } else {
        Product::Bitcode
    };
    let unoptimised = steps.stop_before_passes(form, keeps_names)?;
    let rest = arguments::without(
        &arguments::after_the_front_end(&steps.job),
        arguments::names_output,
    );

    let mut with_profile = arguments::without(&rest, |group| {
        arguments::reports(group) || arguments::vectorises(group)
    });
    arguments::add_llvm_options(&mut with_profile, &FOR_THE_WEIGHTED);
    with_profile.args.push("-Wno-pass-failed".into());
    let weighted = optimise_aloud(steps, with_profile, &unoptimised)?;

    let unweighted = match is_front_ends {
        true => steps.store(&specialise::without_profile(&read_text(&unoptimised)?))?,
        false => unoptimised,
    };
    let mut without_profile = arguments::without(&rest, arguments::instruments);
    without_profile.args.push(KEEP_USE_ORDER.into());
    Ok([
        optimise_aloud(steps, without_profile, &unweighted)?,
        weighted,
    ])
}

/// A job that reads IR knows neither its source nor its GPU, so its diagnostics get those back.
fn optimise_aloud(steps: &Steps, job: Job, ir: &Path) -> Result<String> {
    let (made, said) = steps.try_on(job, ir, Product::Text)?;
    let [source, processor] =
        ["-main-file-name", "-target-cpu"].map(|flag| steps.job.text_of(flag).unwrap_or_default());
    let said = String::from_utf8_lossy(&said)
        .replace("<stdin>", source)
        .replace(
            " generated.\n",
            &format!(" generated when compiling for {processor}.\n"),
        );
    io::stderr().write_all(said.as_bytes())?;
    read_text(&made?)
}
