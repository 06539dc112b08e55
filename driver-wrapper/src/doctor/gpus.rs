//! The machine's GPUs, and which of them a program would see. No GPU runtime is started.

use std::fs;
use std::process::Command;

use gpu_pgo_contract::target;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_report::model::Side;
use gpu_pgo_toolchain::process;

use super::findings::{Findings, Problem};
use crate::emulate;

const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";
const EMULATED: &str = "emulated AMD GPU";

pub struct Gpu {
    pub architecture: Side,
    name: String,
    uuid: String,
    /// The setting that masks it.
    pub hidden_by: Option<&'static str>,
}

impl Gpu {
    fn is_amd(&self) -> bool {
        !self.architecture.is_cuda()
    }
}

pub fn are_emulated() -> bool {
    std::env::var_os(emulate::GPUS_VARIABLE).is_some()
}

fn setting(name: &'static str) -> Option<(&'static str, String)> {
    Some((name, std::env::var(name).ok()?))
}

/// AMD's GPUs and then NVIDIA's. The emulated ones, if given, take the place of this machine's AMD GPUs.
pub fn find(emulated: Option<&emulate::Gpus>) -> Vec<Gpu> {
    let mut amd = emulated.map_or_else(amd_gpus, emulated_gpus);
    let mut nvidia = nvidia_gpus();
    // HIP numbers the GPUs that ROCr's mask has left, and takes CUDA's mask when its own is empty.
    let hip_mask = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"]
        .into_iter()
        .filter_map(setting)
        .find(|(_, mask)| !mask.is_empty());
    apply_masks(
        &mut amd,
        setting("ROCR_VISIBLE_DEVICES").into_iter().chain(hip_mask),
    );
    apply_masks(&mut nvidia, setting("CUDA_VISIBLE_DEVICES"));

    if let Some((_, version)) = setting("HSA_OVERRIDE_GFX_VERSION")
        && emulated.is_none()
        && let Ok(&[major, minor, step]) = version
            .split('.')
            .map(|part| part.parse::<u8>().map(u32::from))
            .collect::<Result<Vec<_>, _>>()
            .as_deref()
    {
        let architecture = amd_architecture(major * 10_000 + minor * 100 + step);
        amd.iter_mut()
            .for_each(|gpu| gpu.architecture = architecture.clone());
    }
    amd.append(&mut nvidia);
    amd
}

pub fn check(findings: &mut Findings) -> Vec<Gpu> {
    let gpus = find(None);
    let vendors = gpus.chunk_by(|one, next| one.is_amd() == next.is_amd());
    for (index, gpu) in vendors.flat_map(|gpus| gpus.iter().enumerate()) {
        let gpu_name = format!("{} {index}: {}", gpu.name, gpu.architecture);
        match gpu.hidden_by {
            Some(mask) => findings.note(format_args!("{gpu_name}, hidden by {mask}")),
            None => findings.ok(gpu_name),
        }
    }
    let settings = [
        "ROCR_VISIBLE_DEVICES",
        "HIP_VISIBLE_DEVICES",
        "CUDA_VISIBLE_DEVICES",
        "GPU_DEVICE_ORDINAL",
        "HSA_OVERRIDE_GFX_VERSION",
    ];
    for (name, value) in settings.into_iter().filter_map(setting) {
        findings.note(format_args!("{name}={}", process::quote(value)));
    }
    if gpus.is_empty() {
        findings.note(
            "this machine has no GPU; --emulate gfx90a gives `run` and `doctor` an emulated one",
        );
    }
    problems(&gpus).for_each(|problem| findings.add(problem));
    gpus
}

/// What keeps a program from these GPUs.
pub fn problems(gpus: &[Gpu]) -> impl Iterator<Item = Problem> {
    let needs_driver = gpus.iter().any(|gpu| gpu.is_amd() && gpu.name != EMULATED);
    let driver = needs_driver.then(|| fs::File::options().read(true).write(true).open("/dev/kfd"));
    let no_access = driver.and_then(Result::err).map(|error| {
        Problem::new(
            format_args!("cannot open /dev/kfd: {error}"),
            "join the group that owns it (often `render`); give a container --device /dev/kfd --device /dev/dri",
        )
    });
    let masks: Option<Vec<_>> = gpus.iter().map(|gpu| gpu.hidden_by).collect();
    let all_hidden = (masks.unwrap_or_default().first()).map(|mask| {
        Problem::new(
            "every GPU is hidden",
            format_args!("unset or correct {mask}"),
        )
    });
    no_access.into_iter().chain(all_hidden)
}

/// Whether code for this target runs on a GPU that is not hidden.
pub fn can_run(gpus: &[Gpu], target: &str) -> bool {
    gpus.iter().any(|gpu| {
        gpu.hidden_by.is_none() && Side::of_target(target).fit(&gpu.architecture).is_some()
    })
}

/// Each mask lists indices into what the one before has left, or UUIDs, and ends at a bad entry.
fn apply_masks(gpus: &mut [Gpu], masks: impl IntoIterator<Item = (&'static str, String)>) {
    let mut visible: Vec<usize> = (0..gpus.len()).collect();
    for (setting, mask) in masks {
        let select = |entry: &str| match entry.trim().parse::<usize>() {
            Ok(index) => visible.get(index).copied(),
            Err(_) => visible
                .iter()
                .copied()
                .find(|&gpu| entry.starts_with("GPU-") && gpus[gpu].uuid.starts_with(entry)),
        };
        let selected: Vec<_> = mask.split(',').map_while(select).collect();
        visible
            .iter()
            .filter(|gpu| !selected.contains(gpu))
            .for_each(|&gpu| gpus[gpu].hidden_by = Some(setting));
        visible = selected;
    }
}

fn amd_architecture(target_version: u32) -> Side {
    Side::Device(target::amd_processor(target_version))
}

fn amd_gpus() -> Vec<Gpu> {
    let nodes = fs::read_dir(TOPOLOGY).into_iter().flatten().flatten();
    let mut nodes: Vec<u32> = nodes
        .filter_map(|node| node.file_name().to_str()?.parse().ok())
        .collect();
    nodes.sort_unstable();
    let gpu = |node: u32| {
        // The driver refuses this for a GPU that the process may not use.
        let properties = fs::read_to_string(format!("{TOPOLOGY}/{node}/properties")).ok()?;
        let property = |name: &str| {
            properties.lines().find_map(|line| {
                line.strip_prefix(name)?
                    .strip_prefix(' ')?
                    .parse::<u64>()
                    .ok()
            })
        };
        let version = property("gfx_target_version").filter(|&version| version > 0)? as u32;
        Some(Gpu {
            architecture: amd_architecture(version),
            name: if are_emulated() { EMULATED } else { "AMD GPU" }.to_owned(),
            uuid: format!("GPU-{:016x}", property("unique_id").unwrap_or(0)),
            hidden_by: None,
        })
    };
    nodes.into_iter().filter_map(gpu).collect()
}

fn emulated_gpus(gpus: &emulate::Gpus) -> Vec<Gpu> {
    let gpu = |target: &str| Gpu {
        architecture: Side::of_target(target),
        name: EMULATED.to_owned(),
        uuid: String::new(),
        hidden_by: None,
    };
    gpus.to_string().split(',').map(gpu).collect()
}

fn nvidia_gpus() -> Vec<Gpu> {
    let mut query = Command::new("nvidia-smi");
    query.args(["--query-gpu=compute_cap,uuid,name", "--format=csv,noheader"]);
    let listing = process::capture(&mut query)
        .map(|output| output.stdout)
        .unwrap_or_default();
    let gpu = |line: &str| {
        let mut fields = line.splitn(3, ", ");
        let capability = fields.next()?.replace('.', "");
        Some(Gpu {
            architecture: Side::Device(Vendor::Nvidia.processor_prefix().to_owned() + &capability),
            uuid: fields.next()?.to_owned(),
            name: format!("{}, GPU", fields.next()?),
            hidden_by: None,
        })
    };
    String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(gpu)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(masks: &[(&'static str, &str)]) -> [Option<&'static str>; 3] {
        let mut gpus = [0, 1, 2].map(|index| Gpu {
            architecture: amd_architecture(90010),
            name: String::new(),
            uuid: format!("GPU-{index}f"),
            hidden_by: None,
        });
        apply_masks(
            &mut gpus,
            masks.iter().map(|&(name, mask)| (name, mask.to_owned())),
        );
        gpus.map(|gpu| gpu.hidden_by)
    }

    #[test]
    fn a_second_mask_indexes_what_the_first_left() {
        assert_eq!(
            hidden(&[("ROCR", "2,0"), ("HIP", "0")]),
            [Some("HIP"), Some("ROCR"), None]
        );
        assert_eq!(
            hidden(&[("ROCR", "GPU-1f,7,0")]),
            [Some("ROCR"), None, Some("ROCR")]
        );
        assert_eq!(hidden(&[("ROCR", "")]), [Some("ROCR"); 3]);
    }
}
