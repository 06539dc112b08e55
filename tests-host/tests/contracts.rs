//! Where C, OpenCL or assembly repeats what `contract/` or `profraw/` defines, the two agree.

use std::ops::Range;

use gpu_pgo_contract::llvm::{section, symbol};
use gpu_pgo_contract::spread;
use gpu_pgo_contract::tables::{ExtensionTable, JIT_SYMBOL, SectionTable};
use gpu_pgo_profraw::{Profile, Section, Sections, Version};
use gpu_pgo_tests_host::{Sandbox, workspace};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol};

const TARGET: &str = "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2";
const KERNEL: &str = "kernel void work(global int *p) { if (p[0] && p[1]) p[2] = 1; }";

/// A folder with `kernel.cl`, and copies of these files of the workspace.
fn sandbox(files: &[&str]) -> Sandbox {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("kernel.cl", KERNEL);
    for file in files {
        let name = file.rsplit('/').next().unwrap();
        std::fs::copy(workspace().join(file), sandbox.path(name)).unwrap();
    }
    sandbox
}

/// An AMD code object, loaded at address 0.
struct Image {
    elf: ElfFile64<'static, LittleEndian>,
    memory: Vec<u8>,
}

impl Image {
    fn built_by(sandbox: &Sandbox, command: &str) -> Self {
        sandbox.run(&format!("{command} -o image"));
        let file = &*std::fs::read(sandbox.path("image")).unwrap().leak();
        let elf = ElfFile64::parse(file).unwrap();
        let mut memory = Vec::new();
        for segment in elf.segments() {
            memory.resize(segment.address() as usize, 0);
            memory.extend(segment.data().unwrap());
            memory.resize((segment.address() + segment.size()) as usize, 0);
        }
        for (slot, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            memory[slot as usize..][..8].copy_from_slice(&relocation.addend().to_le_bytes());
        }
        Self { elf, memory }
    }

    #[track_caller]
    fn section(&self, name: &str) -> Range<u64> {
        let section = self.elf.section_by_name(name).expect(name);
        section.address()..section.address() + section.size()
    }

    #[track_caller]
    fn export(&self, name: &str) -> Range<u64> {
        let mut symbols = self.elf.dynamic_symbols();
        let symbol = symbols.find(|one| one.name() == Ok(name)).expect(name);
        symbol.address()..symbol.address() + symbol.size()
    }

    fn bytes(&self, place: Range<u64>) -> &[u8] {
        &self.memory[place.start as usize..place.end as usize]
    }

    /// Checks that LLVM's table names each section, and returns the word that it leads to.
    #[track_caller]
    fn check_table(&self) -> Version {
        let place = self.export(SectionTable::SYMBOL);
        let table = SectionTable::decode(self.bytes(place)).expect("a known size");
        let expected = SectionTable {
            names: self.section(section::NAMES),
            counters: self.section(section::COUNTERS),
            records: self.section(section::RECORDS),
            uniform_counters: self.section(section::UNIFORM_COUNTERS),
            version_address: table.version_address,
        };
        assert_eq!(table, expected);
        let word = self.bytes(table.version_address..table.version_address + 8);
        Version::new(u64::from_le_bytes(word.try_into().unwrap())).unwrap()
    }
}

#[test]
fn the_device_librarys_tables_name_each_part() {
    let flags = "-fprofile-instr-generate=pattern -fcoverage-mapping -fcoverage-mcdc";
    let command = format!("gpu-pgo cc clang {TARGET} {flags} kernel.cl");
    let image = Image::built_by(&sandbox(&[]), &command);
    assert!(image.check_table().has_uniform_counters());

    let bytes = image.bytes(image.export(ExtensionTable::SYMBOL));
    let extension = ExtensionTable::decode(bytes).unwrap();
    assert_eq!(extension.bitmaps, image.section(section::BITMAPS));
    assert_eq!(extension.spread, image.section(spread::SECTION));
    assert!(image.memory[extension.file_name_address as usize..].starts_with(b"pattern\0"));
}

#[test]
fn the_preludes_table_names_each_section_and_claims_the_agreed_version() {
    let sandbox = sandbox(&["driver-wrapper/src/jit/prelude.h"]);
    let flags = "-Xclang -fprofile-instrument=clang -include prelude.h";
    let image = Image::built_by(&sandbox, &format!("clang {TARGET} {flags} kernel.cl"));
    assert_eq!(image.check_table().number(), Version::CLAIMED_AT_RUN_TIME);
    assert_eq!(image.export(JIT_SYMBOL), image.export(SectionTable::SYMBOL));

    let hip = "clang -x hip --offload-arch=gfx90a --offload-device-only -nogpuinc -nogpulib";
    let ir = sandbox.run(&format!("{hip} -S -emit-llvm prelude.h -o -"));
    let start = format!("@{} = ", symbol::RAW_VERSION);
    let word = ir.stdout.lines().find(|line| line.starts_with(&start));
    let value = format!(" i64 {},", Version::CLAIMED_AT_RUN_TIME);
    assert!(word.is_some_and(|line| line.contains(&value)), "{word:?}");
}

/// The result's type, then the parameters', from the line that declares or defines `function`.
#[track_caller]
fn signature<'a>(ir: &'a str, function: &str) -> Vec<&'a str> {
    let name = format!(" @{function}(");
    let mut lines = ir.lines().filter(|line| line.starts_with("de"));
    let (before, after) = lines
        .find_map(|line| line.split_once(&name))
        .expect(function);
    // Attributes may hold commas and brackets, but none of these words.
    let is_type = |word: &&str| ["void", "ptr", "i32", "i64"].contains(word);
    let result = before.split(' ').rfind(is_type);
    let parameters = after.split([' ', ',', ')']).filter(is_type);
    result.into_iter().chain(parameters).collect()
}

#[test]
fn our_counting_functions_are_those_that_clang_calls() {
    let sandbox = sandbox(&[
        "runtime/device/counting.cpp",
        "driver-wrapper/src/jit/prelude.h",
    ]);
    let ir = |input: &str| {
        let command = format!("clang {TARGET} -S -emit-llvm {input} -o -");
        sandbox.run(&command).stdout
    };
    let calls = ir("-fprofile-generate -mllvm -offload-pgo-sampling=3 kernel.cl");
    for definitions in ["-std=c++20 counting.cpp", "-x cl prelude.h"].map(ir) {
        for function in [symbol::COUNTING_FUNCTION, symbol::SAMPLING_FUNCTION] {
            let called = signature(&calls, function);
            assert!(called.len() > 1);
            assert_eq!(signature(&definitions, function), called, "{function}");
        }
    }
}

#[test]
fn the_benchmarks_records_are_those_of_its_compiler() {
    let sandbox = sandbox(&["benchmarks/host/functions.s"]);
    sandbox.run(&format!(
        "clang {TARGET} -c -Wa,-defsym,FUNCTIONS=3 functions.s"
    ));
    let command = format!("gpu-pgo cc clang {TARGET} -fprofile-instr-generate functions.o");
    let image = Image::built_by(&sandbox, &command);
    let copy = |name| Section {
        address: image.section(name).start,
        bytes: image.bytes(image.section(name)).into(),
    };
    let sections = Sections {
        records: copy(section::RECORDS),
        counters: copy(section::COUNTERS),
        uniform_counters: copy(section::UNIFORM_COUNTERS),
        ..Sections::default()
    };
    let profile = Profile::from_memory(image.check_table(), sections).unwrap();
    assert_eq!(profile.functions().len(), 3);
    for function in profile.functions() {
        assert_eq!(profile.counts(&function), [1000, 400, 0, 7]);
        assert_eq!(profile.uniform_counts(&function).unwrap(), [960, 0, 0, 0]);
        assert_eq!(function.wave_size, 64);
    }
}
