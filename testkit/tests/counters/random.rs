//! Writes a HIP or CUDA program of random control flow. It runs every function on the GPU and again
//! on the CPU, so the host's profile says what the device's must hold.

pub const FUNCTIONS: usize = 12;

const DRIVER: &str = include_str!("../../../fixtures/counters/random_driver.h");

struct Writer {
    state: u64,
    /// Functions before this one may be called.
    function: usize,
    /// Bounds the calls of a function, and so the running time.
    calls_left: u32,
    names: u32,
    cycles: Cycles,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cycles {
    OneEntry,
    /// Which lanes run such a cycle together is the back end's choice.
    AlsoTwoEntries,
}

pub fn program(seed: u64, cycles: Cycles) -> String {
    let mut writer = Writer {
        state: seed,
        function: 0,
        calls_left: 0,
        names: 0,
        cycles,
    };
    let functions: String = (0..FUNCTIONS).map(|index| writer.function(index)).collect();
    let list: Vec<String> = (0..FUNCTIONS)
        .map(|index| format!("random{index}"))
        .collect();
    let (before, after) = DRIVER
        .split_once("// FUNCTIONS\n")
        .expect("a place for the functions");
    format!(
        "{before}{functions}#define ALL {}\n{after}",
        list.join(", ")
    )
}

impl Writer {
    /// SplitMix64.
    fn below(&mut self, bound: u32) -> u32 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed >> 32) % u64::from(bound)) as u32
    }

    fn name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    /// `v` differs between threads, `u` only between blocks, and `t` is the thread's number.
    fn function(&mut self, index: usize) -> String {
        (self.function, self.calls_left) = (index, 2);
        let inlining = [
            "",
            "__attribute__((noinline))",
            "__attribute__((always_inline)) inline",
        ];
        let inlining = inlining[self.below(3) as usize];
        let body: String = (0..3).map(|_| self.statement(0, 0)).collect();
        format!(
            "{inlining} __host__ __device__ unsigned random{index}(unsigned v, unsigned u, unsigned t, int fuel) {{\n\
             {body}return v;\n}}\n"
        )
    }

    fn condition(&mut self) -> String {
        let (shift, period) = (self.below(20), 2 + self.below(4));
        match self.below(9) {
            0 | 1 => format!("(v >> {shift}) % {period} == 0"),
            2 | 3 => format!("(u >> {shift}) % {period} != 0"),
            4 => format!("t % 128 < {}", 16 * self.below(9)),
            5 => format!(
                "(v >> {shift}) % 199 {} 0",
                ["==", "!="][self.below(2) as usize]
            ),
            6 => format!("fuel {} 9", ["<", ">"][self.below(2) as usize]),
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

    fn block(&mut self, depth: u32, loops: u32) -> String {
        let statements: String = (0..=self.below(2))
            .map(|_| self.statement(depth + 1, loops))
            .collect();
        format!("{{\n{statements}}}\n")
    }

    fn statement(&mut self, depth: u32, loops: u32) -> String {
        let number = self.below(1000);
        let mix = format!("v = mix(v + {number});\n");
        let kind = if depth < 3 {
            self.below(16)
        } else {
            self.below(6)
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
            4 if depth > 0 => format!("if ({})\nreturn v + {number};\n{mix}", self.condition()),
            5 | 6 if loops < 2 && self.calls_left > 0 => self.call(),
            7 | 8 => format!("if ({}) {}", self.condition(), self.block(depth, loops)),
            9 => {
                let (then, otherwise) = (self.block(depth, loops), self.block(depth, loops));
                format!("if ({}) {then}else {otherwise}", self.condition())
            }
            10..=12 if loops < 3 => {
                let (name, trips) = (self.name(), self.trips());
                let body = self.block(depth, loops + 1);
                format!(
                    "for (int i{name} = 0, n{name} = {trips}; i{name} < n{name}; i{name}++) {body}"
                )
            }
            13 if loops < 3 => {
                let body = self.block(depth, loops + 1);
                format!("do {body}while ((v = mix(v + 1)) % 3 == 0);\n")
            }
            14 => {
                let [first, second, third] = [(); 3].map(|()| self.block(depth + 1, loops));
                let chooser = ["v", "u"][self.below(2) as usize];
                format!(
                    "switch ({chooser} % 5) {{\ncase 0: {first}case 1: {second}break;\ncase 3:\nbreak;\ndefault: {third}}}\n"
                )
            }
            15 if self.below(4) == 0 && self.cycles == Cycles::AlsoTwoEntries => {
                let (name, condition) = (self.name(), self.condition());
                format!(
                    "if ({condition})\ngoto inside{name};\ndo {{\nv ^= v >> 5;\ninside{name}:\n{mix}}} while (v % 2);\n"
                )
            }
            _ => mix,
        }
    }

    fn call(&mut self) -> String {
        self.calls_left -= 1;
        let this = self.function as u32;
        let [one, other] = [(); 2].map(|()| self.below(this.max(1)));
        let callee = match self.below(6) {
            0 => format!("random{this}"),
            1 => format!("(opaque(v % 2 ? random{one} : random{other}))"),
            _ => format!("random{one}"),
        };
        format!("if (fuel > 0)\nv += {callee}(v, u, t, fuel - 1);\n")
    }
}
