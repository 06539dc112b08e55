//! Large buffers.

use crate::failure::{Result, failure};
use std::mem::MaybeUninit;

/// For sizes that come from a device or a file: `vec!` would abort the program if memory ran out.
pub fn zeroed(size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(size)
        .map_err(|_| failure!("there is no memory for {size} bytes"))?;
    fault_in(bytes.spare_capacity_mut());
    bytes.resize(size, 0);
    Ok(bytes)
}

/// Maps a large buffer's pages in one call, since a fault for each takes longer than filling it.
/// Linux before 5.14 refuses the call, and then the pages are mapped as they are touched.
fn fault_in(buffer: &mut [MaybeUninit<u8>]) {
    const LARGEST_PAGE: usize = 64 << 10;
    let offset = buffer.as_ptr().align_offset(LARGEST_PAGE);
    let aligned = buffer.get_mut(offset..).unwrap_or_default();
    let (start, size) = (
        aligned.as_mut_ptr(),
        aligned.len() / LARGEST_PAGE * LARGEST_PAGE,
    );
    if size > LARGEST_PAGE {
        // SAFETY: the range lies inside the buffer, and advice changes no contents.
        unsafe { libc::madvise(start.cast(), size, libc::MADV_POPULATE_WRITE) };
    }
}
