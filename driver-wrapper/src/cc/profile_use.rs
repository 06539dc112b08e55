//! Which profile optimises the host and each architecture.
//!
//! `-fprofile-use=DIR/app.profdata` gives an architecture `DIR/gfx90a.app.profdata` where that exists,
//! unless a flag names another for it. A profile that is missing is left out, with a warning.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::command_line::{CommandLine, Input, Stage};
use super::plan::{Gpu, Machine, Plan};
use super::profile::{Flag, Scope, Setting, Side};

/// A profile that a compile reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Used {
    /// `host`, an architecture, or `None` for every other.
    pub side: Option<String>,
    pub file: PathBuf,
}

/// The command line as it will be once the flags that this adds to the plan apply.
pub fn resolve(
    line: &CommandLine,
    gpu: Option<Gpu>,
    machine: &dyn Machine,
    plan: &mut Plan,
) -> CommandLine {
    let offload = gpu.is_some_and(|gpu| gpu.offload);
    let given: Vec<&Flag> = line
        .profile_flags
        .iter()
        .filter(|flag| matches!(flag.setting, Setting::Use(_) | Setting::NoUse))
        .collect();
    let mut wanted = Vec::new();
    for &flag in &given {
        wanted.push(flag.clone());
        if let (Setting::Use(path), Scope::All | Scope::Device, Some(_)) =
            (&flag.setting, &flag.scope, gpu)
        {
            for (architecture, file) in siblings(&file_of(path, machine), machine) {
                let is_named = |flag: &&Flag| matches!(&flag.scope, Scope::Architecture(name) if processor(name) == architecture);
                if given.iter().any(is_named) {
                    continue;
                }
                let scopes = if offload {
                    scopes_of(&architecture, line)
                } else {
                    Vec::from_iter(
                        (line.cpu.as_deref().map(processor) == Some(&architecture))
                            .then_some(Scope::All),
                    )
                };
                wanted.extend(scopes.into_iter().map(|scope| use_flag(scope, &file)));
            }
        }
    }
    let mut line = line.clone();
    let given_count = given.len();
    let unchanged: Vec<Flag> = given.into_iter().cloned().collect();
    line.profile_flags.extend(wanted.iter().cloned());

    let mut sides = Vec::new();
    if !line.device_only || !offload {
        sides.push((offload.then_some("host"), line.profile(Side::Host)));
    }
    if offload {
        sides.extend(line.device_profiles());
    }
    let compiles =
        line.stage > Stage::Preprocess && line.inputs.iter().any(|&input| input != Input::Linked);
    let any_device_has_one = sides
        .iter()
        .any(|(side, profile)| *side != Some("host") && profile.used.is_some());
    let has_siblings = wanted.len() > given_count;
    for (side, profile) in &sides {
        let label = side.map_or(String::new(), |side| {
            format!(" for {}", if side == "host" { "the host" } else { side })
        });
        let warning = match profile.used.as_ref().map(|path| file_of(path, machine)) {
            Some(file) if machine.is_file(&file) => {
                let is_own = wanted.iter().any(|flag| matches!(&flag.scope, Scope::Architecture(name) if Some(name.as_str()) == *side));
                let lacks_sibling =
                    offload && has_siblings && !is_own && side.is_some_and(|side| side != "host");
                let warning = lacks_sibling.then(|| {
                    let expected = sibling(&file, processor(side.unwrap_or_default()));
                    format!(
                        "the profile {}{label} is missing; using {}",
                        expected.display(),
                        file.display()
                    )
                });
                plan.used_profiles.push(Used {
                    side: side.map(str::to_owned),
                    file,
                });
                warning
            }
            Some(file) => Some(format!(
                "the profile {}{label} is missing; compiling without it",
                file.display()
            )),
            None if any_device_has_one && side.is_some_and(|side| side != "host") => {
                Some(format!("no profile is given{label}"))
            }
            None => None,
        };
        plan.warnings.extend(warning.filter(|_| compiles));
    }

    // Clang stops at a missing profile. The last flag wins, so the list is repeated without it.
    for flag in &mut wanted {
        if matches!(&flag.setting, Setting::Use(path) if !machine.is_file(&file_of(path, machine)))
        {
            (flag.setting, flag.text) = (Setting::NoUse, "-fno-profile-instr-use".into());
        }
    }
    if wanted != unchanged {
        plan.compile
            .extend(wanted.iter().flat_map(|flag| flag.scope.spell(&flag.text)));
        line.profile_flags.extend(wanted);
    }
    line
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
    if line.architectures.is_empty() || line.architectures.iter().any(|built| built == "native") {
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
