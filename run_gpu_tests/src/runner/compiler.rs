//! What the tests' compiler can do, found by giving it small sources.

use gpu_pgo_contract::cuda_unit::UNIT_VARIABLE;
use gpu_pgo_contract::llvm::section;
use gpu_pgo_contract::tables::SectionTable;
use memchr::memmem::find;
use run_gpu_tests::script::{Features, Substitutions};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

/// A feature that holds if the IR for a small function, built with `flags`, contains `sign`.
struct Ability {
    feature: &'static str,
    flags: &'static str,
    sign: &'static str,
}

const ABILITIES: [Ability; 3] = [
    Ability {
        feature: "profile-shadows",
        flags: "-x hip --offload-arch=gfx90a --offload-host-only",
        sign: SectionTable::UNIT_SYMBOL_PREFIX,
    },
    Ability {
        feature: "uniform-counters",
        flags: "-x hip --offload-arch=gfx90a --offload-device-only",
        sign: section::UNIFORM_COUNTERS,
    },
    Ability {
        feature: "cuda-counters",
        flags: "-x cuda --offload-arch=sm_80 --offload-device-only",
        sign: UNIT_VARIABLE,
    },
];

/// Each question is asked once, and only if a test may care.
pub struct Compiler {
    /// Has `%clang`.
    substitutions: Substitutions,
    environment: Vec<(&'static str, OsString)>,
    version: OnceLock<Option<String>>,
    abilities: [OnceLock<bool>; ABILITIES.len()],
}

impl Compiler {
    pub fn new(substitutions: Substitutions, environment: &[(&'static str, OsString)]) -> Self {
        Self {
            substitutions,
            environment: environment.into(),
            version: OnceLock::new(),
            abilities: Default::default(),
        }
    }

    /// What the RUN line `line` prints, if it succeeds in a directory of its own.
    pub fn run(&self, line: &str, arguments: &[&OsStr]) -> Option<Vec<u8>> {
        let line = self.substitutions.expand(line.as_bytes(), &Features::new());
        let directory = tempfile::tempdir().ok()?;
        let output = Command::new("bash")
            .args([
                "-c".as_ref(),
                OsStr::from_bytes(&line.ok()?),
                "bash".as_ref(),
            ])
            .args(arguments)
            .envs(self.environment.iter().cloned())
            .current_dir(directory.path())
            .stdin(Stdio::null())
            .output();
        let output = output.ok().filter(|output| output.status.success())?;
        Some(output.stdout)
    }

    /// Those of its features that the test `source` may name.
    pub fn features_for(&self, source: &[u8]) -> Vec<String> {
        let names = |word: &str| find(source, word.as_bytes()).is_some();
        let mut features = Vec::new();
        if names("clang-") {
            features.extend(self.version.get_or_init(|| self.ask_version()).clone());
        }
        for (ability, answer) in ABILITIES.iter().zip(&self.abilities) {
            if names(ability.feature) && *answer.get_or_init(|| self.has(ability)) {
                features.push(ability.feature.into());
            }
        }
        features
    }

    fn ask_version(&self) -> Option<String> {
        let version = String::from_utf8(self.run("%clang -dumpversion", &[])?).ok()?;
        let major: u32 = version.trim().split('.').next()?.parse().ok()?;
        Some(format!("clang-{major}"))
    }

    fn has(&self, Ability { flags, sign, .. }: &Ability) -> bool {
        let line = format!(
            "echo '__attribute__((device)) void f() {{}}' > sample && %clang {flags} sample \
             -nogpuinc -nogpulib -fprofile-instr-generate -S -emit-llvm -o -"
        );
        (self.run(&line, &[])).is_some_and(|ir| find(&ir, sign.as_bytes()).is_some())
    }
}
