//! A reference-counted allocation that holds several messages: their bytes, and their part indexes.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::index::Entry;
use super::ref_count::RefCount;
use crate::memory::out_of_memory;

/// Room for items that is filled from its start. Only the filled ones can be read, and only the
/// others written.
struct Region<T> {
    start: NonNull<T>,
    room: usize,
    filled: AtomicUsize,
}

impl<T: Copy> Region<T> {
    #[inline(always)]
    fn get(&self) -> &[T] {
        // SAFETY: `add` counts items only after writing them, and they last as the block does.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.filled.load(Acquire)) }
    }

    #[inline(always)]
    fn has_room_for(&self, items: &[T]) -> bool {
        items.len() <= self.room - self.filled.load(Relaxed)
    }

    /// Returns where the items start.
    #[inline(always)]
    fn add(&self, items: &[T]) -> usize {
        assert!(self.has_room_for(items));
        let start = self.filled.load(Relaxed);
        // SAFETY: there is room, and nothing refers to it. Only the block's creator adds to it.
        unsafe { self.start.add(start).as_ptr().copy_from(items.as_ptr(), items.len()) };
        self.filled.store(start + items.len(), Release);
        start
    }
}

/// The entries and then the bytes follow it, in one allocation.
struct Header {
    ref_count: RefCount,
    layout: Layout,
    entries: Region<Entry>,
    bytes: Region<u8>,
}

/// Like an `Rc`, but it can be appended to, and allocating it never aborts.
///
/// Any thread may read it during an append, but it is neither `Send` nor `Sync`: see `RefCount`. It
/// is long-lived, so it uses the system's allocator, and never the global allocator's reserve.
#[derive(Debug)]
pub(crate) struct Block(NonNull<Header>);

impl Block {
    #[inline]
    pub fn with_room(bytes: usize, entries: usize) -> Self {
        let plan = || {
            let (layout, entries_at) =
                Layout::new::<Header>().extend(Layout::array::<Entry>(entries)?)?;
            layout.extend(Layout::array::<u8>(bytes)?).map(|(all, at)| (all, entries_at, at))
        };
        let (layout, entries_at, bytes_at) = plan().unwrap_or_else(|_| out_of_memory());
        // SAFETY: the layout is not empty, and has the header first and each region at its offset.
        unsafe {
            let start = NonNull::new(System.alloc(layout)).unwrap_or_else(|| out_of_memory());
            let filled = || AtomicUsize::new(0);
            start.cast().write(Header {
                ref_count: RefCount::one(),
                layout,
                entries: Region {
                    start: start.add(entries_at).cast(),
                    room: entries,
                    filled: filled(),
                },
                bytes: Region { start: start.add(bytes_at), room: bytes, filled: filled() },
            });
            Self(start.cast())
        }
    }

    #[inline]
    pub fn copy_of(bytes: &[u8], entries: &[Entry]) -> Self {
        let block = Self::with_room(bytes.len(), entries.len());
        block.add(bytes, entries);
        block
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the header lives as long as any reference to the block.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.header().bytes.get()
    }

    #[inline(always)]
    pub fn entries(&self) -> &[Entry] {
        self.header().entries.get()
    }

    #[inline(always)]
    pub fn has_room_for(&self, bytes: &[u8], entries: &[Entry]) -> bool {
        self.header().bytes.has_room_for(bytes) && self.header().entries.has_room_for(entries)
    }

    /// Returns where the bytes and the entries start.
    #[inline(always)]
    pub fn add(&self, bytes: &[u8], entries: &[Entry]) -> (usize, usize) {
        let first_entry = if entries.is_empty() { 0 } else { self.header().entries.add(entries) };
        (self.header().bytes.add(bytes), first_entry)
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        self.0.addr().get()
    }
}

impl Clone for Block {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.header().ref_count.increment();
        Self(self.0)
    }
}

impl Drop for Block {
    #[inline(always)]
    fn drop(&mut self) {
        if self.header().ref_count.decrement() {
            // SAFETY: this was the last reference, and the layout is the one that it was made with.
            unsafe { System.dealloc(self.0.as_ptr().cast(), self.header().layout) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::ref_count::count_atomically;

    struct Shared(Block);
    // SAFETY: the test counts atomically, and only the block's creator adds to it.
    unsafe impl Send for Shared {}

    #[test]
    fn threads_read_and_hold_a_block_while_it_fills() {
        count_atomically();
        let block = Block::with_room(2000, 0);
        std::thread::scope(|threads| {
            for shared in [(); 8].map(|()| Shared(block.clone())) {
                threads.spawn(move || {
                    let shared = shared;
                    for _ in 0..20_000 {
                        assert!(matches!(shared.0.clone().bytes(), [] | [.., b'a', b'b']));
                    }
                });
            }
            (0..1000).for_each(|_| _ = block.add(b"ab", &[]));
        });
        assert!(block.header().ref_count.decrement(), "this is the last reference");
        block.header().ref_count.increment();
    }
}
