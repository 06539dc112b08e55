//! What the `clang -cc1` process that loaded the plugin is about to do.

use crate::Vendor;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Mode {
    Wave,
    Fast,
    Hit,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Product {
    /// Assembly or an object.
    Code,
    Bitcode,
    Text,
}

#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) vendor: Vendor,
    /// Whether this is the host's half of a unit.
    pub(crate) host: bool,
    pub(crate) product: Product,
    /// Absent for standard output.
    pub(crate) output: Option<PathBuf>,
    pub(crate) mode: Mode,
    /// Whether clang places the counters, before any optimisation.
    pub(crate) front_end: bool,
    /// One block in this many is counted. A power of two.
    pub(crate) sample: u32,
    /// As in `sm_90`.
    pub(crate) processor: String,
    /// As in `O2`.
    pub(crate) optimisation: String,
    /// Whether the image may hold other units too.
    pub(crate) relocatable: bool,
    pub(crate) cuda_root: Option<PathBuf>,
}

impl Job {
    pub(super) fn of_this_process() -> Result<Option<Self>, String> {
        let mut arguments = Vec::new();
        for argument in std::env::args_os() {
            // The driver moves a long command line into a file.
            let file = argument.as_bytes().strip_prefix(b"@");
            match file.and_then(|path| std::fs::read(OsStr::from_bytes(path)).ok()) {
                Some(contents) => arguments.extend(quoted_words(&contents)),
                None => arguments.push(argument),
            }
        }
        Self::parse(&arguments)
    }

    fn parse(arguments: &[OsString]) -> Result<Option<Self>, String> {
        let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
        let values = |flag: &'static str| {
            let pairs = arguments.windows(2).filter(move |pair| pair[0] == flag);
            pairs.map(|pair| pair[1].as_os_str())
        };
        let text = |flag| values(flag).next_back().and_then(OsStr::to_str);
        let setting = |name: &str| {
            values("-plugin-arg-gpu_pgo")
                .rev()
                .find_map(|value| value.to_str()?.strip_prefix(name)?.strip_prefix('='))
        };
        let (vendor, host) = match [text("-triple"), text("-aux-triple")].map(vendor_of) {
            _ if !has("-cc1") => return Ok(None),
            [Some(vendor), _] => (vendor, false),
            [None, Some(Vendor::Amd)] if !has("-fgpu-rdc") => return Ok(None),
            [None, Some(vendor)] => (vendor, true),
            [None, None] => return Ok(None),
        };
        let product = match () {
            // Such a job leaves the counter updates to the next one, as under `-save-temps`.
            _ if has("-disable-llvm-passes") => return Ok(None),
            _ if has("-emit-llvm-bc") => Product::Bitcode,
            _ if has("-emit-llvm") => Product::Text,
            _ if has("-emit-obj") || has("-S") => Product::Code,
            _ => return Ok(None),
        };
        let mode = match setting("counters") {
            Some("wave") => Mode::Wave,
            Some("fast") | None => Mode::Fast,
            Some("hit") => Mode::Hit,
            Some(other) => return Err(format!("unknown counter mode `{other}`")),
        };
        let sample = setting("sample").unwrap_or("1");
        let sample = (sample.parse().ok())
            .filter(|blocks: &u32| blocks.is_power_of_two())
            .ok_or_else(|| format!("the sample period `{sample}` is not a power of two"))?;
        let optimisation = arguments.iter().rev().find_map(|argument| {
            Some(match argument.to_str()? {
                "-O0" => "O0",
                "-O" | "-O1" | "-Og" => "O1",
                "-O2" | "-Os" | "-Oz" => "O2",
                "-O3" | "-O4" | "-Ofast" => "O3",
                _ => return None,
            })
        });
        // The library is `nvvm/libdevice/libdevice.10.bc` under the toolkit's root.
        let cuda_root = values("-mlink-builtin-bitcode")
            .map(Path::new)
            .filter_map(Path::parent)
            .find(|folder| folder.ends_with("nvvm/libdevice"))
            .and_then(|folder| folder.ancestors().nth(2));
        let output = values("-o").next_back().filter(|path| *path != "-");
        Ok(Some(Self {
            vendor,
            host,
            product,
            output: output.map(PathBuf::from),
            mode,
            front_end: has("-fprofile-instrument=clang"),
            sample,
            processor: text("-target-cpu").unwrap_or_default().into(),
            optimisation: optimisation.unwrap_or("O0").into(),
            relocatable: has("-fgpu-rdc"),
            cuda_root: cuda_root.map(PathBuf::from),
        }))
    }
}

fn vendor_of(triple: Option<&str>) -> Option<Vendor> {
    match triple? {
        triple if triple.starts_with("nvptx64") => Some(Vendor::Nvidia),
        triple if triple.starts_with("amdg") => Some(Vendor::Amd),
        _ => None,
    }
}

/// Splits a response file of the driver's making: words in double quotes, with `\` escapes.
fn quoted_words(contents: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut open: Option<Vec<u8>> = None;
    let mut bytes = contents.iter().copied();
    while let Some(byte) = bytes.next() {
        match (&mut open, byte) {
            (None, b'"') => open = Some(Vec::new()),
            (None, _) => {}
            (Some(_), b'"') => words.extend(open.take().map(OsString::from_vec)),
            (Some(word), b'\\') => word.extend(bytes.next()),
            (Some(word), _) => word.push(byte),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Option<Job>, String> {
        Job::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn reads_a_device_job() {
        let job = parse(
            "clang -cc1 -triple nvptx64-nvidia-cuda -S -target-cpu sm_90 -O1 -O3 -fgpu-rdc \
             -mlink-builtin-bitcode /cuda/nvvm/libdevice/libdevice.10.bc -o a.s \
             -plugin-arg-gpu_pgo counters=hit -plugin-arg-gpu_pgo sample=8",
        );
        let job = job.unwrap().unwrap();
        assert_eq!((job.vendor, job.product), (Vendor::Nvidia, Product::Code));
        assert_eq!(
            (job.mode, job.sample, job.relocatable),
            (Mode::Hit, 8, true)
        );
        assert_eq!((&*job.processor, &*job.optimisation), ("sm_90", "O3"));
        assert_eq!(job.cuda_root.unwrap(), Path::new("/cuda"));
        assert_eq!(job.output.unwrap(), Path::new("a.s"));
    }

    #[test]
    fn leaves_other_processes_alone() {
        for line in [
            "clang -cc1 -triple x86_64-pc-linux-gnu -aux-triple amdgcn-amd-amdhsa -emit-obj",
            "clang -cc1 -triple amdgcn-amd-amdhsa -E",
            "ld.lld -triple amdgcn-amd-amdhsa -S",
        ] {
            assert!(parse(line).unwrap().is_none(), "{line}");
        }
    }

    #[test]
    fn refuses_bad_settings() {
        let job = "clang -cc1 -triple amdgcn-amd-amdhsa -S -plugin-arg-gpu_pgo";
        for (setting, named) in [("counters=quick", "`quick`"), ("sample=6", "`6`")] {
            let message = parse(&format!("{job} {setting}")).unwrap_err();
            assert!(message.contains(named), "{message}");
        }
    }

    #[test]
    fn splits_the_drivers_response_file() {
        let words = quoted_words(br#""-o" "a \"b\" \\.bc" "" "#);
        assert_eq!(words, ["-o", r#"a "b" \.bc"#, ""]);
    }
}
