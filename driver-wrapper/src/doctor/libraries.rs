//! Which HSA, HIP and CUDA libraries the dynamic loader would bind. None of them is run.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpu_pgo_report::binaries::Binary;

use super::findings::Findings;

/// Each with the names that it has had, newest first.
const GPU_LIBRARIES: [(&str, &[&str]); 3] = [
    ("HSA", &["libhsa-runtime64.so.1"]),
    (
        "HIP",
        &["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"],
    ),
    ("CUDA", &["libcuda.so.1"]),
];

struct Dependency {
    name: String,
    path: Option<PathBuf>,
}

/// Returns the libraries that the binary needs, apart from the GPU runtimes.
pub fn check(binary: Option<&Binary>, findings: &mut Findings) -> Vec<PathBuf> {
    let mut dependencies = binary
        .filter(|binary| binary.host().is_some())
        .map_or(Vec::new(), |binary| needed_by(&binary.path));
    for (title, names) in GPU_LIBRARIES {
        let stem = names[0].split('.').next().unwrap_or_default();
        let is_it = |dependency: &mut Dependency| {
            dependency.name.split('.').next() == Some(stem) && dependency.path.is_some()
        };
        let linked: Vec<_> = dependencies
            .extract_if(.., is_it)
            .filter_map(|dependency| dependency.path)
            .collect();
        for path in &linked {
            findings.ok(format_args!("{title}: {}, linked", path.display()));
        }
        if linked.is_empty() {
            match names.iter().find_map(|name| on_search_path(name)) {
                Some(path) => findings.ok(format_args!(
                    "{title}: {}, if the program loads it",
                    path.display()
                )),
                None => findings.note(format_args!(
                    "{title}: no {stem} on the loader's search path"
                )),
            }
        }
    }
    for missing in dependencies
        .iter()
        .filter(|dependency| dependency.path.is_none())
    {
        findings.problem(
            format_args!(
                "the binary needs {}, which the loader cannot find",
                missing.name
            ),
            "add its directory to LD_LIBRARY_PATH",
        );
    }
    dependencies
        .into_iter()
        .filter_map(|dependency| dependency.path)
        .collect()
}

fn needed_by(binary: &Path) -> Vec<Dependency> {
    trace(Command::new("ldd").arg("--").arg(binary))
}

/// The loader lists what it would preload into this program, and stops.
fn on_search_path(name: &str) -> Option<PathBuf> {
    let mut command = Command::new(std::env::current_exe().ok()?);
    command
        .arg("--version")
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .env("LD_PRELOAD", name);
    trace(&mut command)
        .into_iter()
        .find(|dependency| dependency.name == name)?
        .path
}

fn trace(command: &mut Command) -> Vec<Dependency> {
    let Ok(output) = command.stdin(Stdio::null()).output() else {
        return Vec::new();
    };
    let dependency = |line: &str| {
        let (name, place) = line.trim().split_once(" => ")?;
        Some(Dependency {
            name: name.to_owned(),
            path: place.rsplit_once(" (0x").map(|(path, _)| path.into()),
        })
    };
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(dependency)
        .collect()
}
