//! What the rewrite of device IR leaves in a binary. It is found by its first bytes, in any kind of file.

use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::cuda_mapping::{self, Entry};
use memchr::memmem;

/// The sparsest way in which any unit of the code counts, by the units' labels. Code that was not
/// rewritten has none.
pub fn counting(code: &[u8]) -> Option<Counting> {
    memmem::find_iter(code, Counting::LABEL_START)
        .filter_map(|start| Counting::from_label(&code[start..]))
        .max_by_key(|counting| counting.sample)
}

/// The coverage mapping of each CUDA unit in a host binary, cubin or fat binary.
pub fn cuda_mappings(file: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    memmem::find_iter(file, cuda_mapping::MAGIC).filter_map(|start| Entry::decode(&file[start..]))
}
