//! Our device files against those of LLVM 23's released `profile_rocm`, from the same objects.

use gpu_pgo_tests_host::Sandbox;

/// `BitmapDelta` and `NamesDelta`, in which upstream leaks heap addresses.
const LEAKED: std::ops::Range<usize> = 112..128;

/// Both programs get one build id, since it is part of the file.
const LINK: &str =
    "clang++ --hip-link -fprofile-instr-generate -Wl,--build-id=0x0123456789abcdef01 counted.o";

fn compare(flags: &str, upstream_name: &str) -> Sandbox {
    let sandbox = Sandbox::llvm(23);
    sandbox.run(&format!(
        "gpu-pgo cc --counters=wave clang++ -x hip --offload-arch=gfx90a -O1 {flags} -c $FIXTURES/runtime/counted.hip
         {LINK} -o upstream
         gpu-pgo cc {LINK} -o ours
         test $(llvm-readelf -S upstream | grep -c note.gpu-pgo) = 0"
    ));
    let [theirs, ours] = [("upstream", upstream_name), ("ours", "gfx90a.*")].map(|(program, name)| {
        let notes = sandbox.run(&format!(
            "LLVM_PROFILE_VERBOSE=1 LLVM_PROFILE_FILE={program}.out/a.profraw gpu-pgo emulate --large-bar -- ./{program} 3
             cp {program}.out/{name}.a.profraw {program}.device"
        ));
        let mut file = std::fs::read(sandbox.path(&format!("{program}.device"))).unwrap();
        file[LEAKED].fill(0);
        let copied = notes.stderr.lines().filter(|line| line.contains("Copied device sections"));
        (file, Vec::from_iter(copied.map(str::to_owned)))
    });
    assert_eq!(ours.0, theirs.0);
    assert_eq!(
        theirs.1.len(),
        1,
        "upstream no longer notes its copy in these words"
    );
    assert_eq!(ours.1, theirs.1);
    sandbox
}

#[test]
fn equals_upstreams_shadow_pass() {
    let sandbox = compare("-fprofile-instr-generate", "gfx90a:*");
    assert_eq!(
        sandbox.counts("ours.device").of("counted"),
        [3 * 64, 3 * 16]
    );
}

#[test]
fn equals_upstreams_hsa_pass() {
    let flags = "-fprofile-instr-generate -fuse-cuid=none -DWITH_DEVICE_FUNCTION";
    let counts = compare(flags, "gfx90a.hsa0").counts("ours.device");
    assert_eq!(counts.of("counted"), [3 * 64, 3 * 16]);
    assert_eq!(counts.of("helper"), [3 * 16, 3 * 4]);
}
