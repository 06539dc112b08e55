//! The runs of the user's compiler that specialising asks for. They say nothing, and their failure
//! costs a kernel its copy, not the build.

use std::collections::HashMap;

use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_ir::Settings;
use gpu_pgo_device_ir::specialise::{Compiler, Resources};
use gpu_pgo_toolchain::job::Job;

use super::resources;
use crate::arguments::{self, KEEP_USE_ORDER, Product};
use crate::ptxas;
use crate::steps::{Steps, read_text};

pub(super) struct UsersCompiler<'a> {
    pub(super) steps: &'a Steps,
    pub(super) settings: Settings,
}

impl UsersCompiler<'_> {
    /// Nothing in it changes what the compiler says, or how.
    fn quiet_job(&self) -> Job {
        let mut job = arguments::without(&self.steps.later, |group| {
            arguments::reports(group) || arguments::formats_diagnostics(group)
        });
        job.args.push("-w".into());
        job
    }

    fn try_to_measure(&self, ir: &str) -> Option<HashMap<String, Resources>> {
        let (mut job, ir) = (self.quiet_job(), self.steps.store(ir).ok()?);
        let is_amd = self.settings.vendor == Vendor::Amd;
        job.args.extend(is_amd.then(|| resources::REMARKS.into()));
        let (made, said) = self.steps.try_on(job, &ir, Product::Assembly).ok()?;
        let assembly = made.ok()?;
        if is_amd {
            return Some(resources::in_remarks(&String::from_utf8_lossy(&said)));
        }
        let usages = ptxas::usage(&self.steps.job, &assembly, &self.settings).into_iter();
        Some(HashMap::from_iter(usages.map(|(kernel, usage)| {
            (
                kernel,
                Resources::on_nvidia(usage.registers, usage.spilled_bytes),
            )
        })))
    }
}

impl Compiler for UsersCompiler<'_> {
    fn optimise(&self, ir: &str) -> Option<String> {
        let (mut job, ir) = (self.quiet_job(), self.steps.store(ir).ok()?);
        // The plain build has unrolled, for unknown bounds, the loops that it found worth it.
        arguments::add_llvm_options(&mut job, &["unroll-runtime=false"]);
        job.args.push(KEEP_USE_ORDER.into());
        let (made, _) = self.steps.try_on(job, &ir, Product::Text).ok()?;
        read_text(&made.ok()?).ok()
    }

    fn measure(&self, ir: &str) -> HashMap<String, Resources> {
        self.try_to_measure(ir).unwrap_or_default()
    }
}
