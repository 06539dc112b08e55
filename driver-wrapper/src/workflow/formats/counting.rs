//! Finds the label that the rewrite of device IR leaves in each unit.

use gpu_pgo_contract::counting::Counting;

/// The sparsest way in which any unit of the code counts. Without a label, clang's own code does.
pub fn marked_in(code: &[u8]) -> Option<Counting> {
    memchr::memmem::find_iter(code, Counting::LABEL_START)
        .filter_map(|start| Counting::from_label(&code[start..]))
        .max_by_key(|counting| counting.sample)
}
