//! Writes two programs of two units each, which share a header. Every unit is called `unit.hip` and has a
//! static kernel of one name, shape and position, so that nothing but its path tells it from the others.
//!
//! In the code, `c` points to the counts of the side that runs it, and `v` decides its conditions.

use std::collections::BTreeMap;

use fastrand::Rng;

pub const MOST_PLACES: usize = 2000;
const BOTH: &str = "__host__ __device__";
/// The ways from a unit to the shared header: with dots, through a linked folder, and to a hard link.
const HEADER_PATHS: [&str; 4] = [
    "../../include",
    "../../soft",
    "../../hard",
    "../a/../../include",
];

/// On which sides a line counts as often as its call of `hit`.
#[derive(Clone, Copy)]
pub enum Sides {
    Both,
    /// A device lambda starts on it too.
    Host,
    /// It is a whole device lambda, with the host's call around that.
    Device,
}

/// A line that calls `hit` with its own index in [`Project::places`].
pub struct Place {
    pub path: String,
    pub line: usize,
    pub sides: Sides,
    /// It is in a template, a macro or an included file, which nothing may use.
    pub may_be_unmapped: bool,
}

#[derive(Default)]
pub struct Project {
    /// The lines of each.
    pub files: BTreeMap<String, Vec<String>>,
    pub places: Vec<Place>,
}

/// What a block may hold.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: u32,
    can_launch: bool,
    is_template: bool,
    /// It is in a macro or an included file.
    is_pasted: bool,
}

struct Writer {
    project: Project,
    random: Rng,
    path: String,
    /// Statements that use what the header has defined so far.
    calls: Vec<String>,
    /// What ends each line: a backslash in a macro.
    line_end: &'static str,
}

impl Project {
    pub fn generate(random: &mut Rng) -> Self {
        let mut writer = Writer {
            project: Self::default(),
            random: random.fork(),
            path: String::new(),
            calls: Vec::new(),
            line_end: "",
        };
        writer.header();
        let kernel_seed = random.u64(..);
        let units = ["one", "two"]
            .into_iter()
            .flat_map(|program| ["a", "b"].map(|unit| (program, unit)));
        for ((program, unit), header) in units.zip(HEADER_PATHS) {
            writer.path = format!("{program}/{unit}/unit.hip");
            writer.unit(unit, header, kernel_seed);
        }
        assert!(writer.project.places.len() <= MOST_PLACES);
        writer.project
    }
}

impl Writer {
    fn line(&mut self, text: &str) {
        let lines = self.project.files.entry(self.path.clone()).or_default();
        lines.push(format!("{text}{}", self.line_end));
    }

    /// A line in which `@` counts it.
    fn counted(&mut self, text: &str, sides: Sides, scope: Scope) {
        let index = self.project.places.len();
        self.line(&text.replace('@', &format!("hit(c, {index:4})")));
        self.project.places.push(Place {
            path: self.path.clone(),
            line: self.project.files[&self.path].len(),
            sides,
            may_be_unmapped: scope.is_template || scope.is_pasted,
        });
    }

    /// True for all values, for some, or for none.
    fn condition(&mut self) -> String {
        format!("v % {} < {}", self.random.u8(2..5), self.random.u8(0..4))
    }

    /// Statements, and the line that closes them.
    fn block(&mut self, scope: Scope, end: &str) {
        let inner = Scope {
            depth: scope.depth + 1,
            ..scope
        };
        for _ in 0..self.random.u32(1..3) + 2 * u32::from(scope.depth == 0) {
            self.statement(inner);
        }
        self.line(end);
    }

    fn statement(&mut self, scope: Scope) {
        let condition = self.condition();
        let in_lambda = Scope {
            can_launch: false,
            ..scope
        };
        let launch = format!(
            "each({}, [c = device] __device__(int v) {{",
            self.random.u8(0..3) * 3
        );
        match self.random.u8(if scope.depth < 3 { 0..13 } else { 0..3 }) {
            1 | 3 if !self.calls.is_empty() => {
                let call = self.calls[self.random.usize(..self.calls.len())].clone();
                self.line(&call);
            }
            2 => {
                self.counted("if (@, v % 5 == 4)", Sides::Both, scope);
                self.counted("  return @;", Sides::Both, scope);
            }
            4 => {
                self.counted(&format!("if (@, {condition}) {{"), Sides::Both, scope);
                self.block(scope, "} else {");
                self.block(scope, "}");
            }
            5 => {
                let rounds = self.random.u8(0..3);
                self.counted(
                    &format!("for (int i = 0; @, i < {rounds}; ++i, ++v) {{"),
                    Sides::Both,
                    scope,
                );
                self.block(scope, "}");
            }
            6 | 7 if !scope.is_pasted => {
                let name = format!("lambda{:04}", self.project.places.len());
                self.counted("@;", Sides::Both, scope);
                self.line(&format!("auto {name} = [=](int v) {{"));
                self.block(in_lambda, "};");
                for _ in 0..self.random.u8(0..3) {
                    self.counted(&format!("@, {name}(v++);"), Sides::Both, scope);
                }
            }
            8..11 if scope.is_template => {
                let value = self.random.u8(0..3);
                self.line(&format!("if constexpr (N == {value}) {{"));
                let end = ["}", "return; }"][self.random.usize(..2)];
                self.block(scope, end);
            }
            8..11 if scope.can_launch => {
                self.counted(&format!("@, {launch}"), Sides::Host, scope);
                self.block(in_lambda, "});");
            }
            11 if scope.can_launch => {
                self.counted(&format!("{launch} @; }});"), Sides::Device, scope)
            }
            _ => self.counted("@;", Sides::Both, scope),
        }
    }

    fn header(&mut self) {
        let pasted = Scope {
            is_pasted: true,
            depth: 1,
            ..Scope::default()
        };
        self.path = "include/rows.inc".into();
        self.line("{");
        self.block(pasted, "}");
        self.path = "include/shared.h".into();
        self.line("#include \"lean.h\"");
        for (start, end) in [
            ("#define STEP() do {".to_owned(), "} while (0)"),
            (
                format!("#define MAKE(name) {BOTH} inline void name(int *c, int v) {{"),
                "}",
            ),
        ] {
            self.line_end = " \\";
            self.line(&start);
            self.block(pasted, end);
            self.line_end = "";
            self.line("");
        }
        self.line("MAKE(made) MAKE(also_made)");
        self.calls.extend(
            [
                "STEP();",
                "made(c, v);",
                "also_made(c, v + 1);",
                "#include \"../include/rows.inc\"",
            ]
            .map(String::from),
        );
        for number in 0..4 {
            let is_template = number % 2 == 1;
            let start = if is_template { "template <int N>" } else { "" };
            self.line(&format!(
                "{start} {BOTH} inline void shared{number}(int *c, int v) {{"
            ));
            self.block(
                Scope {
                    is_template,
                    ..Scope::default()
                },
                "}",
            );
            let arguments: &[&str] = if is_template {
                &["<0>", "<1>", "<2>"]
            } else {
                &[""]
            };
            self.calls.extend(
                arguments
                    .iter()
                    .map(|arguments| format!("shared{number}{arguments}(c, v + 2);")),
            );
        }
        self.calls
            .iter_mut()
            .for_each(|call| *call = call.replace("../include", "../../soft"));
    }

    fn unit(&mut self, unit: &str, header: &str, kernel_seed: u64) {
        self.line(&format!("#include \"{header}/shared.h\""));
        self.line("static __global__ void work(int *c) {");
        self.line("int v = lane();");
        let own_random = std::mem::replace(&mut self.random, Rng::with_seed(kernel_seed));
        self.block(Scope::default(), "}");
        self.random = own_random;

        self.line(&format!("void run_{unit}(int *c, int *device, int v) {{"));
        let (condition, lanes) = (self.condition(), self.random.u8(1..70));
        self.line(&format!("if ({condition}) work<<<1, {lanes}>>>(device);"));
        self.block(
            Scope {
                can_launch: true,
                ..Scope::default()
            },
            "}",
        );
        if unit == "b" {
            self.line("void run_a(int *, int *, int);");
            self.line("static void run(int *c, int *d) { for (int v : (int[]){1, 2, 4}) run_a(c, d, v), run_b(c, d, v); }");
            self.line(&format!(
                "int main() {{ return count<{MOST_PLACES}>(run); }}"
            ));
        }
    }
}
