//! Which profile optimises the host and each architecture.
//!
//! `-fprofile-use=DIR/app.profdata` gives an architecture `DIR/gfx90a.app.profdata` where that exists,
//! unless a flag names another for it. A profile that is missing is left out, with a warning.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::command_line::{CommandLine, Stage};
use super::plan::{Gpu, Machine, Plan};
use super::profile::{Flag, Scope, Setting, Side};

/// What clang calls that side in its messages.
const HOST: &str = "host";

/// A profile that a compile reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Used {
    /// `host`, an architecture, or `None` for every other.
    pub side: Option<String>,
    pub file: PathBuf,
}

impl Used {
    pub fn is_for_device(&self) -> bool {
        self.side.as_deref() != Some(HOST)
    }
}

/// Adds the flags and warnings about profiles to the plan, and returns the command line as it will then be.
pub fn resolve(
    line: &CommandLine,
    gpu: Option<Gpu>,
    machine: &dyn Machine,
    plan: &mut Plan,
) -> CommandLine {
    let is_about_use = |flag: &&Flag| matches!(flag.setting, Setting::Use(_) | Setting::NoUse);
    let given: Vec<Flag> = line
        .profile_flags
        .iter()
        .filter(is_about_use)
        .cloned()
        .collect();
    let mut wanted = Vec::new();
    for flag in &given {
        wanted.push(flag.clone());
        wanted.extend(
            gpu.into_iter()
                .flat_map(|gpu| implied_by(flag, &given, line, gpu, machine)),
        );
    }
    let mut line = line.clone();
    line.profile_flags.extend(wanted.iter().cloned());
    if line.stage >= Stage::Compile && line.has_source() {
        check_each_side(&line, gpu.is_some_and(|gpu| gpu.offload), machine, plan);
    }

    // Clang stops at a missing profile. The last flag wins, so the list is repeated without it.
    for flag in &mut wanted {
        if matches!(&flag.setting, Setting::Use(path) if !machine.is_file(&file_of(path, machine)))
        {
            (flag.setting, flag.text) = (Setting::NoUse, "-fno-profile-instr-use".into());
        }
    }
    if wanted != given {
        plan.compile
            .extend(wanted.iter().flat_map(|flag| flag.scope.spell(&flag.text)));
        line.profile_flags.extend(wanted);
    }
    line
}

/// The flags for single architectures that follow from one of the user's.
fn implied_by(
    flag: &Flag,
    given: &[Flag],
    line: &CommandLine,
    gpu: Gpu,
    machine: &dyn Machine,
) -> Vec<Flag> {
    let is_named = |scope: &Scope| given.iter().any(|flag| flag.scope == *scope);
    let files = match (&flag.setting, &flag.scope) {
        // To clang, `-Xarch_gfx90a` does not mean `gfx90a:xnack-`.
        (Setting::Use(path), Scope::Architecture(name)) => vec![(name.clone(), path.clone())],
        (Setting::Use(path), Scope::All | Scope::Device) => {
            let mut files = siblings(&file_of(path, machine), machine);
            files.retain(|(name, _)| !is_named(&Scope::named(name)));
            files
        }
        _ => Vec::new(),
    };
    let mut implied = Vec::new();
    for (name, file) in files {
        if gpu.offload {
            let scopes = scopes_of(&name, line)
                .into_iter()
                .filter(|scope| !is_named(scope));
            implied.extend(scopes.map(|scope| use_flag(scope, &file)));
        } else if line.cpu.as_deref().map(processor) == Some(&name) {
            implied.push(use_flag(Scope::All, &file));
        }
    }
    implied
}

fn check_each_side(line: &CommandLine, offload: bool, machine: &dyn Machine, plan: &mut Plan) {
    let mut sides = if offload {
        line.device_profiles()
    } else {
        Vec::new()
    };
    let some_device_has_one = sides.iter().any(|(_, profile)| profile.used.is_some());
    if !(offload && line.device_only) {
        sides.push((offload.then_some(HOST), line.profile(Side::Host)));
    }
    for (side, profile) in sides {
        let architecture = side.filter(|&side| side != HOST);
        let Some(file) = profile.used.map(|path| file_of(&path, machine)) else {
            if let Some(name) = architecture.filter(|_| some_device_has_one) {
                plan.warnings
                    .push(format!("no profile is given for {name}"));
            }
            continue;
        };
        let name = file.display();
        if !machine.is_file(&file) {
            let side = side.map_or(String::new(), |side| format!(" for {side}"));
            plan.warnings.push(format!(
                "the profile {name} is missing; compiling{side} without it"
            ));
            continue;
        }
        if let Some(architecture) = architecture.filter(|_| !siblings(&file, machine).is_empty()) {
            let own = sibling(&file, processor(architecture));
            if !machine.is_file(&own) {
                plan.warnings.push(format!(
                    "the profile {} is missing; compiling for {architecture} with {name}",
                    own.display()
                ));
            }
        }
        plan.used_profiles.push(Used {
            side: side.map(str::to_owned),
            file,
        });
    }
}

/// The file that clang reads for `-fprofile-use=PATH`.
fn file_of(path: &Path, machine: &dyn Machine) -> PathBuf {
    match machine.list(path) {
        Some(_) => path.join("default.profdata"),
        None => path.to_owned(),
    }
}

fn use_flag(scope: Scope, file: &Path) -> Flag {
    let mut text = OsString::from("-fprofile-use=");
    text.push(file);
    Flag {
        scope,
        setting: Setting::Use(file.to_owned()),
        text,
    }
}

/// `gfx90a` of `gfx90a:xnack-`.
fn processor(architecture: &str) -> &str {
    architecture.split(':').next().unwrap_or(architecture)
}

/// The names under which the command builds for a processor.
fn scopes_of(name: &str, line: &CommandLine) -> Vec<Scope> {
    let mut names: Vec<&str> = line
        .architectures
        .iter()
        .map(String::as_str)
        .filter(|built| processor(built) == name)
        .collect();
    let clang_chooses =
        line.architectures.is_empty() || line.architectures.iter().any(|built| built == "native");
    // It never chooses a generic target.
    if clang_chooses && !name.ends_with("-generic") {
        names.push(name);
    }
    names.into_iter().map(Scope::named).collect()
}

fn sibling(file: &Path, architecture: &str) -> PathBuf {
    let mut name = OsString::from(format!("{architecture}."));
    name.push(file.file_name().unwrap_or_default());
    file.with_file_name(name)
}

/// The files `ARCHITECTURE.NAME` beside `NAME`.
fn siblings(file: &Path, machine: &dyn Machine) -> Vec<(String, PathBuf)> {
    let directory = file
        .parent()
        .filter(|parent| *parent != Path::new(""))
        .unwrap_or(Path::new("."));
    let architecture_of = |name: &OsStr| {
        let prefix = name
            .as_bytes()
            .strip_suffix(file.file_name()?.as_bytes())?
            .strip_suffix(b".")?;
        let prefix = std::str::from_utf8(prefix).ok()?;
        ((prefix.starts_with("gfx") || prefix.starts_with("sm_")) && !prefix.contains('.'))
            .then(|| prefix.to_owned())
    };
    let names = machine.list(directory).unwrap_or_default();
    let mut found: Vec<_> = names
        .iter()
        .filter_map(|name| Some((architecture_of(name)?, file.with_file_name(name))))
        .collect();
    found.sort();
    found
}
