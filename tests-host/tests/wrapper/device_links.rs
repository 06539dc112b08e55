//! The device library reaches every kind of device link.

use crate::Project;

const DRIVERS: [&str; 2] = ["--offload-new-driver", "--no-offload-new-driver"];

fn under_each_driver(test: impl Fn(&Project, &str)) {
    for llvm in [23, 22] {
        let project = Project::new(llvm);
        DRIVERS.iter().for_each(|driver| test(&project, driver));
    }
}

#[test]
fn several_architectures_in_a_compressed_bundle() {
    // Version 2 is what ROCm 6.3 needs.
    under_each_driver(|project, driver| {
        let build = format!(
            "COMPRESSED_BUNDLE_FORMAT_VERSION=2 cc $HIP $COUNT {driver} --offload-arch=gfx1100 --offload-compress kernel.hip main.cpp -o app"
        );
        project.check(&build);
        project.check_on("gfx1100", "", "./app");
    });
}

#[test]
fn relocatable_code_from_a_static_library_and_a_unit_with_no_kernel() {
    under_each_driver(|project, driver| {
        project.check(&format!(
            "cc $HIP $COUNT {driver} -fgpu-rdc -c kernel.hip helper.hip
             rm -f libk.a; llvm-ar rc libk.a kernel.o helper.o
             clang++ -c main.cpp
             cc $COUNT {driver} -Werror -fgpu-rdc --hip-link --offload-arch=gfx90a main.o libk.a -o app"
        ));
    });
}

#[test]
fn counting_asks_for_no_host_thread_and_no_heap() {
    let project = Project::new(23);
    for driver in DRIVERS {
        for mode in ["wave", "fast"] {
            let names = project.run(&format!(
                "GPU_PGO_COUNTERS={mode} cc $HIP $COUNT {driver} kernel.hip main.cpp -o app
                 grep -aoE 'every_fourth[A-Za-z]*.kd|hidden_hostcall_buffer|hidden_heap_v1' app | sort -u"
            ));
            assert!(names.stdout.contains("every_fourth"), "{names:?}");
            assert!(
                !names.stdout.contains("hidden"),
                "{driver} {mode}: {names:?}"
            );
        }
    }
}

#[test]
fn code_objects_loaded_as_modules() {
    for llvm in [23, 22] {
        let project = Project::new(llvm);
        project.run("cc $COUNT load.cpp -lamdhip64 -o load");
        for options in ["", "--no-gpu-bundle-output -mcode-object-version=5 -O0"] {
            for mode in ["fast", "wave"] {
                let build = format!(
                    "gpu-pgo cc --counters={mode} clang++ $HIP $COUNT --offload-device-only {options} kernel.hip -o kernel.co"
                );
                project.check_on("gfx90a", &build, "./load kernel.co");
            }
        }
    }
}

#[test]
fn both_tables_are_protected_dynamic_symbols_of_a_plain_amdgcn_link() {
    for llvm in [23, 22, 19] {
        let project = Project::new(llvm);
        project
            .0
            .write("k.cl", "kernel void k(global int *p) { if (*p) p[1] = 2; }");
        let symbols = project.run(
            "amd='--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -fprofile-generate'
             gpu-pgo cc clang $amd -c k.cl && gpu-pgo cc clang $amd k.o -o k.co
             llvm-readelf --dyn-syms k.co | awk '{print $3, $6, $8}'",
        );
        for table in [
            "72 PROTECTED __llvm_profile_sections\n",
            "64 PROTECTED __gpu_pgo_image\n",
        ] {
            assert!(symbols.stdout.contains(table), "{llvm}: {}", symbols.stdout);
        }
    }
}

#[test]
fn wave64_on_an_architecture_whose_default_is_wave32() {
    let project = Project::new(23);
    for driver in DRIVERS {
        let assembly = project.run(&format!(
            "gpu-pgo cc --counters=wave clang++ -nogpuinc --offload-arch=gfx1100 -mwavefrontsize64 $COUNT {driver} -c kernel.hip
             llvm-objdump --offloading kernel.o >/dev/null
             llvm-objdump -d --mattr=+wavefrontsize64 kernel.o.*gfx1100"
        ));
        // Only a count of both halves of the mask sees all 64 lanes.
        assert!(
            assembly.stdout.contains("s_bcnt1_i32_b64")
                && !assembly.stdout.contains("s_bcnt1_i32_b32")
        );
    }
}

#[test]
fn a_toolchain_with_its_own_device_archive_has_no_clash() {
    let project = Project::new(23);
    project.0.write(
        "own.c",
        "void __llvm_profile_instrument_gpu(long *counter, long *uniform, long step) {
           __atomic_fetch_add(counter, step, __ATOMIC_RELAXED);
         }
         int __llvm_profile_sampling_gpu(unsigned bits) { return 1; }
         __attribute__((weak)) long __llvm_profile_raw_version = 11;
         extern char __start___llvm_prf_names[], __stop___llvm_prf_names[], __start___llvm_prf_cnts[],
           __stop___llvm_prf_cnts[], __start___llvm_prf_data[], __stop___llvm_prf_data[];
         __attribute__((used, retain, visibility(\"protected\"))) void *const __llvm_profile_sections[9] = {
           __start___llvm_prf_names, __stop___llvm_prf_names, __start___llvm_prf_cnts, __stop___llvm_prf_cnts,
           __start___llvm_prf_data, __stop___llvm_prf_data, 0, 0, &__llvm_profile_raw_version};",
    );
    project.run(
        r#"real=$(realpath "$(clang -print-resource-dir)")
        mkdir -p own/bin own/lib/clang; cp -rs "$real" own/lib/clang/23
        ln -s "$TOOLCHAIN_BIN"/* own/bin; rm own/bin/clang{,++,-linker-wrapper}
        cp -L "$real"/../../../bin/clang{,++,-linker-wrapper} own/bin
        ln -s "$real"/../../lib* own/lib
        clang --target=amdgcn-amd-amdhsa -nogpulib -O2 -flto -fvisibility=hidden -Xclang -mcode-object-version=none -c own.c
        mkdir -p own/lib/clang/23/lib/amdgcn-amd-amdhsa
        llvm-ar rc own/lib/clang/23/lib/amdgcn-amd-amdhsa/libclang_rt.profile.a own.o"#,
    );
    let compile = "gpu-pgo cc --counters=wave own/bin/clang++ --config=\"$TOOLCHAIN_BIN/../clang.cfg\" $HIP $COUNT kernel.hip main.cpp -o app";
    for driver in DRIVERS {
        project.check(&format!("{compile} {driver}"));
    }
    project.run(&format!(
        "{compile} -Xoffload-linker --verbose -v 2>&1 | grep amdgcn-amd-amdhsa/libclang_rt.profile.a"
    ));
}

#[test]
fn the_counting_function_sums_steps_and_counters_that_differ_between_lanes() {
    let project = Project::new(23);
    for (gpu, wave) in [("gfx90a", 64), ("gfx1100", 32)] {
        let printed = project.run(&format!(
            "clang++ -nogpuinc -O2 --offload-arch={gpu} -Xoffload-linker \"$(gpu-pgo flags --device-library)\" lanes.hip -o lanes
             gpu-pgo emulate --gpus {gpu} -- ./lanes"
        ));
        let (blocks, lanes) = (9, 100);
        let in_full_waves: u64 = lanes / wave * wave;
        let (sum, uniform_sum): (u64, u64) = ((0..lanes).sum(), (0..in_full_waves).sum());
        let per_block = [
            3 * lanes,
            3 * in_full_waves,
            sum,
            uniform_sum,
            sum << 32,
            uniform_sum << 32,
            50,
            50,
            0,
            20,
            0,
        ];
        let mut expected = per_block.map(|count| count * blocks).to_vec();
        // Blocks 0, 4 and 8 are sampled.
        expected.push(3 * lanes);
        let found: Vec<u64> = printed
            .stdout
            .split_whitespace()
            .map(|word| word.parse().unwrap())
            .collect();
        assert_eq!(found, expected, "{gpu}");
    }
}

#[test]
fn parallel_builds_share_a_cold_cache_and_mend_a_damaged_one() {
    let project = Project::new(23);
    let cache = "export GPU_PGO_CACHE=\"$PWD/a cache\"";
    project.run(&format!(
        "{cache}; seq 6 | xargs -P6 -I@ gpu-pgo cc clang++ $HIP $COUNT -c kernel.hip -o @.o
         test $(find 'a cache' -name gpu_pgo_device.o | wc -l) = 1
         cc $COUNT --hip-link 1.o main.cpp
         find 'a cache' -type f ! -name checksum -exec truncate -s 100 {{}} +"
    ));
    project.check(&format!(
        "{cache}; cc $HIP $COUNT kernel.hip main.cpp -o app"
    ));
}
