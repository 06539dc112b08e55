//! The ways to build a program with counters.

pub const MODES: &[&str] = &["fast", "wave", "hit"];

/// A GPU's compile would inline other calls than the CPU's, and so leave other functions to count.
pub const PGO: &str = "-fprofile-generate -mllvm -disable-preinline";

#[derive(Clone, Copy, PartialEq)]
pub enum Instrumentation {
    FrontEnd,
    Ir,
}

/// One way to build a program with counters.
pub struct Build<'a> {
    /// As in `coverage-fast`.
    pub name: String,
    pub kind: Instrumentation,
    pub mode: &'a str,
    /// One block in so many is counted.
    pub period: u32,
}

impl<'a> Build<'a> {
    /// A mode that ends in `-sampled` counts every other block.
    pub fn new(kind: Instrumentation, mode: &'a str) -> Self {
        let name = match kind {
            Instrumentation::FrontEnd => format!("coverage-{mode}"),
            Instrumentation::Ir => format!("pgo-{mode}"),
        };
        let sampled = mode.strip_suffix("-sampled");
        let (mode, period) = sampled.map_or((mode, 1), |mode| (mode, 2));
        Self {
            name,
            kind,
            mode,
            period,
        }
    }
}
