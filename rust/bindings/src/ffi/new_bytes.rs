//! Writes a document straight into a new `bytes` object, with no buffer in between.
use std::mem::MaybeUninit;

use chatcodec_core::message::output::Chunks;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::gil::detach_if_large;

/// Other threads may run while a large one is written.
#[inline]
pub fn from_chunks<'py>(py: Python<'py>, output: &impl Chunks) -> PyResult<Bound<'py, PyBytes>> {
    let length = output.length();
    // SAFETY: a new `bytes` of this length has that many bytes to write, which only we can see.
    let (result, mut room) = unsafe {
        let result = ffi::PyBytes_FromStringAndSize(std::ptr::null(), length.cast_signed());
        let result = Bound::from_owned_ptr_or_err(py, result)?.cast_into_unchecked::<PyBytes>();
        let start = ffi::PyBytes_AsString(result.as_ptr()).cast::<MaybeUninit<u8>>();
        (result, std::slice::from_raw_parts_mut(start, length))
    };
    detach_if_large(py, length, || {
        prefer_huge_pages(room);
        output.write(
            #[inline(always)]
            |piece| {
                let place =
                    room.split_off_mut(..piece.len()).expect("the length covers every piece");
                match (place, piece) {
                    // A separator is one byte, for which a call to `memcpy` would cost more.
                    ([place], [byte]) => _ = place.write(*byte),
                    // SAFETY: `place` is exactly as long as `piece`, and is in another allocation.
                    (place, piece) => unsafe {
                        place
                            .as_mut_ptr()
                            .cast::<u8>()
                            .copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                    },
                }
            },
        );
        assert!(room.is_empty(), "every byte is written");
    });
    Ok(result)
}

/// Faulting in fresh memory 4 KiB at a time costs more than the copy that fills it.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(room: &mut [MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 * 1024 * 1024;
    if room.len() >= 2 * HUGE_PAGE {
        let skipped = room.as_ptr().align_offset(HUGE_PAGE);
        let pages = &mut room[skipped..];
        let length = pages.len() - pages.len() % HUGE_PAGE;
        // SAFETY: the range is ours, and this advice never changes its contents.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: &mut [MaybeUninit<u8>]) {}
