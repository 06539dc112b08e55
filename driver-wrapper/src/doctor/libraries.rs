//! Which HSA, HIP and CUDA libraries the dynamic loader would bind. None of them is run.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpu_pgo_report::binaries::Binary;
use memchr::memmem;

use super::findings::{Findings, Problem};

/// Each with the names that it has had, newest first.
const GPU_LIBRARIES: [(&str, &[&str]); 3] = [
    ("HSA", &["libhsa-runtime64.so.1"]),
    (
        "HIP",
        &["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"],
    ),
    ("CUDA", &["libcuda.so.1"]),
];

pub struct Dependency {
    name: String,
    path: Option<PathBuf>,
}

pub fn check(dependencies: &[Dependency], findings: &mut Findings) {
    for (title, names) in GPU_LIBRARIES {
        let stem = stem_of(names[0]);
        let linked: Vec<_> = (dependencies.iter())
            .filter(|dependency| stem_of(&dependency.name) == stem)
            .filter_map(|dependency| dependency.path.as_ref())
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
    missing(dependencies).for_each(|problem| findings.add(problem));
}

pub fn missing(dependencies: &[Dependency]) -> impl Iterator<Item = Problem> {
    let missing = dependencies.iter().filter(|needed| needed.path.is_none());
    missing.map(|Dependency { name, .. }| {
        Problem::new(
            format_args!("the binary needs {name}, which the loader cannot find"),
            "add its directory to LD_LIBRARY_PATH",
        )
    })
}

/// Those that hold GPU code or our runtime, apart from the GPU runtimes themselves.
pub fn with_gpu_code(dependencies: &[Dependency]) -> Vec<Binary> {
    let runtimes = GPU_LIBRARIES.map(|(_, names)| stem_of(names[0]));
    (dependencies.iter())
        .filter(|dependency| !runtimes.contains(&stem_of(&dependency.name)))
        .filter_map(|dependency| Binary::open(dependency.path.as_ref()?).ok())
        .filter(|library| library.has_runtime() || library.has_offload_section())
        .collect()
}

fn stem_of(library: &str) -> &str {
    library.split('.').next().unwrap_or_default()
}

pub fn needed_by(binary: &Binary) -> Vec<Dependency> {
    match binary.host() {
        Some(_) => trace(
            Command::new("ldd")
                .env_remove("LD_PRELOAD")
                .arg("--")
                .arg(&binary.path),
        ),
        None => Vec::new(),
    }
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
    // A path may be any bytes.
    let dependency = |line: &[u8]| {
        const ARROW: &[u8] = b" => ";
        let line = line.trim_ascii();
        // A library that was linked by its path has no arrow.
        let (name, place) = match memmem::find(line, ARROW) {
            Some(arrow) => (Some(&line[..arrow]), &line[arrow + ARROW.len()..]),
            None => (None, line),
        };
        let path =
            memmem::rfind(place, b" (0x").map(|end| Path::new(OsStr::from_bytes(&place[..end])));
        let name = name.map(OsStr::from_bytes).or_else(|| path?.file_name())?;
        Some(Dependency {
            name: name.to_string_lossy().into_owned(),
            path: path.map(PathBuf::from),
        })
    };
    let lines = output.stdout.split(|&byte| byte == b'\n');
    lines.filter_map(dependency).collect()
}
