//! Each ROCm release, and what is tested in its place.

use crate::choice::Compiler::{self, Static, Upstream};
use crate::setup::rocm::Release::{self, V6_3, V6_4, V7_2};

pub struct Row {
    /// The releases whose compiler is most like this row's.
    pub stands_for: &'static str,
    pub compiler: Compiler,
    pub rocm: Release,
    /// The first is the one for a run that is not full.
    pub gpus: &'static [&'static str],
}

const fn row(
    stands_for: &'static str,
    compiler: Compiler,
    rocm: Release,
    gpus: &'static [&'static str],
) -> Row {
    Row {
        stands_for,
        compiler,
        rocm,
        gpus,
    }
}

const BEFORE_MI350: &[&str] = &["gfx90a", "gfx942", "gfx1100"];
const ALL: &[&str] = &["gfx942", "gfx950", "gfx90a", "gfx1100"];

pub const ROWS: [Row; 10] = [
    row("6.2, 6.3", Upstream(18), V6_3, BEFORE_MI350),
    row("6.4", Upstream(19), V6_4, BEFORE_MI350),
    row("7.0, 7.1", Upstream(20), V7_2, ALL),
    row("7.0, 7.1", Static, V7_2, ALL),
    row("7.2", Compiler::AMD_7_2, V7_2, ALL),
    row("7.2", Upstream(22), V7_2, ALL),
    row("10.0", Compiler::AMD_10_0, V7_2, ALL),
    row("any, with clang 21", Upstream(21), V6_4, BEFORE_MI350),
    row("any, with clang 23", Upstream(23), V7_2, ALL),
    row("any, with clang 24", Upstream(24), V7_2, ALL),
];

impl Row {
    /// For `cargo xtask env`.
    pub fn options(&self) -> String {
        let (compiler, rocm) = (self.compiler.name(), self.rocm.name());
        format!("--compiler {compiler} --rocm {rocm}")
    }
}
