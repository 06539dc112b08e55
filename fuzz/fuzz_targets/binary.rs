//! Every parser that `report` and `doctor` run over a binary. Code objects and bundles make good seeds.

#![no_main]

#[allow(dead_code)]
#[path = "../../driver-wrapper/src/workflow/formats/mod.rs"]
mod formats;

use formats::elf::Elf;
use formats::{bundle, cuda_mapping, fatbin, mapping};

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
    cuda_mapping::objects(file).for_each(|(_, object)| examine_elf(object));
    fatbin::capabilities(file);
    formats::counting::marked_in(file);
    examine_mapping(file);
});

fn examine_elf(bytes: &[u8]) {
    if let Ok(elf) = Elf::parse(bytes) {
        let _ = (
            elf.amd_target(),
            elf.profile_version(),
            elf.correlation(),
            elf.has_kernels(),
            elf.build_id(),
            elf.file_range(".hip_fatbin"),
        );
        elf.sections(mapping::SECTION).for_each(examine_mapping);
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
