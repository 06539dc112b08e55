//! What the profile flags of a command ask of the host and of each GPU architecture.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_pgo_profraw::Instrumentation;

/// What `-fprofile-use` reads where it names no file.
pub const DEFAULT_PROFILE: &str = "default.profdata";
/// What `-fprofile-generate` writes, in the folder that it names.
pub const DEFAULT_PATTERN: &str = "default_%m.profraw";

/// What is asked of one side of a compile, once every override is resolved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub instrument: Option<Instrumentation>,
    /// The pattern of the file to write, if a flag names one.
    pub output: Option<OsString>,
    pub coverage_mapping: bool,
    pub mcdc: bool,
    /// The profile to optimise with: a file, or a directory that holds `default.profdata`.
    pub used: Option<PathBuf>,
}

/// The compiles that a flag is meant for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    Host,
    Device,
    /// An architecture as written after `-Xarch_`.
    Architecture(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side<'a> {
    Host,
    /// One GPU architecture, or with `None` any that no flag names.
    Device(Option<&'a str>),
}

impl Scope {
    /// The scope of the argument that follows `-Xarch_NAME`.
    pub fn named(name: &str) -> Self {
        match name {
            "host" => Self::Host,
            "device" => Self::Device,
            _ => Self::Architecture(name.to_owned()),
        }
    }

    /// `flag`, spelled so that it applies to this scope.
    pub fn spell(&self, flag: impl Into<OsString>) -> Vec<OsString> {
        let name = match self {
            Self::All => return vec![flag.into()],
            Self::Host => "host",
            Self::Device => "device",
            Self::Architecture(name) => name,
        };
        vec![format!("-Xarch_{name}").into(), flag.into()]
    }

    fn covers(&self, side: Side) -> bool {
        match (self, side) {
            (Self::All, _) | (Self::Host, Side::Host) | (Self::Device, Side::Device(_)) => true,
            (Self::Architecture(name), Side::Device(architecture)) => {
                matches!(name.as_str(), "amdgcn" | "amdgpu" | "nvptx64")
                    || Some(name.as_str()) == architecture
            }
            (Self::Architecture(name), Side::Host) => name == std::env::consts::ARCH,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    /// With the flag's value, if it has one.
    Generate(Instrumentation, Option<OsString>),
    NoGenerate(Instrumentation),
    CoverageMapping(bool),
    Mcdc(bool),
    Use(PathBuf),
    NoUse,
}

impl Setting {
    pub fn parse(flag: &OsStr) -> Option<Self> {
        let mut halves = flag.as_bytes().splitn(2, |&byte| byte == b'=');
        let (name, value) = (halves.next()?, halves.next().map(OsStr::from_bytes));
        let generate = |instrument| Self::Generate(instrument, value.map(OsStr::to_owned));
        Some(match name {
            b"-fprofile-instr-generate" => generate(Instrumentation::FrontEnd),
            b"-fprofile-generate" => generate(Instrumentation::Ir),
            b"-fcs-profile-generate" => generate(Instrumentation::ContextSensitive),
            b"-fno-profile-instr-generate" => Self::NoGenerate(Instrumentation::FrontEnd),
            b"-fno-profile-generate" => Self::NoGenerate(Instrumentation::Ir),
            b"-fcoverage-mapping" => Self::CoverageMapping(true),
            b"-fno-coverage-mapping" => Self::CoverageMapping(false),
            b"-fcoverage-mcdc" => Self::Mcdc(true),
            b"-fno-coverage-mcdc" => Self::Mcdc(false),
            b"-fprofile-use" | b"-fprofile-instr-use" => Self::Use(
                value
                    .filter(|path| !path.is_empty())
                    .unwrap_or(DEFAULT_PROFILE.as_ref())
                    .into(),
            ),
            b"-fno-profile-use" | b"-fno-profile-instr-use" => Self::NoUse,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    pub scope: Scope,
    pub setting: Setting,
    /// As the user wrote it.
    pub text: OsString,
}

impl Profile {
    pub fn resolve(flags: &[Flag], side: Side) -> Self {
        let mut profile = Self::default();
        // Clang keeps the last word on each kind apart; two kinds at once are its error to report.
        let mut kinds: Vec<(Instrumentation, &Option<OsString>)> = Vec::new();
        for flag in flags.iter().filter(|flag| flag.scope.covers(side)) {
            match &flag.setting {
                Setting::Generate(instrument, value) => kinds.push((*instrument, value)),
                Setting::NoGenerate(instrument) => kinds.retain(|(kind, _)| {
                    (*kind == Instrumentation::FrontEnd)
                        != (*instrument == Instrumentation::FrontEnd)
                }),
                Setting::CoverageMapping(on) => profile.coverage_mapping = *on,
                Setting::Mcdc(on) => profile.mcdc = *on,
                Setting::Use(path) => profile.used = Some(path.clone()),
                Setting::NoUse => profile.used = None,
            }
        }
        if let Some((instrument, value)) = kinds.pop() {
            profile.instrument = Some(instrument);
            profile.output = value.clone().map(|value| match instrument {
                Instrumentation::FrontEnd => value,
                _ => Path::new(&value).join(DEFAULT_PATTERN).into(),
            });
        }
        profile
    }

    pub fn is_mapped(&self) -> bool {
        self.coverage_mapping && self.instrument == Some(Instrumentation::FrontEnd)
    }

    pub fn is_asked_for(&self) -> bool {
        self.instrument.is_some() || self.used.is_some()
    }
}
