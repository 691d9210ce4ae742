//! The global allocator: the system's, with a small reserve for when memory has run out.
//!
//! A large buffer that cannot grow unwinds, to raise `MemoryError` (`chatcodec_core::memory`). The
//! unwinding and the error need a few small allocations, whose failure would abort the process. The
//! reserve serves those.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

const CHUNKS: usize = 256;

#[repr(align(16))]
struct Chunk(UnsafeCell<[u8; 256]>);

struct WithReserve {
    chunks: [Chunk; CHUNKS],
    is_taken: [AtomicBool; CHUNKS],
}

// SAFETY: a chunk is used only by whoever set its flag.
unsafe impl Sync for WithReserve {}

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve {
    chunks: [const { Chunk(UnsafeCell::new([0; _])) }; _],
    is_taken: [const { AtomicBool::new(false) }; _],
};

impl WithReserve {
    #[cold]
    fn take(&self, layout: Layout) -> *mut u8 {
        let fits = layout.size() <= size_of::<Chunk>() && layout.align() <= align_of::<Chunk>();
        let free = (0..CHUNKS).find(|&at| fits && !self.is_taken[at].swap(true, Ordering::Acquire));
        free.map_or(null_mut(), |at| self.chunks[at].0.get().cast())
    }

    #[inline(always)]
    fn flag_of(&self, memory: *mut u8) -> Option<&AtomicBool> {
        let offset = memory.addr().wrapping_sub(self.chunks.as_ptr().addr());
        self.is_taken.get(offset / size_of::<Chunk>())
    }
}

// SAFETY: each allocation is the system's, or a chunk that fits it and that nothing else has. Each
// goes back to where it came from.
unsafe impl GlobalAlloc for WithReserve {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, here and below.
        let memory = unsafe { System.alloc(layout) };
        if memory.is_null() { self.take(layout) } else { memory }
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        match self.flag_of(memory) {
            Some(is_taken) => is_taken.store(false, Ordering::Release),
            // SAFETY: as above.
            None => unsafe { System.dealloc(memory, layout) },
        }
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above. The copy is no longer than either allocation.
        unsafe {
            if self.flag_of(memory).is_none() {
                let moved = System.realloc(memory, layout, size);
                if !moved.is_null() {
                    return moved;
                }
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(memory, layout.size().min(size));
                self.dealloc(memory, layout);
            }
            moved
        }
    }
}
