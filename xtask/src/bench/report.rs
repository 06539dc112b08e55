//! How the time and memory of `gpu-pgo report` grow with the number of binaries.

use crate::choice::Choice;
use crate::environment::Environment;
use crate::folders::{entries, workspace};
use crate::process::output_of;
use anyhow::{Context, Result, ensure};
use gpu_pgo_contract::llvm::section::MAPPING_FILES;
use gpu_pgo_contract::mapping_sections::FileList;
use md5::{Digest, Md5};
use memchr::memmem;
use object::{Object, ObjectSection};
use std::fs;

const SIZES: [usize; 2] = [60, 600];
/// Of the header that every program includes, and of each program's own source.
const FUNCTIONS: usize = 100;
/// Stands for a program's number in the path of its source and in its build id.
const MARK: &str = "N0000000";

/// The paths stay uncompressed, so that copies can be patched.
const BUILD: &str = r#"
gpu-pgo cc clang++ -w -O1 --offload-arch=gfx90a -nogpuinc -nogpulib -I"$FIXTURES" -I. -s \
  -fprofile-instr-generate -fcoverage-mapping -mllvm -enable-name-compression=false \
  -Wl,--build-id=0x$(printf %s "$MARK" | od -An -tx1 | tr -d ' ') "$MARK/test.hip" -lamdhip64 -o app
gpu-pgo run --emulate gfx90a --no-jit --profiles first ./app
"#;

/// Prints the CPU time of a command and its children, and the most memory that one of them took.
const MEASURE: &str = "
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
";

pub fn run() -> Result<()> {
    let (environment, scratch) = (
        Environment::prepare(Choice::default())?,
        tempfile::tempdir()?,
    );
    let command = |program: &str| {
        let mut command = environment.command(program);
        command
            .current_dir(&scratch)
            .env("MARK", MARK)
            .env("FIXTURES", workspace().join("fixtures/attribution"));
        command
    };
    let write = |name: &str, contents: &[u8]| -> Result<()> {
        let path = scratch.path().join(name);
        fs::create_dir_all(path.parent().context("a folder")?)?;
        Ok(fs::write(path, contents)?)
    };
    let (header, source) = sources();
    write("shared.h", header.as_bytes())?;
    write(&format!("{MARK}/test.hip"), source.as_bytes())?;
    output_of(command("bash").args(["-ec", BUILD]))?;
    let (binary, profiles) = (
        fs::read(scratch.path().join("app"))?,
        entries(&scratch.path().join("first"))?,
    );

    println!(
        "Programs that each have {FUNCTIONS} functions of their own and {FUNCTIONS} of one header, on the host and on gfx90a\n"
    );
    println!(
        "| Binaries | CPU seconds | Milliseconds each | Peak memory, MiB | KiB each |\n| --- | --- | --- | --- | --- |"
    );
    let mut made = 0;
    for size in SIZES {
        for number in made..size {
            let mark = format!("N{number:07}");
            write(&format!("{mark}/test.hip"), source.as_bytes())?;
            write(&format!("binaries/{mark}"), &renumbered(&binary, &mark))?;
            for profile in &profiles {
                let name = profile.file_name().unwrap_or_default().to_string_lossy();
                write(
                    &format!("profiles/{mark}/{name}"),
                    &renumbered(&fs::read(profile)?, &mark),
                )?;
            }
        }
        made = size;
        let report = [
            "gpu-pgo", "report", "binaries", "--strict", "--lcov", "all.info",
        ];
        let figures = output_of(command("python3").args(["-c", MEASURE]).args(report))?;
        let (seconds, memory) = figures.trim().split_once(' ').context("two figures")?;
        let (seconds, memory): (f64, f64) = (seconds.parse()?, memory.parse()?);
        // The first line of each shared function runs once on the host and in one lane, for each program.
        let expected = format!("\nDA:2,{}\n", 2 * size);
        ensure!(
            fs::read_to_string(scratch.path().join("all.info"))?.contains(&expected),
            "the counts do not add up"
        );
        let each = size as f64;
        println!(
            "| {size} | {seconds:.1} | {:.0} | {memory:.0} | {:.0} |",
            seconds * 1000.0 / each,
            memory * 1024.0 / each
        );
    }
    Ok(())
}

/// The header and a program.
fn sources() -> (String, String) {
    let each = |text: &dyn Fn(usize) -> String| String::from_iter((0..FUNCTIONS).map(text));
    let function = |name: &str, number| {
        format!(
            "__host__ __device__ inline int {name}{number}(int v) {{\n  if (v > {number})\n    return 1;\n  return 0;\n}}\n"
        )
    };
    let header = format!(
        "#include \"lean.h\"\n{}",
        each(&|number| function("shared", number))
    );
    let source = format!(
        "#include \"shared.h\"\n{}__host__ __device__ int all(int v) {{ return {}0; }}\n\
         __global__ void kernel() {{ all(lane()); }}\n\
         int main() {{ kernel<<<1, 1>>>(); return hipDeviceSynchronize() + all(0); }}\n",
        each(&|number| function("own", number)),
        each(&|number| format!("shared{number}(v) + own{number}(v) + "))
    );
    (header, source)
}

/// A binary or a profile with another mark. Mappings refer to their list of files by its hash.
fn renumbered(file: &[u8], mark: &str) -> Vec<u8> {
    let replaced = |bytes: &[u8], old: &[u8], new: &[u8]| {
        let mut copy = bytes.to_vec();
        memmem::find_iter(bytes, old).for_each(|at| copy[at..][..new.len()].copy_from_slice(new));
        copy
    };
    let with_mark = |bytes: &[u8]| replaced(bytes, MARK.as_bytes(), mark.as_bytes());
    let mut copy = with_mark(file);
    for elf in
        memmem::find_iter(file, b"\x7fELF").filter_map(|at| object::File::parse(&file[at..]).ok())
    {
        let section = elf
            .section_by_name(MAPPING_FILES)
            .and_then(|section| section.data().ok());
        for list in FileList::all(section.unwrap_or_default()) {
            let [old, new] = [list.encoded, &with_mark(list.encoded)].map(Md5::digest);
            copy = replaced(&copy, &old[..8], &new[..8]);
        }
    }
    copy
}
