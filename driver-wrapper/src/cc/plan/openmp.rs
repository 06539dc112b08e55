//! OpenMP target regions that cannot be counted. They are built without counters, with a warning.
//! The compiler's job says so itself for a target other than AMD's.

use gpu_pgo_profraw::Instrumentation;

use super::additions::Plan;
use super::request::Request;
use crate::cc::command_line::Stage;
use crate::cc::profile::Scope;

const NO_COUNTERS: [&str; 4] = [
    "-fno-profile-instr-generate",
    "-fno-profile-generate",
    "-fno-coverage-mapping",
    "-fno-coverage-mcdc",
];

/// Whether this command has such regions.
pub fn leave_uncounted(request: &Request, plan: &mut Plan) -> bool {
    let Some(cause) = obstacle(request) else {
        return false;
    };
    plan.warnings
        .push(format!("OpenMP target regions get no counts: {cause}"));
    for flag in NO_COUNTERS {
        plan.compile.extend(Scope::Device.spell(flag));
    }
    true
}

fn obstacle(request: &Request) -> Option<&'static str> {
    let line = request.line;
    let instrument = request.instrumented_device()?.instrument?;
    if !line.offloads_openmp() || line.host_only || line.stage < Stage::Compile {
        None
    } else if line.openmp.is_jit {
        Some("with -fopenmp-target-jit their code is made as the program runs; build without it")
    } else {
        (instrument == Instrumentation::ContextSensitive).then_some(
            "-fcs-profile-generate adds its counters in the device link; use -fprofile-generate",
        )
    }
}
