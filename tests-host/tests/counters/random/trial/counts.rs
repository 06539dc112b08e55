//! Compares a GPU's counts with the CPU's.

use super::Trial;
use crate::profile::{Counts, Profile};
use crate::random::build::{Instrumentation, PGO};

impl Trial<'_> {
    /// What the CPU counts in the kernels that are left, in one block of every `period`.
    pub(super) fn count_on_cpu(&self, program: &str, period: u32) -> Profile {
        let numbers = super::words(self.kernels.iter().map(|(kernel, _)| *kernel));
        (self.sandbox).run(&format!(
            "PERIOD={period} LLVM_PROFILE_FILE=cpu.profraw ./{program} {numbers}"
        ));
        Profile::read([self.sandbox.path("cpu.profraw")])
    }

    /// IR is instrumented after some optimisation, so only where that has left a function the same
    /// shape on both sides, as its hash shows, do the counters mean the same.
    pub(super) fn compare(
        &mut self,
        name: &str,
        gpu: &Profile,
        cpu: &Profile,
        kind: Instrumentation,
    ) {
        let is_ir = kind == Instrumentation::Ir;
        // Block coverage has no counters for them.
        let has_selects = is_ir && !name.contains("hit");
        for function in self.program.functions() {
            let (found, expected) = (gpu.of(&function), cpu.of(&function));
            let is_right = match found.zip(expected) {
                Some((found, expected)) if !is_ir || found.hash == expected.hash => {
                    self.compared += 1;
                    self.partly_uniform += usize::from(found.are_partly_uniform());
                    found.totals == expected.totals
                        || has_selects && self.differ_only_in_selects(&function, found, expected)
                }
                _ if is_ir => true,
                _ => found.is_none() && expected.is_none_or(|counts| counts.are_zero()),
            };
            if !is_right {
                let fault =
                    format!("{name}: {function} counts {found:?}, and the CPU {expected:?}");
                self.faults.push(fault);
            }
        }
    }

    /// The two compiles may have a select's arms in either order. Its counter follows those of the
    /// edges, and is still held equal between `fast` and `wave`.
    fn differ_only_in_selects(&self, function: &str, found: &Counts, expected: &Counts) -> bool {
        let flags = "-mllvm -disable-vp -mllvm -pgo-instr-select=false";
        let profile = self.count_on_cpu(self.build_for_cpu("cpu-no-selects", flags), 1);
        let edges = profile
            .of(function)
            .map_or(usize::MAX, |counts| counts.totals.len());
        found
            .totals
            .iter()
            .take(edges)
            .eq(expected.totals.iter().take(edges))
    }

    /// Builds one that is instrumented like the GPU's, and returns its name.
    pub(super) fn cpu_program(&self, kind: Instrumentation, mode: &str) -> &'static str {
        match (kind, mode) {
            (Instrumentation::FrontEnd, _) => "cpu",
            (Instrumentation::Ir, "hit") => {
                self.build_for_cpu("cpu-blocks", "-mllvm -pgo-block-coverage")
            }
            (Instrumentation::Ir, _) => self.build_for_cpu("cpu-edges", "-mllvm -disable-vp"),
        }
    }

    fn build_for_cpu(&self, name: &'static str, flags: &str) -> &'static str {
        let level = self.flags().split(' ').next().unwrap_or_default();
        self.sandbox.run(&format!(
            "[ -e {name} ] || clang++ -w {level} {PGO} {flags} cpu.cpp -o {name}"
        ));
        name
    }

    /// The CPU has no waves, so `fast` and `wave` are held to each other's uniform counts.
    pub(super) fn compare_exact_modes(&mut self, one: &Profile, other: &Profile) {
        // Which lanes run together is the back end's choice in such a cycle, and on NVIDIA anywhere.
        let is_settled = !self.program.extras.cycles_with_two_entries && !self.is_for_nvidia();
        for function in self.program.functions() {
            let [one, other] = [one, other].map(|profile| {
                let counts = profile.of(&function)?;
                Some((
                    &counts.totals,
                    counts.uniform.as_ref().filter(|_| is_settled),
                ))
            });
            if one != other {
                self.faults.push(format!(
                    "fast and wave differ in {function}: {one:?}, {other:?}"
                ));
            }
        }
    }
}
