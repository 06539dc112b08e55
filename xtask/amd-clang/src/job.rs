//! The command line of a `-cc1` job.

use anyhow::{Context, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Text,
    Bitcode,
    Assembly,
    Object,
}

const ACTIONS: [(&str, Output); 4] = [
    ("-emit-llvm", Output::Text),
    ("-emit-llvm-bc", Output::Bitcode),
    ("-S", Output::Assembly),
    ("-emit-obj", Output::Object),
];

/// The `-mllvm` options that clang defines itself, so that LLVM's library lacks them.
const FRONT_END_OPTIONS: [&str; 5] = [
    "emptyline-comment-coverage",
    "enable-single-byte-coverage",
    "enable-value-profiling",
    "limited-coverage-experimental",
    "system-headers-coverage",
];

/// Under this flag clang casts a function's name in a way that is valid only within its process.
/// Read back from bitcode, the name is lost. So the IR is handed over as text, and mended.
pub const MCDC: &str = "-fcoverage-mcdc";
pub const LINK: &str = "-mlink-bitcode-file";

#[derive(Default)]
pub struct Job {
    /// What follows each `-load`.
    pub plugins: Vec<String>,
    /// What follows each `-mllvm` that is meant for LLVM's library.
    pub llvm_options: Vec<String>,
    /// What follows each `-mlink-bitcode-file`. It may be the library's, and too new for the front end.
    pub linked: Vec<String>,
    /// All the rest.
    pub arguments: Vec<String>,
}

impl Job {
    pub fn parse(arguments: &[String]) -> Result<Self> {
        let mut expanded = Vec::new();
        for word in arguments {
            match word.strip_prefix('@').map(std::fs::read_to_string) {
                Some(Ok(text)) => expanded
                    .extend(shlex::split(&text).with_context(|| format!("cannot parse {word}"))?),
                _ => expanded.push(word.clone()),
            }
        }
        let (mut job, mut words) = (Self::default(), expanded.into_iter());
        while let Some(word) = words.next() {
            if let Some(passes) = word.strip_prefix("-Rpass-analysis=") {
                job.llvm_options
                    .push(format!("-pass-remarks-analysis={passes}"));
            }
            if !["-load", "-mllvm", LINK].contains(&&*word) {
                job.arguments.push(word);
                continue;
            }
            let value = (words.next()).with_context(|| format!("{word} lacks its value"))?;
            let option = value.trim_start_matches('-').split('=').next();
            if word == "-load" {
                job.plugins.push(value);
            } else if word == LINK {
                job.linked.push(value);
            } else if option.is_some_and(|name| FRONT_END_OPTIONS.contains(&name)) {
                job.arguments.extend([word, value]);
            } else {
                job.llvm_options.push(value);
            }
        }
        Ok(job)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word == flag)
    }

    /// The word after each `flag`.
    pub fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        let pairs = self.arguments.windows(2);
        pairs.filter_map(move |pair| (pair[0] == flag).then_some(&*pair[1]))
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        self.values(flag).last()
    }

    /// The rest of the last word that starts with `prefix`.
    pub fn joined(&self, prefix: &str) -> Option<&str> {
        (self.arguments.iter().rev()).find_map(|word| word.strip_prefix(prefix))
    }

    pub fn optimisation(&self) -> u8 {
        match self.joined("-O") {
            None | Some("0") => 0,
            Some("" | "1" | "g") => 1,
            Some("2" | "s" | "z") => 2,
            Some(_) => 3,
        }
    }

    /// What the job makes, if it is code for an AMD GPU.
    pub fn device_output(&self) -> Option<Output> {
        let action = ACTIONS.iter().find(|(flag, _)| self.has(flag))?;
        (self.value("-triple")?.starts_with("amdgcn")).then_some(action.1)
    }

    /// The input if it is IR. It follows `-x ir`, or else is the last word that can name it.
    pub fn ir_input(&self) -> Option<&str> {
        let is_file = |word: &str| word == "-" || !word.starts_with('-');
        let words = &self.arguments;
        match words.iter().rposition(|word| word == "-x") {
            Some(index) if words.get(index + 1)? != "ir" => None,
            Some(index) => (words.get(index + 2).filter(|word| is_file(word)))
                .or(words.last())
                .map(String::as_str),
            None => (words.windows(2).rev())
                .filter(|pair| !["-o", "-main-file-name"].contains(&&*pair[0]))
                .map(|pair| &*pair[1])
                .find(|word| is_file(word) && (word.ends_with(".ll") || word.ends_with(".bc"))),
        }
    }

    /// The arguments without the action and the output file.
    pub fn without_output(&self) -> Vec<String> {
        let (mut kept, mut words) = (Vec::new(), self.arguments.iter());
        while let Some(word) = words.next() {
            if word == "-o" {
                words.next();
            } else if ACTIONS.iter().all(|(flag, _)| flag != word) {
                kept.push(word.clone());
            }
        }
        kept
    }
}
