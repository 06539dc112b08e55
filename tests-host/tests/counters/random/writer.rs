//! Writes functions of random control flow, for the frame in `fixtures/counters/random/`.

use fastrand::Rng;

/// As `BINS` in the frame.
const BINS: u32 = 64;
const ARGUMENTS: &str = "v, u, t, fuel - 1, bins";

/// What only some programs have, because it costs time or leaves less to compare.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub cycles_with_two_entries: bool,
    pub heap: bool,
    /// Some compilers cannot build such a program at all.
    pub tail_calls: bool,
}

struct Writer {
    random: Rng,
    extras: Extras,
    /// Functions before this one may be called.
    function: u32,
    /// Bounds the calls of a function, and so the running time.
    calls_left: u32,
    /// A `const` or `pure` function is being written, which must leave the bins alone.
    is_pure: bool,
    /// Those that stay out of line can end in a tail call, and be the target of one.
    out_of_line: Vec<u32>,
    /// How many variables and labels have been named.
    names: u32,
}

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: u32,
    loops: u32,
}

/// The text of `functions.h`.
pub fn functions(seed: u64, kernels: usize, extras: Extras) -> String {
    let mut writer = Writer {
        random: Rng::with_seed(seed),
        extras,
        function: 0,
        calls_left: 0,
        is_pure: false,
        out_of_line: Vec::new(),
        names: 0,
    };
    let numbers = 0..kernels as u32;
    let functions = String::from_iter(numbers.clone().map(|number| writer.function(number)));
    let list = String::from_iter(numbers.map(|number| format!(" X({number})")));
    format!("{functions}#define FOR_EACH_KERNEL(X){list}\n")
}

impl Writer {
    fn below(&mut self, bound: u32) -> u32 {
        self.random.u32(..bound)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    fn name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn function(&mut self, number: u32) -> String {
        self.function = number;
        let pure = self.pure_function();
        let inlining = self.one_of(&[
            "",
            "",
            "__attribute__((noinline))",
            "__attribute__((always_inline))",
        ]);
        if inlining.contains("noinline") {
            self.out_of_line.push(number);
        }
        // Half of the functions call nothing, so that the CPU's IR is more often the GPU's.
        self.calls_left = self.one_of(&[0, 2]);
        let length = 1 + self.below(3);
        let body = String::from_iter((0..length).map(|_| self.statement(Place::default())));
        format!(
            "{pure}DEVICE {inlining} unsigned function{number}(PARAMETERS) {{\n{body}return v;\n}}\n"
        )
    }

    fn pure_function(&mut self) -> String {
        (self.is_pure, self.calls_left) = (true, 0);
        let promise = self.one_of(&["const", "pure", "const, noinline", "pure, noinline"]);
        let body = self.statement(Place { depth: 2, loops: 0 });
        self.is_pure = false;
        format!(
            "DEVICE inline __attribute__(({promise})) unsigned pure{}(unsigned v, unsigned u, \
             unsigned t, int fuel) {{\n{body}return v;\n}}\n",
            self.function
        )
    }

    fn uniform_condition(&mut self) -> String {
        format!("(u >> {}) % {} != 0", self.below(20), 2 + self.below(4))
    }

    fn divergent_condition(&mut self) -> String {
        format!("(v >> {}) % {} == 0", self.below(20), 2 + self.below(4))
    }

    fn condition(&mut self) -> String {
        match self.below(9) {
            0 | 1 => self.divergent_condition(),
            2 | 3 => self.uniform_condition(),
            4 => format!("t % 128 < {}", 16 * self.below(9)),
            5 => {
                let shift = self.below(20);
                format!("(v >> {shift}) % 199 {} 0", self.one_of(&["==", "!="]))
            }
            6 => format!("fuel {} 9", self.one_of(&["<", ">"])),
            7 => format!("({} && {})", self.condition(), self.condition()),
            _ => format!("({} || {})", self.condition(), self.condition()),
        }
    }

    fn trips(&mut self) -> String {
        match self.below(4) {
            0 => format!("{}", 2 + self.below(3)),
            1 => "1 + u % 4".into(),
            2 => "v % 4".into(),
            _ => "2 + (v >> 8) % 3".into(),
        }
    }

    fn block(&mut self, around: Place, loops: u32) -> String {
        let place = Place {
            depth: around.depth + 1,
            loops: around.loops + loops,
        };
        let statements = String::from_iter((0..=self.below(2)).map(|_| self.statement(place)));
        format!("{{\n{statements}}}\n")
    }

    fn statement(&mut self, place: Place) -> String {
        let Place { depth, loops } = place;
        let number = self.below(1000);
        let mix = format!("v = mix(v + {number});\n");
        let kind = match depth {
            0 => 5 + self.below(16),
            1 | 2 => self.below(21),
            _ => self.below(6),
        };
        match kind {
            // The optimiser turns this one's condition into arithmetic.
            1 if number.is_multiple_of(2) => format!("v = v & 1 ? v >> 1 ^ {number} : v >> 1;\n"),
            1 => format!(
                "v = {} ? v * 3 + {number} : v ^ (v >> 3);\n",
                self.condition()
            ),
            2 if loops > 0 => format!("{mix}if ({})\nbreak;\n", self.condition()),
            3 if loops > 0 => format!("if ({})\ncontinue;\n{mix}", self.condition()),
            4 => {
                let value = self.one_of(&["v + ", "v + ", "u + ", ""]);
                format!("if ({})\nreturn {value}{number};\n{mix}", self.condition())
            }
            5 | 6 if loops < 2 && self.calls_left > 0 => self.call(),
            7 | 8 => format!("if ({}) {}", self.condition(), self.block(place, 0)),
            9 => {
                let (then, otherwise) = (self.block(place, 0), self.block(place, 0));
                format!("if ({}) {then}else {otherwise}", self.condition())
            }
            10..=12 if loops < 3 => {
                let (name, trips) = (self.name(), self.trips());
                let body = self.block(place, 1);
                format!(
                    "for (int i{name} = 0, n{name} = {trips}; i{name} < n{name}; i{name}++) {body}"
                )
            }
            13 if loops < 3 => {
                let body = self.block(place, 1);
                format!("do {body}while ((v = mix(v + 1)) % 3 == 0);\n")
            }
            14 => {
                let deeper = Place {
                    depth: depth + 1,
                    loops,
                };
                let [first, second, third] = [(); 3].map(|()| self.block(deeper, 0));
                let chooser = self.one_of(&["v", "u"]);
                format!(
                    "switch ({chooser} % 5) {{\ncase 0: {first}case 1: {second}break;\ncase 3:\nbreak;\ndefault: {third}}}\n"
                )
            }
            15 if self.extras.cycles_with_two_entries && self.below(2) == 0 => {
                let (name, condition) = (self.name(), self.condition());
                format!(
                    "if ({condition})\ngoto inside{name};\ndo {{\nv ^= v >> 5;\ninside{name}:\n{mix}}} while (v % 2);\n"
                )
            }
            16 if loops < 3 => self.loop_with_two_conditions(),
            17 | 18 if loops < 3 => self.loop_with_exits(place),
            19 | 20 => {
                let name = format!("why{}", self.name());
                let choice = self.choice(&name, 0);
                format!("{{\nunsigned {name};\n{choice}{}}}\n", self.use_of(&name))
            }
            _ => mix,
        }
    }

    /// A value that is the same in all lanes until control flow chooses between such values.
    fn assignment(&mut self, name: &str) -> String {
        let number = self.below(BINS / 2);
        let more = self.one_of(&["", "", "", " + u % 8"]);
        format!("{name} = {number}{more};\n")
    }

    fn choice(&mut self, name: &str, depth: u32) -> String {
        if depth > self.below(3) {
            // The plain build needs no branch for these, and the instrumented one does.
            let work = String::from_iter(
                (0..self.below(3)).map(|_| format!("if ({})\nv ^= v >> 7;\n", self.condition())),
            );
            let last = self.one_of(&["", "v = mix(v);\n", "v += v * v;\n"]);
            return format!("{work}{last}{}", self.assignment(name));
        }
        let [then, otherwise] = [(); 2].map(|()| self.choice(name, depth + 1));
        let condition = self.condition();
        format!("if ({condition}) {{\n{then}}} else {{\n{otherwise}}}\n")
    }

    /// The back end lets one lane do an atomic addition for all, if it takes the address to be uniform.
    fn use_of(&mut self, name: &str) -> String {
        match self.below(6) {
            0 | 1 if !self.is_pure => format!("ADD({name}, 1);\n"),
            2 if !self.is_pure => format!("ADD({}, {name});\n", self.below(BINS)),
            3 if !self.is_pure => {
                let [one, other] = [(); 2].map(|()| self.below(BINS));
                format!("if ({name} & 1)\nADD({one}, 1);\nelse\nADD({other}, 1);\n")
            }
            4 => format!("for (unsigned n = {name} % 3; n; n--)\nv = mix(v);\n"),
            _ => format!("v += {name};\n"),
        }
    }

    /// A loop with a uniform and a divergent exit, and perhaps a third, which may each set a value.
    fn loop_with_exits(&mut self, place: Place) -> String {
        let name = self.name();
        let why = format!("why{name}");
        let sets_values = self.below(4) != 0;
        let mut conditions = vec![format!("n{name}-- <= 0"), self.divergent_condition()];
        conditions.extend((self.below(3) == 0).then(|| self.condition()));
        let first = self.below(conditions.len() as u32);
        conditions.rotate_left(first as usize);
        let mut body = String::new();
        for condition in conditions {
            // Only after the uniform exit, so that a `continue` cannot keep the loop going.
            let is_bounded = body.contains(&format!("n{name}--"));
            body += &match self.below(4) {
                0 if is_bounded => self.block(place, 1),
                1 if !self.is_pure => "ADD(t % 16, v);\n".into(),
                2 => String::new(),
                _ => self
                    .one_of(&["v = v * 69069 + 1;\n", "v = STIR(v);\n"])
                    .into(),
            };
            let set = sets_values.then(|| self.assignment(&why));
            body += &format!(
                "if ({condition}) {{\n{}break;\n}}\n",
                set.unwrap_or_default()
            );
        }
        let trips = self.one_of(&["1 + u % 4", "2 + fuel"]);
        let after = match sets_values {
            true => self.use_of(&why),
            false => String::new(),
        };
        format!("{{\nunsigned {why} = 0;\nfor (int n{name} = {trips};;) {{\n{body}}}\n{after}}}\n")
    }

    /// Neither exit has a counter, and so neither has a block of its own.
    fn loop_with_two_conditions(&mut self) -> String {
        let name = self.name();
        let why = format!("why{name}");
        let mut conditions = [format!("n{name}-- > 0"), format!("!({})", self.condition())];
        conditions.rotate_left(self.below(2) as usize);
        let [one, other] = conditions.map(|it| format!("({why} = {}, {it})", self.below(BINS)));
        let (trips, after) = (self.trips(), self.use_of(&why));
        let stir = self.one_of(&["v++", "v = STIR(v)"]);
        format!(
            "{{\nunsigned {why};\nfor (int n{name} = {trips}; {stir}, {one} && {other};)\n\
             v = v * 69069 + 1;\n{after}}}\n"
        )
    }

    fn call(&mut self) -> String {
        self.calls_left -= 1;
        let this = self.function;
        let [one, other] = [(); 2].map(|()| self.below(this.max(1)));
        let kind = self.below(10);
        let can_end_in_call = self.out_of_line.last() == Some(&this) && self.out_of_line.len() > 1;
        let callee = match kind {
            0 => format!("function{this}"),
            1 => format!("opaque(v % 2 ? function{one} : function{other})"),
            // A call of a `const` function may be dropped, unless its result is new and needed.
            2 | 3 => {
                return format!("v = mix(v + 1);\nADD(t % 16, pure{this}(v, u, t, fuel));\n");
            }
            4 | 5 if self.extras.heap => return "if (t % 37 == 0)\nv += through_heap(v);\n".into(),
            6..=8 if self.extras.tail_calls && can_end_in_call => {
                let place = self.below(self.out_of_line.len() as u32 - 1);
                let (callee, condition) = (self.out_of_line[place as usize], self.condition());
                return format!(
                    "if (fuel > 0 && {condition})\n\
                     [[clang::musttail]] return function{callee}({ARGUMENTS});\n"
                );
            }
            _ => format!("function{one}"),
        };
        match self.below(3) {
            0 => format!("if (fuel > 0)\nADD({callee}({ARGUMENTS}) % {BINS}, 1);\n"),
            _ => format!("if (fuel > 0)\nv += {callee}({ARGUMENTS});\n"),
        }
    }
}
