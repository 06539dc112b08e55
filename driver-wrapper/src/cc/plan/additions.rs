//! The arguments that a plan adds, and where they go among the user's.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::cc::command_line::CommandLine;

/// What clang calls the host in its messages.
pub const HOST: &str = "host";

/// A profile that a compile reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsedProfile {
    /// `host`, an architecture, or `None` for every other.
    pub side: Option<String>,
    pub file: PathBuf,
}

impl UsedProfile {
    pub fn is_for_device(&self) -> bool {
        self.side.as_deref() != Some(HOST)
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub compile: Vec<OsString>,
    pub device_link: Vec<OsString>,
    pub host_link: Vec<OsString>,
    /// Arguments for the `/link` section of `clang-cl`.
    pub msvc_link: Vec<OsString>,
    /// The command compiles GPU code with counters or with a profile.
    pub rewrites_device_code: bool,
    /// A device job has a coverage mapping to hand to the host's.
    pub has_cuda_mapping: bool,
    pub used_profiles: Vec<UsedProfile>,
    pub warnings: Vec<String>,
}

impl Plan {
    /// The user's arguments, untouched and in order, with ours among them.
    pub fn apply(&self, line: &CommandLine, args: &[OsString], runs_ccache: bool) -> Vec<OsString> {
        let end = line.end_of_options.unwrap_or(args.len());
        // The runtime follows the user's objects, and precedes the archives whose entry points it replaces.
        let runtime_at = line.profile_archive.map_or(end, |archive| archive.min(end));
        let mut result = args[..runtime_at].to_vec();
        result.extend(self.host_link.iter().cloned());
        result.extend_from_slice(&args[runtime_at..end]);
        for flag in quietly(
            &[&self.compile[..], &self.device_link].concat(),
            line.cl_mode,
        ) {
            // ccache then hashes the flag as it is. It would give up on some of them, and reorder others.
            result.extend(runs_ccache.then(|| "--ccache-skip".into()));
            result.push(flag);
        }
        if !self.msvc_link.is_empty() && !line.has_linker_section && line.end_of_options.is_some() {
            // After `--` there can be no `/link`.
            let passed = self
                .msvc_link
                .iter()
                .flat_map(|arg| ["-Xlinker".into(), arg.clone()]);
            result.extend(quietly(&passed.collect::<Vec<_>>(), true));
            result.extend_from_slice(&args[end..]);
            return result;
        }
        result.extend_from_slice(&args[end..]);
        if !self.msvc_link.is_empty() && !line.has_linker_section {
            result.push("/link".into());
        }
        result.extend(self.msvc_link.iter().cloned());
        result
    }
}

/// Our flags, such that one that a command has no use for cannot fail it under `-Werror`.
pub fn quietly(flags: &[OsString], cl_mode: bool) -> Vec<OsString> {
    if flags.is_empty() {
        return Vec::new();
    }
    let (start, end) = (
        "--start-no-unused-arguments".into(),
        "--end-no-unused-arguments".into(),
    );
    let spell = |flag: &OsString| {
        let mut word = OsString::from(if cl_mode { "/clang:" } else { "" });
        word.push(flag);
        word
    };
    [&start]
        .into_iter()
        .chain(flags)
        .chain([&end])
        .map(spell)
        .collect()
}

/// Words for each `clang -cc1` job, the host's too, that the driver does not look at.
pub fn for_cc1(words: Vec<OsString>) -> Vec<OsString> {
    let words = words.into_iter();
    words.flat_map(|word| ["-Xclang".into(), word]).collect()
}
