//! Asks the HIP and CUDA runtimes which GPUs they expose. This runs in a child process, which has
//! the tests' library path and may crash or hang without taking the runner along.
#![allow(unsafe_code)]

use anyhow::{Context, Result, anyhow, bail, ensure};
use gpu_pgo_contract::target;
use gpu_pgo_contract::vendor::Vendor;
use libloading::Library;
use std::ffi::{CStr, OsString, c_int, c_uint, c_void};

/// The name under which the runner's executable acts as the probe.
pub const PROGRAM: &str = "run_gpu_tests-probe";

const HIP_LIBRARIES: [&str; 4] = [
    "libamdhip64.so",
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libamdhip64.so.5",
];
/// The function that fills in `hipDeviceProp_t`, and where its version has `gcnArchName`.
const HIP_PROPERTIES: [(&str, usize); 2] = [
    ("hipGetDevicePropertiesR0600", 1160),
    ("hipGetDeviceProperties", 396),
];
const HIP_PROPERTIES_SIZE: usize = 8192;
/// The attributes for the major and the minor number of a compute capability.
const CUDA_COMPUTE_CAPABILITY: [c_int; 2] = [75, 76];
/// `hipErrorNoDevice` and `CUDA_ERROR_NO_DEVICE`.
const NO_DEVICE: c_int = 100;

/// Marks an error as an ordinary answer: there is no such runtime, or it has no GPU to show.
#[derive(Debug)]
struct Absent(String);

impl std::fmt::Display for Absent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The probe's argument, and the runtime's name in messages.
pub fn runtime_of(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Amd => "hip",
        Vendor::Nvidia => "cuda",
    }
}

/// Prints `library PATH` and `count NUMBER` as soon as it knows them. Then it prints
/// `gpu ARCHITECTURE` for each GPU, or `absent REASON`, or `failed REASON`.
pub fn main(mut arguments: impl Iterator<Item = OsString>) -> u8 {
    let found = if arguments
        .next()
        .is_some_and(|name| name == runtime_of(Vendor::Nvidia))
    {
        cuda()
    } else {
        hip()
    };
    match found {
        Ok(architectures) => architectures.iter().for_each(|name| println!("gpu {name}")),
        Err(reason) if reason.is::<Absent>() => println!("absent {reason}"),
        Err(reason) => println!("failed {reason:#}"),
    }
    0
}

/// A C program that answers for HIP in the same way.
pub fn hip_program() -> String {
    let (function, offset) = HIP_PROPERTIES[0];
    format!(
        "#define GET_PROPERTIES {function}\n#define TARGET_OFFSET {offset}\n\
         #define PROPERTIES_SIZE {HIP_PROPERTIES_SIZE}\n#define NO_DEVICE {NO_DEVICE}\n{}",
        include_str!("hip_probe.c")
    )
}

/// The first of `names` that loads. It stays loaded: GPU runtimes do not survive `dlclose`.
fn load(names: &[&str]) -> Result<&'static Library> {
    let mut first_error = None;
    for &name in names {
        // SAFETY: this process exists to run the library's initialisers.
        match unsafe { Library::new(name) } {
            Ok(library) => return Ok(Box::leak(Box::new(library))),
            Err(error) => first_error.get_or_insert(error),
        };
    }
    let error = first_error.map_or(anyhow!("no library is named"), Into::into);
    bail!(Absent(format!("{error:#}")))
}

fn succeeded(function: &str, status: c_int) -> Result<()> {
    let reason = format!("{function} returned {status}");
    ensure!(status != NO_DEVICE, Absent(reason));
    ensure!(status == 0, reason);
    Ok(())
}

fn hip() -> Result<Vec<String>> {
    type Count = unsafe extern "C" fn(*mut c_int) -> c_int;
    type Properties = unsafe extern "C" fn(*mut u8, c_int) -> c_int;
    #[repr(align(16))]
    struct Buffer([u8; HIP_PROPERTIES_SIZE]);

    let library = load(&HIP_LIBRARIES)?;
    // SAFETY: the types are those of hip_runtime_api.h, the buffer is several times the size of any
    // release's `hipDeviceProp_t`, and a `dladdr` that succeeds names the file.
    unsafe {
        let device_count = *library.get::<Count>("hipGetDeviceCount")?;
        let mut origin: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(device_count as *const c_void, &mut origin) != 0 {
            println!(
                "library {}",
                CStr::from_ptr(origin.dli_fname).to_string_lossy()
            );
        }
        let (properties, offset) = HIP_PROPERTIES
            .iter()
            .find_map(|&(name, offset)| Some((*library.get::<Properties>(name).ok()?, offset)))
            .context("the library lacks hipGetDeviceProperties")?;
        let mut count = 0;
        succeeded("hipGetDeviceCount", device_count(&mut count))?;
        println!("count {count}");
        let architecture = |device| {
            let mut buffer = Buffer([0; _]);
            succeeded(
                "hipGetDeviceProperties",
                properties(buffer.0.as_mut_ptr(), device),
            )?;
            let name = CStr::from_bytes_until_nul(&buffer.0[offset..])?.to_string_lossy();
            Ok(target::processor(&name).to_owned())
        };
        (0..count).map(architecture).collect()
    }
}

fn cuda() -> Result<Vec<String>> {
    type Init = unsafe extern "C" fn(c_uint) -> c_int;
    type Count = unsafe extern "C" fn(*mut c_int) -> c_int;
    type Attribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;

    let library = load(&["libcuda.so.1"])?;
    // SAFETY: the types are those of cuda.h, and every pointer is to a live integer.
    unsafe {
        succeeded("cuInit", library.get::<Init>("cuInit")?(0))?;
        let mut count = 0;
        succeeded(
            "cuDeviceGetCount",
            library.get::<Count>("cuDeviceGetCount")?(&mut count),
        )?;
        println!("count {count}");
        let attribute = *library.get::<Attribute>("cuDeviceGetAttribute")?;
        let architecture = |device| {
            let mut capability = 0;
            for which in CUDA_COMPUTE_CAPABILITY {
                let mut value = 0;
                succeeded("cuDeviceGetAttribute", attribute(&mut value, which, device))?;
                capability = capability * 10 + u32::try_from(value)?;
            }
            Ok(target::cuda_processor(capability))
        };
        (0..count).map(architecture).collect()
    }
}
