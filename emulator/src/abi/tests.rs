use gpu_pgo_tests_host::{Sandbox, Toolchain};

use super::{drm, hsa, kfd};

const HEADERS: [&str; 7] = [
    "cstddef",
    "linux/kfd_ioctl.h",
    "libdrm/amdgpu.h",
    "libdrm/amdgpu_drm.h",
    "hsa/amd_hsa_queue.h",
    "hsa/amd_hsa_signal.h",
    "hsa/hsa_ext_amd.h",
];

#[test]
fn mirrors_match_the_real_headers() {
    let mut source = HEADERS
        .map(|header| format!("#include <{header}>\n"))
        .concat();
    let mut require = |expression: &str, value: u64| {
        source += &format!("static_assert({expression} == {value}ull);\n");
    };
    for (expression, value) in [kfd::CONSTANTS, hsa::CONSTANTS, drm::CONSTANTS].concat() {
        require(expression, value);
    }
    for super::Layout { name, size, fields } in kfd::LAYOUTS {
        // Later kernels add fields at the end of this one.
        if *name != "kfd_ioctl_create_queue_args" {
            require(&format!("sizeof({name})"), *size as u64);
        }
        for (field, offset, size) in fields.iter().filter(|field| field.0 != "pad") {
            require(&format!("offsetof({name}, {field})"), *offset as u64);
            require(&format!("sizeof({name}::{field})"), *size as u64);
        }
    }
    let sandbox = Sandbox::new(Toolchain::without_commands("--rocm 6.4"));
    sandbox.write("mirrors.cpp", source);
    sandbox.run(r#"ln -s "$HIP_INCLUDE_PATH/libdrm" drm; ln -s "$HIP_INCLUDE_PATH/../debian/usr/include/linux" .; g++ -std=c++17 -fsyntax-only -I. -I"$HIP_INCLUDE_PATH" mirrors.cpp"#);
}
