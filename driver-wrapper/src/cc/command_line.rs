//! Reads the few things that matter from a clang command line.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_pgo_toolchain::response_file::Word;

use super::profile::{Flag, Profile, Scope, Setting, Side};

/// Where a command stops, earliest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It prints something or checks syntax, and makes no code.
    Query,
    Preprocess,
    /// Assembly, IR or an object.
    Compile,
    /// An object or archive made of others, for a later link.
    PartialLink,
    #[default]
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Hip,
    Cuda,
    /// Any other source, IR included.
    Source,
    /// An object, a library or an option for the linker.
    Linked,
}

/// What a command says about OpenMP.
#[derive(Clone, Debug, Default)]
pub struct OpenMp {
    is_on: bool,
    names_targets: bool,
    /// With the next, it links target regions without `-fopenmp`.
    names_library: bool,
    links_offload: bool,
    /// The driver is told so by something else than the arguments.
    pub is_beside_hip: bool,
    pub is_jit: bool,
    /// From `-Xopenmp-target -march=`. A flag after `-Xarch_` and this name need not reach it.
    pub architecture: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// The options are `clang-cl`'s.
    pub cl_mode: bool,
    pub stage: Stage,
    pub inputs: Vec<Input>,
    pub profile_flags: Vec<Flag>,
    pub target: Option<String>,
    pub cpu: Option<String>,
    pub code_object_version: Option<String>,
    pub wave64: bool,
    pub resource_dir: Option<PathBuf>,
    /// As written, with any features: `gfx90a:xnack-`.
    pub architectures: Vec<String>,
    pub device_only: bool,
    pub host_only: bool,
    pub hip_link: bool,
    pub openmp: OpenMp,
    pub static_link: bool,
    /// It says whether the linker is to write a build id.
    pub chooses_build_id: bool,
    pub emits_ir: bool,
    pub old_offload_driver: bool,
    pub sets_colour: bool,
    pub saves_temporaries: bool,
    pub coverage_directory: Option<String>,
    /// The argument before which options end: `--`, or `/link` for `clang-cl`.
    pub end_of_options: Option<usize>,
    /// Whether that argument is `/link`.
    pub has_linker_section: bool,
    /// The first argument that names one of clang's profile archives.
    pub profile_archive: Option<usize>,
}

/// Options whose value is the next argument, which may look like an input or like another option.
#[rustfmt::skip]
const TAKES_VALUE: &[&str] = &[
    "--analyzer-output", "--config", "--define-macro", "--dyld-prefix", "--encoding", "--for-linker", "--force-link",
    "--imacros", "--include", "--include-directory", "--include-directory-after", "--include-prefix",
    "--include-with-prefix", "--include-with-prefix-after", "--include-with-prefix-before", "--language",
    "--library-directory", "--no-system-header-prefix", "--output", "--param", "--prefix", "--rtlib",
    "--serialize-diagnostics", "--std", "--stdlib", "--sysroot", "--system-header-prefix", "--undefine-macro",
    "--vfsoverlay", "-A", "-B", "-D", "-F", "-G", "-I", "-L", "-MF", "-MJ", "-MQ", "-MT", "-T", "-U", "-Xanalyzer",
    "-Xassembler", "-Xclang", "-Xclangas", "-Xcuda-fatbinary", "-Xcuda-ptxas", "-Xlinker", "-Xpreprocessor", "-arch",
    "-b", "-ccc-gcc-name", "-ccc-install-dir", "-cxx-isystem", "-dependency-dot", "-dependency-file", "-dumpdir", "-e",
    "-fdebug-compilation-dir", "-fmodules-user-build-path", "-ftrapv-handler", "-gen-cdb-fragment-path", "-iapinotes-modules",
    "-idirafter", "-iframework", "-imacros", "-imsvc", "-imultilib", "-include", "-include-pch", "-iprefix", "-iquote",
    "-isysroot", "-isystem", "-isystem-after", "-ivfsoverlay", "-iwithprefix", "-iwithprefixbefore", "-iwithsysroot", "-l",
    "-meabi", "-mllvm", "-mmlir", "-module-dependency-dir", "-mthread-model", "-o", "-resource-dir", "-rpath",
    "-serialize-diagnostics", "-stdlib++-isystem", "-target", "-u", "-vctoolsdir", "-vctoolsversion", "-winsdkdir",
    "-winsdkversion", "-winsysroot", "-working-directory", "-x", "-z",
];

/// The same, for options that also carry a name joined to them.
const TAKES_NAME_AND_VALUE: &[&str] = &[
    "-Xarch_",
    "-Xoffload-linker",
    "-Xoffload-compiler",
    "-Xopenmp-target",
];

/// `clang-cl` options that matter here or take a value, after their `/`.
#[rustfmt::skip]
const CL_OPTIONS: &[&str] = &[
    "c", "E", "EP", "P", "Zs", "link", "D", "U", "I", "FI", "o", "imsvc", "vctoolsdir", "vctoolsversion", "winsdkdir",
    "winsdkversion", "winsysroot",
];

const SOURCE_EXTENSIONS: &[&str] = &[
    "C", "CC", "CPP", "CXX", "bc", "c", "c++", "c++m", "cc", "ccm", "cl", "clcpp", "cp", "cpp",
    "cppm", "cxx", "cxxm", "i", "ii", "ll", "m", "mm", "pcm",
];

const HEADER_EXTENSIONS: &[&str] = &["H", "h", "hh", "hpp", "hxx"];

impl CommandLine {
    pub fn read(words: &[Word], cl_mode: bool) -> Self {
        let mut reader = Reader {
            line: Self {
                cl_mode,
                chooses_build_id: (words.iter())
                    .any(|word| word.text.to_string_lossy().contains("-build-id")),
                ..Self::default()
            },
            language: None,
        };
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = reader.normalise(&word.text);
            if reader.line.end_of_options.is_some() {
                reader.add_input(word);
            } else if text == "--" || (cl_mode && text == "-link") {
                reader.line.end_of_options = Some(word.origin);
                reader.line.has_linker_section = text != "--";
            } else if text.len() > 1 && text.as_bytes().starts_with(b"-") {
                let name = text.to_string_lossy();
                if reader.takes_value(&name) {
                    if let Some(value) = words.next() {
                        reader.add_option_with_value(
                            &name,
                            &reader.normalise(&value.text),
                            word.origin,
                        );
                    }
                } else {
                    reader.add_option(&text, word.origin);
                }
            } else if !text.is_empty() {
                reader.add_input(word);
            }
        }
        let mut line = reader.line;
        if line.inputs.is_empty() {
            line.stage = Stage::Query;
        }
        line
    }

    pub fn has(&self, input: Input) -> bool {
        self.inputs.contains(&input)
    }

    pub fn has_source(&self) -> bool {
        self.inputs.iter().any(|&input| input != Input::Linked)
    }

    /// Whether it compiles or links target regions. Beside HIP or CUDA, an architecture is theirs.
    pub fn offloads_openmp(&self) -> bool {
        let openmp = &self.openmp;
        let is_hip = self.has(Input::Hip) || self.hip_link || openmp.is_beside_hip;
        let has_architecture = !self.architectures.is_empty() && !is_hip && !self.has(Input::Cuda);
        (openmp.is_on && (openmp.names_targets || has_architecture || openmp.links_offload))
            || (openmp.links_offload && openmp.names_library)
    }

    pub fn profile(&self, side: Side) -> Profile {
        Profile::resolve(&self.profile_flags, side)
    }

    /// What is asked of each architecture that the command builds; of one, if it names none.
    pub fn device_profiles(&self) -> Vec<(Option<&str>, Profile)> {
        let mut names: Vec<_> = self
            .architectures
            .iter()
            .map(|name| Some(name.as_str()))
            .collect();
        if names.is_empty() || names.contains(&Some("native")) {
            names = vec![None];
            names.extend(
                self.profile_flags
                    .iter()
                    .filter_map(|flag| match &flag.scope {
                        Scope::Architecture(name) => Some(Some(name.as_str())),
                        _ => None,
                    }),
            );
        }
        names
            .into_iter()
            .map(|name| (name, self.profile(Side::Device(name))))
            .collect()
    }

    /// Whether any side is to be instrumented or to use a profile.
    pub fn has_profile_flag(&self) -> bool {
        self.profile(Side::Host).is_asked_for()
            || self
                .device_profiles()
                .iter()
                .any(|(_, profile)| profile.is_asked_for())
    }
}

struct Reader {
    line: CommandLine,
    /// The last `-x`.
    language: Option<String>,
}

impl Reader {
    /// Turns `clang-cl`'s spellings into the usual driver's.
    fn normalise(&self, text: &OsStr) -> OsString {
        if let (true, [b'/' | b'-', name @ ..]) = (self.line.cl_mode, text.as_bytes()) {
            if let Some(passed) = name.strip_prefix(b"clang:") {
                return OsStr::from_bytes(passed).to_owned();
            }
            if CL_OPTIONS.iter().any(|option| option.as_bytes() == name) {
                return OsStr::from_bytes(&[b"-", name].concat()).to_owned();
            }
        }
        text.to_owned()
    }

    fn takes_value(&self, name: &str) -> bool {
        match name {
            "-MT" | "-F" | "-u" if self.line.cl_mode => false,
            "-FI" => self.line.cl_mode,
            _ => {
                TAKES_VALUE.contains(&name)
                    || TAKES_NAME_AND_VALUE
                        .iter()
                        .any(|prefix| name.starts_with(prefix))
            }
        }
    }

    fn add_option_with_value(&mut self, name: &str, value: &OsStr, origin: usize) {
        match name {
            "-x" | "--language" => self.set_language(&value.to_string_lossy()),
            "-target" => self.line.target = Some(value.to_string_lossy().into_owned()),
            "-resource-dir" => self.line.resource_dir = Some(value.into()),
            "-l" | "-Xlinker" | "--for-linker" => self.add_linker_option(value, origin),
            _ if name.starts_with("-Xopenmp-target") => {
                if let Some(name) = value.to_str().and_then(|flag| flag.strip_prefix("-march=")) {
                    self.line.openmp.architecture = Some(name.to_owned());
                }
            }
            _ => {
                if let Some(scope) = name.strip_prefix("-Xarch_") {
                    self.add_profile_flag(Scope::named(scope), value);
                }
            }
        }
    }

    fn add_option(&mut self, text: &OsStr, origin: usize) {
        let option = text.to_string_lossy();
        let line = &mut self.line;
        if let Some(stage) = stage_of(&option, line.cl_mode) {
            line.stage = line.stage.min(stage);
            return;
        }
        match option.split_once('=').unwrap_or((&option, "")) {
            ("--target", target) => line.target = Some(target.to_owned()),
            ("-mcode-object-version" | "--amdhsa-code-object-version", version) => {
                line.code_object_version = Some(version.to_owned())
            }
            ("-mwavefrontsize64", _) => line.wave64 = true,
            ("-mno-wavefrontsize64", _) => line.wave64 = false,
            ("-mcpu", cpu) => line.cpu = Some(cpu.to_owned()),
            ("-resource-dir", _) => {
                line.resource_dir = text
                    .as_bytes()
                    .get("-resource-dir=".len()..)
                    .map(|path| OsStr::from_bytes(path).into())
            }
            ("--offload-arch" | "--cuda-gpu-arch" | "--amdgpu-target", list) => {
                line.architectures
                    .extend(list.split(',').map(str::to_owned));
            }
            ("--no-offload-arch" | "--no-cuda-gpu-arch", list) => {
                line.architectures.retain(|name| {
                    !list
                        .split(',')
                        .any(|removed| removed == name || removed == "all")
                });
            }
            ("--offload-device-only" | "--cuda-device-only" | "--genco", _) => {
                (line.device_only, line.host_only) = (true, false)
            }
            ("--offload-host-only" | "--cuda-host-only", _) => {
                (line.device_only, line.host_only) = (false, true)
            }
            ("--offload-host-device" | "--cuda-compile-host-device", _) => {
                (line.device_only, line.host_only) = (false, false)
            }
            (
                "-fcolor-diagnostics"
                | "-fno-color-diagnostics"
                | "-fdiagnostics-color"
                | "-fno-diagnostics-color",
                _,
            ) => line.sets_colour = true,
            ("-save-temps" | "--save-temps", _) => line.saves_temporaries = true,
            ("-fcoverage-compilation-dir" | "-ffile-compilation-dir", path) => {
                line.coverage_directory = Some(path.to_owned())
            }
            ("-emit-llvm", _) => line.emits_ir = true,
            ("--offload-new-driver", _) => line.old_offload_driver = false,
            ("--no-offload-new-driver", _) => line.old_offload_driver = true,
            ("-fopenmp", runtime) => line.openmp.is_on = runtime != "libgomp",
            ("-fno-openmp", _) => line.openmp.is_on = false,
            ("-fopenmp-targets" | "--offload-targets", _) => line.openmp.names_targets = true,
            ("--offload-link", _) => line.openmp.links_offload = true,
            ("-fopenmp-target-jit", _) => line.openmp.is_jit = true,
            ("-fno-openmp-target-jit", _) => line.openmp.is_jit = false,
            ("--hip-link", _) => line.hip_link = true,
            ("-static" | "--static" | "-static-pie", _) => line.static_link = true,
            ("--language", language) => self.set_language(language),
            _ if option.starts_with("-x") => self.set_language(&option[2..]),
            _ if option.starts_with("-l") || option.starts_with("-Wl,") => {
                self.add_linker_option(text, origin)
            }
            _ => self.add_profile_flag(Scope::All, text),
        }
    }

    fn set_language(&mut self, language: &str) {
        self.language = (language != "none").then(|| language.to_owned());
    }

    fn add_profile_flag(&mut self, scope: Scope, text: &OsStr) {
        if let Some(setting) = Setting::parse(text) {
            let text = text.to_owned();
            self.line.profile_flags.push(Flag {
                scope,
                setting,
                text,
            });
        }
    }

    fn add_linker_option(&mut self, text: &OsStr, origin: usize) {
        if text.to_string_lossy().contains("clang_rt.profile") {
            self.line.profile_archive.get_or_insert(origin);
        }
        self.line.openmp.names_library |= text.to_string_lossy().contains("omptarget");
        self.line.inputs.push(Input::Linked);
    }

    fn add_input(&mut self, word: &Word) {
        let extension = Path::new(&word.text)
            .extension()
            .and_then(OsStr::to_str)
            .unwrap_or_default();
        let input = match (self.language.as_deref(), extension) {
            _ if self.line.has_linker_section => Input::Linked,
            (Some("hip" | "hip-cpp-output"), _) | (None, "hip" | "hipi") => Input::Hip,
            (Some("cuda" | "cuda-cpp-output" | "cu"), _) | (None, "cu" | "cui") => Input::Cuda,
            // A header is precompiled, and nothing is linked.
            (Some(language), _) if language.ends_with("-header") => return,
            (None, _) if HEADER_EXTENSIONS.contains(&extension) => return,
            (Some(_), _) => Input::Source,
            (None, _) if SOURCE_EXTENSIONS.contains(&extension) => Input::Source,
            (None, _) => Input::Linked,
        };
        match input {
            Input::Linked => self.add_linker_option(&word.text, word.origin),
            _ => self.line.inputs.push(input),
        }
    }
}

fn stage_of(option: &str, cl_mode: bool) -> Option<Stage> {
    Some(match option {
        "--version" | "--help" | "-help" | "-dumpmachine" | "-dumpversion" | "-fsyntax-only"
        | "--analyze" => Stage::Query,
        _ if option.starts_with("-print-") || option.starts_with("--print-") => Stage::Query,
        "-Zs" if cl_mode => Stage::Query,
        "-E" | "--preprocess" | "-M" | "-MM" | "--dependencies" | "--user-dependencies" => {
            Stage::Preprocess
        }
        "-EP" | "-P" if cl_mode => Stage::Preprocess,
        "-c" | "--compile" | "-S" | "--assemble" | "--precompile" | "-emit-ast" => Stage::Compile,
        "-r" | "--emit-static-lib" => Stage::PartialLink,
        _ => return None,
    })
}
