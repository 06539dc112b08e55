//! What every test of a run shares: its environment, features and substitutions.

use super::compiler::Compiler;
use super::gpus::Gpus;
use super::options::Options;
use anyhow::{Context, Result, ensure};
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_toolchain::process::is_program;
use run_gpu_tests::script::{Features, Substitutions, Value};
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

const WRAPPER: &str = "gpu-pgo";

pub struct Setting {
    pub environment: Vec<(&'static str, OsString)>,
    /// The same changes as shell commands, for a user who pastes a failed line.
    pub exports: Vec<u8>,
    pub substitutions: Substitutions,
    pub description: String,
    pub uses_builtin_tools: bool,
    features: Features,
    gpus: [Gpus; 2],
    compiler: Compiler,
    lacks_wrapper: bool,
}

impl Setting {
    /// `tools` is an empty directory for the built-in tools.
    pub fn new(options: &Options, tools: &Path) -> Result<Self> {
        let runner = env::current_exe().context("cannot find the runner's own executable")?;
        if let Some(bin) = &options.toolchain_bin {
            ensure!(
                bin.is_dir() || options.dry_run,
                "the toolchain {} is not a directory",
                bin.display()
            );
        }
        let inherited = search_path("PATH");
        let wrapper = find(
            WRAPPER,
            runner.parent().map(PathBuf::from).iter().chain(&inherited),
        );

        let mut leading: Vec<PathBuf> = options.toolchain_bin.iter().cloned().collect();
        let mut uses_builtin_tools = false;
        for name in ["FileCheck", "not"] {
            if options.builtin_tools || find(name, leading.iter().chain(&inherited)).is_none() {
                symlink(&runner, tools.join(name)).context("cannot set up the built-in tools")?;
                uses_builtin_tools = true;
            }
        }
        if uses_builtin_tools {
            leading.insert(
                if options.builtin_tools {
                    0
                } else {
                    leading.len()
                },
                tools.into(),
            );
        }
        // Tests may call `gpu-pgo` themselves, and mean the one behind %clang.
        if wrapper != find(WRAPPER, leading.iter().chain(&inherited)) {
            leading.extend(wrapper.as_deref().and_then(Path::parent).map(PathBuf::from));
        }
        let (mut environment, mut exports) = (Vec::new(), Vec::new());
        prepend("PATH", &leading, &mut environment, &mut exports)?;
        prepend(
            "LD_LIBRARY_PATH",
            options.hip_lib_path.as_slice(),
            &mut environment,
            &mut exports,
        )?;

        let (mut amd, nvidia) = (
            Gpus::ask(Vendor::Amd, &environment)?,
            Gpus::ask(Vendor::Nvidia, &environment)?,
        );
        let toolchain = |name: &str| match &options.toolchain_bin {
            Some(bin) => bin.join(name),
            None => find(name, &inherited).unwrap_or(name.into()),
        };
        let compiler = |given: &Option<OsString>, name| match (given, &wrapper) {
            (Some(given), _) => given_compiler(given),
            (None, Some(wrapper)) if !options.no_wrapper => words([
                wrapper.as_os_str(),
                "cc".as_ref(),
                toolchain(name).as_os_str(),
            ]),
            (None, _) => words([toolchain(name)]),
        };
        // Never empty, or `-L%hip_lib_path` would swallow the next word.
        let library_dir = |dir: Option<&PathBuf>| words([dir.map_or(Path::new("."), |dir| dir)]);
        let hip_lib_path = library_dir(options.hip_lib_path.as_ref().or(amd.library_dir.as_ref()));
        let mut fixed = vec![
            ("clang", compiler(&options.clang, "clang")),
            ("hip_lib_path", hip_lib_path),
        ];
        let asked = Substitutions {
            fixed: fixed.clone(),
            ..Substitutions::default()
        };
        let asked = Compiler::new(asked, &environment);
        let has_hip = |dir: &PathBuf| dir.join("libamdhip64.so").exists();
        if amd.library_dir.is_none() && options.hip_lib_path.as_ref().is_some_and(has_hip) {
            amd.ask_built_program(&asked, &environment);
        }
        let launcher = options.launcher.clone().unwrap_or_default();
        fixed.extend([
            ("clangxx", compiler(&options.clangxx, "clang++")),
            ("amdgpu_arch", words([amd.resolve(&options.amdgpu_arch)])),
            ("cuda_arch", words([nvidia.resolve(&options.cuda_arch)])),
            ("cuda_lib_path", library_dir(options.cuda_lib_path.as_ref())),
            ("run", Value::Source(launcher.as_bytes().into())),
        ]);
        let definitions = options.definitions.iter().cloned();
        let defined = definitions
            .map(|(name, text)| (name.into(), text.into()))
            .collect();

        Ok(Self {
            environment,
            exports,
            substitutions: Substitutions { fixed, defined },
            description: format!(
                "# AMD GPUs: {}\n# NVIDIA GPUs: {}",
                amd.describe(),
                nvidia.describe()
            ),
            uses_builtin_tools,
            features: features(options, &amd, &nvidia),
            gpus: [amd, nvidia],
            compiler: asked,
            lacks_wrapper: wrapper.is_none() && !options.no_wrapper && options.clang.is_none(),
        })
    }

    pub fn features_for(&self, source: &[u8]) -> Features {
        let mut features = self.features.clone();
        features.extend(self.compiler.features_for(source));
        features
    }

    /// An error if `directive` may rule its test out only because a probe failed.
    pub fn confirm_unsupported(&self, directive: &str) -> Result<()> {
        let ends_name = |letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter);
        for feature in directive.split(ends_name) {
            if !self.features.contains(feature) {
                (self.gpus.iter()).try_for_each(|gpus| gpus.confirm_absence(feature))?;
            }
        }
        Ok(())
    }

    pub fn warn_of_missing_wrapper(&self) {
        if self.lacks_wrapper {
            eprintln!(
                "run_gpu_tests: warning: {WRAPPER} is neither beside the runner nor on PATH, \
                 so %clang is the plain compiler (as with --no-wrapper)"
            );
        }
    }
}

fn features(options: &Options, amd: &Gpus, nvidia: &Gpus) -> Features {
    let mut features: Features = options.features.iter().cloned().collect();
    let target = format!("target={}-unknown-linux-gnu", env::consts::ARCH);
    features.extend([
        "linux".into(),
        "system-linux".into(),
        "shell".into(),
        target,
    ]);
    features.extend([amd, nvidia].into_iter().flat_map(Gpus::features));
    features
}

pub fn words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Value {
    Value::Words(
        words
            .into_iter()
            .map(|word| word.as_ref().as_bytes().into())
            .collect(),
    )
}

/// A path, a name on `PATH`, or a command with arguments such as `ccache clang`.
fn given_compiler(given: &OsStr) -> Value {
    let bytes = given.as_bytes();
    match std::path::absolute(given) {
        Ok(path) if bytes.contains(&b'/') && path.is_file() => words([path]),
        _ if bytes.contains(&b' ') => Value::Source(bytes.into()),
        _ => words([given]),
    }
}

fn search_path(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).filter(|value| !value.is_empty());
    value
        .map(|value| env::split_paths(&value).collect())
        .unwrap_or_default()
}

/// The program `name` in the first of `dirs` that has one.
fn find<'a>(name: &str, dirs: impl IntoIterator<Item = &'a PathBuf>) -> Option<PathBuf> {
    let mut paths = dirs.into_iter().map(|dir| dir.join(name));
    std::path::absolute(paths.find(|path| is_program(path))?).ok()
}

fn prepend(
    variable: &'static str,
    dirs: &[PathBuf],
    environment: &mut Vec<(&str, OsString)>,
    exports: &mut Vec<u8>,
) -> Result<()> {
    if dirs.is_empty() {
        return Ok(());
    }
    let added =
        env::join_paths(dirs).with_context(|| format!("{variable} cannot hold {dirs:?}"))?;
    let inherited = search_path(variable);
    environment.push((variable, env::join_paths(dirs.iter().chain(&inherited))?));
    let rest = if inherited.is_empty() {
        String::new()
    } else {
        format!(":\"${variable}\"")
    };
    exports.extend(format!("export {variable}=").bytes());
    exports.extend(run_gpu_tests::script::shell::quote(added.as_bytes()));
    exports.extend(format!("{rest}\n").bytes());
    Ok(())
}
