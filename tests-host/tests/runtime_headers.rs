//! The runtime's bindings against the vendors' headers.
//!
//! The runtime declares its bindings with two macros. This file includes the same declarations under
//! macros of its own, which turn each into a `static_assert` for clang to check.

use cuda as abi;
use gpu_pgo_tests_host::{Sandbox, Toolchain};
use std::marker::PhantomData;
use std::mem::offset_of;

#[allow(dead_code)]
#[path = "../../runtime/src/cuda/bindings/abi.rs"]
mod cuda;
#[allow(dead_code)]
#[path = "../../runtime/src/cuda/hooks/names.rs"]
mod cuda_hooks;
#[path = "../../runtime/src/cuda/bindings/runtime_abi.rs"]
mod cuda_runtime;
#[path = "../../runtime/src/amd/bindings/hip/abi.rs"]
mod hip;
#[allow(dead_code)]
#[path = "../../runtime/src/amd/bindings/hsa/abi.rs"]
mod hsa;

/// The path from which those files take the macros.
mod os {
    pub mod library {
        macro_rules! constants {
            ($($(#[$attribute:meta])* $name:ident: $type:ty = $value:expr;)*) => {
                $(#[allow(non_upper_case_globals)] pub const $name: $type = $value;)*

                pub fn constant_facts() -> Vec<String> {
                    vec![$(format!("{} == {}", stringify!($name), i64::from($name))),*]
                }
            };
        }

        macro_rules! functions {
            (
                $(#[$attribute:meta])*
                pub struct $table:ident {
                    $($name:ident: fn($($argument:ty),*) $(-> $result:ty)? $(= $if_missing:expr)?,)*
                }
            ) => {
                /// Each function's name, and the C++ type that describes our signature of it.
                #[allow(unused_parens, reason = "they make `()` of no result")]
                pub fn signatures() -> Vec<(&'static str, String)> {
                    use crate::{NoPointer, Shape};
                    vec![$({
                        let shapes = [
                            Shape::<($($result)?)>::text(Shape::<($($result)?)>::POINTEE),
                            $(Shape::<$argument>::text(Shape::<$argument>::POINTEE)),*
                        ];
                        (stringify!($name), format!("Signature<{}>", shapes.join(", ")))
                    }),*]
                }
            };
        }

        pub(crate) use {constants, functions};
    }
}

impl From<cuda::Status> for i64 {
    fn from(status: cuda::Status) -> Self {
        status.0.into()
    }
}

/// Spells a Rust type as the `Shape` of `signatures.h`.
struct Shape<T>(PhantomData<T>);

impl<T> Shape<T> {
    fn text(pointee: usize) -> String {
        format!("Shape<{}, {pointee}>", size_of::<T>())
    }
}

impl<T> Shape<*mut T> {
    const POINTEE: usize = size_of::<T>();
}

impl<T> Shape<*const T> {
    const POINTEE: usize = size_of::<T>();
}

/// Rust takes this constant only for the types that have none of their own above.
trait NoPointer {
    const POINTEE: usize = 0;
}

impl<T> NoPointer for Shape<T> {}

fn signature_facts(signatures: Vec<(&str, String)>) -> impl Iterator<Item = String> {
    (signatures.into_iter()).map(|(name, signature)| format!("{signature}::fits({name})"))
}

/// Has clang check that each fact is true after `start`.
fn check(sandbox: &Sandbox, flags: &str, start: &str, facts: &[String]) {
    let facts = facts.iter().map(|fact| format!("static_assert({fact});\n"));
    sandbox.write(
        "check.cpp",
        format!("{start}\n{}", String::from_iter(facts)),
    );
    sandbox.run(&format!(
        r#"clang++ -fsyntax-only -include "$FIXTURES"/runtime/signatures.h {flags} check.cpp"#
    ));
}

/// The facts that these fields of our structure lie where theirs do.
macro_rules! offsets {
    ($ours:ident as $theirs:literal: $($field:ident),*) => {
        [$(format!(
            "offsetof({}, {}) == {}",
            $theirs,
            stringify!($field).trim_start_matches("r#"),
            offset_of!(hsa::$ours, $field),
        )),*]
    };
}

#[test]
fn hsa_and_hip_are_as_their_headers_say() {
    let mut facts = [hsa::constant_facts(), hip::constant_facts()].concat();
    facts.extend(signature_facts(
        [hsa::signatures(), hip::signatures()].concat(),
    ));
    facts.extend(offsets!(LoaderTable as "hsa_ven_amd_loader_1_03_pfn_t":
        hsa_ven_amd_loader_executable_iterate_loaded_code_objects,
        hsa_ven_amd_loader_loaded_code_object_get_info, hsa_ven_amd_loader_iterate_executables));
    facts.extend(offsets!(Queue as "hsa_queue_t": r#type, base_address, doorbell_signal, size, id));
    facts.extend(offsets!(BarrierPacket as "hsa_barrier_and_packet_t":
        header, reserved1, dep_signal, reserved2, completion_signal));
    facts.extend(offsets!(ApiTable as "HsaApiTable": core_, amd_ext_));
    facts.extend(offsets!(Event as "hsa_amd_event_t": event_type));
    for kind in ["memory_fault", "hw_exception"] {
        let ours = offset_of!(hsa::Event, agent);
        facts.push(format!("offsetof(hsa_amd_event_t, {kind}.agent) == {ours}"));
    }
    facts.extend(offsets!(CoreApiTable as "CoreApiTable": hsa_init_fn, hsa_shut_down_fn,
        hsa_queue_create_fn, hsa_queue_destroy_fn, hsa_executable_destroy_fn, hsa_executable_freeze_fn));
    let sizes = [
        (
            "hsa_ven_amd_loader_1_03_pfn_t",
            size_of::<hsa::LoaderTable>(),
        ),
        ("hsa_queue_t", size_of::<hsa::Queue>()),
        ("hsa_barrier_and_packet_t", size_of::<hsa::BarrierPacket>()),
    ];
    facts.extend(sizes.map(|(name, size)| format!("sizeof({name}) == {size}")));

    let start = "#include <hip/hip_runtime_api.h>
        #include <hsa_api_trace.h>
        #include <hsa_ven_amd_loader.h>
        // C++ also has templates of these names, so the C functions have to be picked by their types.
        #define hipGetSymbolAddress static_cast<hipError_t (*)(void **, const void *)>(hipGetSymbolAddress)
        #define hipHostMalloc static_cast<hipError_t (*)(void **, size_t, unsigned)>(hipHostMalloc)";
    let flags = r#"-DAMD_INTERNAL_BUILD -D__HIP_PLATFORM_AMD__ -I"$HIP_INCLUDE_PATH"/hsa"#;
    check(&Sandbox::llvm(23), flags, start, &facts);
}

/// The types of a hooked function's arguments, as far as the hooks read them.
fn arguments_read(call: cuda_hooks::Call) -> &'static str {
    use cuda_hooks::Call::*;
    match call {
        Start | ResetCurrent | LaunchGraph => "",
        LookUp => "const char *, void **",
        CreateContext => "CUcontext *",
        DestroyContext | DetachContext => "CUcontext",
        RetainPrimary => "CUcontext *, CUdevice",
        ReleasePrimary | ResetPrimary => "CUdevice",
        CreateGreen => "CUgreenCtx *, const void *, CUdevice",
        DestroyGreen => "CUgreenCtx",
        LoadModule => "CUmodule *, const void *",
        UnloadModule => "CUmodule",
        LoadLibrary => "CUlibrary *, const void *",
        UnloadLibrary => "CUlibrary",
        RegisterKernel => "void **, const char *",
        Unregister => "void **",
        TakeKernel => "CUkernel *, CUlibrary",
        TakeAllKernels => "CUkernel *, unsigned, CUlibrary",
        TakePointer => "void **, CUlibrary",
        TakeModule => "CUmodule *, CUlibrary",
        TakeVariable => "const void *, size_t *, CUlibrary",
        TakeFunction | LaunchConfigured => "const void *, const void *",
        Launch => "CUfunction, int, int, int, int, int, int, int, CUstream",
        LaunchStub => "const void *, dim3, dim3, void **, size_t, CUstream",
        BeginCapture | EndCapture => "CUstream",
    }
}

/// The hooked functions that are newer than both toolkits. The headers of CUDA 13.5 have them.
const TOO_NEW: [&str; 4] = [
    "cuStreamBeginRecaptureToGraph",
    "cudaStreamBeginRecaptureToGraph",
    "cuStreamBeginCaptureToCig",
    "cuStreamEndCaptureToCig",
];

#[test]
fn cuda_is_as_its_headers_say() {
    let mut facts = cuda::constant_facts();
    let signatures = [cuda::signatures(), cuda_runtime::signatures()].concat();
    // The header gives a function's newest version by a macro, and the plain name is then an old one.
    let renamed = (signatures.iter())
        .map(|(name, _)| format!("#ifdef {name}\n#error {name} has a later version\n#endif\n"));
    let start = format!(
        "#include <cuda.h>
        #include <cuda_runtime_api.h>
        // Only a compiler's own code calls these two.
        void __cudaRegisterFunction(void **, const char *, char *, const char *, int, uint3 *, uint3 *, dim3 *, dim3 *, int *);
        void __cudaUnregisterFatBinary(void **);
        #if CUDA_VERSION >= 13000
        #define cudaThreadExit cudaDeviceReset
        #endif
        {}",
        String::from_iter(renamed)
    );
    facts.extend(signature_facts(signatures));
    let hooked = (cuda_hooks::DRIVER_CALLS.iter()).chain(&cuda_hooks::RUNTIME_CALLS);
    for (name, call) in hooked.filter(|(name, _)| !TOO_NEW.contains(name)) {
        facts.push(format!("Starts<{}>::fits({name})", arguments_read(*call)));
        facts.push(format!("takesWords({name})"));
    }
    let offset = cuda::CONFIGURED_STREAM_OFFSET;
    facts.push(format!("offsetof(CUlaunchConfig, hStream) == {offset}"));
    facts.push(format!("offsetof(cudaLaunchConfig_t, stream) == {offset}"));
    for options in ["--llvm 23", "--cuda 13"] {
        let sandbox = Sandbox::new(Toolchain::without_commands(options));
        check(&sandbox, r#"-I"$CUDA_LIB_PATH"/../include"#, &start, &facts);
    }
}
