//! What the rewrite of device IR leaves in a binary. It is found by its first bytes, in any kind of file.

use std::collections::HashSet;

use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::cuda_mapping::{self, Entry};
use gpu_pgo_contract::identity::kernel_list;
use memchr::memmem;

/// The sparsest way in which any unit of the code counts, by the units' labels. Code that was not
/// rewritten has none.
pub fn counting(code: &[u8]) -> Option<Counting> {
    memmem::find_iter(code, Counting::LABEL_START)
        .filter_map(|start| Counting::from_label(&code[start..]))
        .max_by_key(|counting| counting.sample)
}

/// The kernels that were compiled with a coverage mapping, by the hashes of their symbols.
pub fn listed_kernels(code: &[u8]) -> HashSet<u64> {
    let lists = memmem::find_iter(code, kernel_list::MAGIC);
    lists
        .filter_map(|start| kernel_list::decode(&code[start..]))
        .flatten()
        .collect()
}

/// The coverage mapping of each CUDA unit in a host binary, cubin or fat binary.
pub fn cuda_mappings(file: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    memmem::find_iter(file, cuda_mapping::MAGIC).filter_map(|start| Entry::decode(&file[start..]))
}
