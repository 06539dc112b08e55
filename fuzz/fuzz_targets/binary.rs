//! Every parser that `report` and `doctor` run over a binary. Code objects and bundles make good seeds.

#![no_main]

use gpu_pgo_contract::llvm::section::MAPPING_FUNCTIONS;
use gpu_pgo_contract::mapping_sections::FileList;
use gpu_pgo_report::binaries::elf::Elf;
use gpu_pgo_report::binaries::{bundle, embedded, fatbin, mapping};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for bundles_only in [0..0, 0..file.len()] {
        let mut found = |image: &[u8]| {
            examine_elf(image);
            Ok(())
        };
        let _ = bundle::Search {
            bundles_only,
            max_unpacked_size: 1 << 20,
            found: &mut found,
        }
        .run(file);
    }
    embedded::cuda_mappings(file).for_each(|entry| examine_elf(entry.object));
    fatbin::capabilities(file);
    fatbin::units_with_kernels(file);
    embedded::counting(file);
    embedded::listed_kernels(file);
    FileList::all(file).for_each(|list| drop(list.paths()));
    examine_mapping(file);
});

fn examine_elf(bytes: &[u8]) {
    if let Ok(elf) = Elf::parse(bytes) {
        let _ = (
            elf.amd_target(),
            elf.profile_version(),
            elf.profile_pattern(),
            elf.correlation(),
            elf.has_kernels(),
            elf.build_id(),
            elf.file_range(bundle::SECTION),
        );
        elf.sections(MAPPING_FUNCTIONS).for_each(examine_mapping);
    }
}

fn examine_mapping(section: &[u8]) {
    for function in mapping::records(section).filter_map(|record| record.decode()) {
        let mut evaluator = mapping::Evaluator::new(&function, &[u64::MAX, 7, 0, 1]);
        for term in function
            .branches
            .iter()
            .flat_map(|branch| branch.2)
            .take(64)
        {
            evaluator.value(term);
        }
    }
}
