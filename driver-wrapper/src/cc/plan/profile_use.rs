//! Which profile optimises the host and each architecture.
//!
//! `-fprofile-use=DIR/app.profdata` gives an architecture `DIR/gfx90a.app.profdata` where that exists,
//! unless a flag names another for it. One that has none there gets that of the most similar GPU, or
//! none: never the host's, in which its code never ran. A profile that is missing is left out, with a warning.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gpu_pgo_contract::file_name;
use gpu_pgo_contract::target::{self, processor};
use gpu_pgo_contract::vendor::Vendor;

use super::additions::{HOST, Plan, UsedProfile};
use super::request::{Gpu, Machine};
use crate::cc::command_line::{CommandLine, Stage};
use crate::cc::profile::{Flag, Scope, Setting, Side};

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
        if let Some(gpu) = gpu {
            wanted.extend(stand_ins(flag, &given, line, gpu, machine, plan));
            wanted.extend(implied_by(flag, &given, line, gpu, machine));
        }
    }
    let mut line = line.clone();
    line.profile_flags.extend(wanted.iter().cloned());
    if line.stage >= Stage::Compile && line.has_source() {
        check_each_side(&line, gpu.is_some_and(|gpu| gpu.offload), machine, plan);
    }

    // Clang stops at a missing profile. The last flag wins, so the list is repeated without it.
    for flag in &mut wanted {
        if matches!(&flag.setting, Setting::Use(path) if !machine.is_file(&machine.profile_at(path)))
        {
            *flag = no_use_flag(flag.scope.clone());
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
            let mut files = siblings(&machine.profile_at(path), machine);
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

/// The flags for the architectures that have no file beside the host's profile, where others have.
fn stand_ins(
    flag: &Flag,
    given: &[Flag],
    line: &CommandLine,
    gpu: Gpu,
    machine: &dyn Machine,
    plan: &mut Plan,
) -> Vec<Flag> {
    let (Setting::Use(path), Scope::All | Scope::Device) = (&flag.setting, &flag.scope) else {
        return Vec::new();
    };
    let hosts = machine.profile_at(path);
    let files = siblings(&hosts, machine);
    let is_named = |scope: Scope| given.iter().any(|flag| flag.scope == scope);
    if files.is_empty() || (flag.scope == Scope::All && is_named(Scope::Device)) {
        return Vec::new();
    }
    // With no name, for whichever GPU clang chooses.
    let targets = match (gpu.offload, &line.openmp.architecture) {
        (false, _) => vec![(line.cpu.as_deref(), Scope::All)],
        (true, Some(only)) => vec![(Some(&**only), Scope::Device)],
        (true, None) if clang_chooses(line) => vec![(None, Scope::Device)],
        (true, None) => Vec::from_iter(
            (line.architectures.iter()).map(|name| (Some(&**name), Scope::named(name))),
        ),
    };
    let mut flags = Vec::new();
    for (target, scope) in targets {
        let name = target.map_or("", processor);
        let has_its_own = files.iter().any(|(other, _)| other == name)
            || target
                .is_some_and(|all| is_named(Scope::named(all)) || is_named(Scope::named(name)));
        if has_its_own {
            continue;
        }
        let shared_start = |other: &str| {
            let pairs = other.bytes().zip(name.bytes());
            pairs.take_while(|(left, right)| left == right).count()
        };
        let nearest = (files.iter())
            .filter(|(other, _)| Vendor::of_processor(other) == Some(gpu.vendor))
            .max_by_key(|(other, _)| shared_start(other));
        if let Some(target) = target.filter(|_| line.stage >= Stage::Compile && line.has_source()) {
            let instead = nearest.map(|(_, file)| format!("with {}", file.display()));
            plan.warnings.push(format!(
                "the profile {} is missing; compiling for {target} {}",
                sibling(&hosts, name).display(),
                instead.as_deref().unwrap_or("without it")
            ));
        }
        flags.push(match nearest {
            Some((_, file)) => use_flag(scope, file),
            None => no_use_flag(scope),
        });
    }
    flags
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
        let Some(file) = profile.used.map(|path| machine.profile_at(&path)) else {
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
        plan.used_profiles.push(UsedProfile {
            side: side.map(str::to_owned),
            file,
        });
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

fn no_use_flag(scope: Scope) -> Flag {
    Flag {
        scope,
        setting: Setting::NoUse,
        text: "-fno-profile-instr-use".into(),
    }
}

fn clang_chooses(line: &CommandLine) -> bool {
    line.architectures.is_empty() || line.architectures.iter().any(|built| built == "native")
}

/// The names under which the command builds for a processor.
fn scopes_of(name: &str, line: &CommandLine) -> Vec<Scope> {
    if let Some(only) = &line.openmp.architecture {
        return Vec::from_iter((processor(only) == name).then_some(Scope::Device));
    }
    let mut names: Vec<&str> = line
        .architectures
        .iter()
        .map(String::as_str)
        .filter(|built| processor(built) == name)
        .collect();
    // clang never chooses a generic target.
    if clang_chooses(line) && !target::is_generic(name) {
        names.push(name);
    }
    names.into_iter().map(Scope::named).collect()
}

fn sibling(file: &Path, architecture: &str) -> PathBuf {
    file.with_file_name(file_name::join(
        architecture,
        file.file_name().unwrap_or_default(),
    ))
}

/// The files `ARCHITECTURE.NAME` beside `NAME`.
fn siblings(file: &Path, machine: &dyn Machine) -> Vec<(String, PathBuf)> {
    let directory = file
        .parent()
        .filter(|parent| *parent != Path::new(""))
        .unwrap_or(Path::new("."));
    let architecture_of = |name: &OsStr| {
        let (architecture, rest) = file_name::split(name)?;
        (rest == file.file_name()?).then(|| architecture.to_owned())
    };
    let names = machine.list(directory).unwrap_or_default();
    let mut found: Vec<_> = names
        .iter()
        .filter_map(|name| Some((architecture_of(name)?, file.with_file_name(name))))
        .collect();
    found.sort();
    found
}
