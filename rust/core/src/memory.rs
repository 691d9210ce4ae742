//! Buffers whose size depends on the input. They unwind when memory runs out, where `Vec` aborts.
//!
//! So no function has to return that failure: the crate's caller catches the unwinding, and
//! recognizes it by [`OutOfMemory`]. Clippy refuses `Vec` in the rest of the crate.
#![allow(unsafe_code, clippy::disallowed_types)]

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut, RangeBounds};
use std::ptr::NonNull;

/// The payload of the unwinding.
pub struct OutOfMemory;

#[cold]
pub fn out_of_memory() -> ! {
    // Unlike a panic, this prints nothing.
    std::panic::resume_unwind(Box::new(OutOfMemory))
}

/// A `Vec`, with only the ways to grow that never abort.
#[derive(Debug, PartialEq, Eq)]
pub struct Buffer<T = u8>(Vec<T>);

impl<T> Buffer<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        let layout = Layout::array::<T>(capacity).unwrap_or_else(|_| out_of_memory());
        if layout.size() == 0 {
            return Self::new();
        }
        // `Vec` has no stable way to try this, and growing an empty one takes twice as long.
        // SAFETY: the layout is not empty, and is that of a `Vec` of this capacity.
        unsafe {
            let items = NonNull::new(std::alloc::alloc(layout)).unwrap_or_else(|| out_of_memory());
            Self(Vec::from_raw_parts(items.as_ptr().cast(), 0, capacity))
        }
    }

    #[inline(always)]
    pub fn reserve(&mut self, more: usize) {
        if self.0.capacity() - self.0.len() < more {
            self.grow(more);
        }
        // SAFETY: there was room, or it was made.
        unsafe { std::hint::assert_unchecked(self.0.capacity() - self.0.len() >= more) }
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, more: usize) {
        if self.0.capacity() == 0 {
            // A first allocation of this size spares most buffers a second.
            *self = Self::with_capacity(more.max(4).max(128 / size_of::<T>()));
        }
        self.0.try_reserve(more).unwrap_or_else(|_| out_of_memory());
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.reserve(1);
        // SAFETY: room for the item was reserved.
        unsafe {
            self.0.as_mut_ptr().add(self.0.len()).write(item);
            self.0.set_len(self.0.len() + 1);
        }
    }

    #[inline]
    pub fn insert(&mut self, index: usize, item: T) {
        self.reserve(1);
        self.0.insert(index, item);
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    #[inline]
    pub fn drain(&mut self, range: impl RangeBounds<usize>) -> std::vec::Drain<'_, T> {
        self.0.drain(range)
    }
}

impl<T: Copy> Buffer<T> {
    pub fn concat(chunks: &[&[T]]) -> Self {
        let mut all = Self::with_capacity(chunks.iter().map(|chunk| chunk.len()).sum());
        all.push_all(chunks);
        all
    }

    #[inline(always)]
    pub fn extend_from_slice(&mut self, items: &[T]) {
        self.reserve(items.len());
        self.0.extend_from_slice(items);
    }

    #[inline(always)]
    pub fn push_all(&mut self, chunks: &[&[T]]) {
        for chunk in chunks {
            self.extend_from_slice(chunk);
        }
    }

    #[inline(always)]
    pub fn resize(&mut self, length: usize, filler: T) {
        self.reserve(length.saturating_sub(self.0.len()));
        self.0.resize(length, filler);
    }

    /// Append the first `count` items. A copy of fixed size is much cheaper than one of `count`.
    #[inline(always)]
    pub fn push_first<const N: usize>(&mut self, items: &[T; N], count: usize) {
        self.reserve(N);
        let length = self.0.len();
        // SAFETY: room for `N` items was reserved, and at most those `N` join the length.
        unsafe {
            self.0.as_mut_ptr().add(length).cast::<[T; N]>().write_unaligned(*items);
            self.0.set_len(length + count.min(N));
        }
    }

    /// Append what `change` makes of each item, in a loop that becomes vector code.
    #[inline(always)]
    pub fn push_mapped<U: Copy>(&mut self, items: &[U], change: impl FnMut(U) -> T) {
        self.reserve(items.len());
        self.0.extend(items.iter().copied().map(change));
    }

    #[must_use]
    pub fn split_off(&mut self, start: usize) -> Self {
        let rest = Self::from(&self[start..]);
        self.truncate(start);
        rest
    }
}

impl Buffer {
    /// Append three pieces, with one change of the length. A few `bytes` are copied as overlapping
    /// blocks of a fixed size, which is quicker than a call of `memcpy`.
    #[inline(always)]
    pub fn push_between<const A: usize, const B: usize>(
        &mut self,
        before: [u8; A],
        bytes: &[u8],
        after: [u8; B],
    ) {
        let (start, count) = (self.0.len(), bytes.len());
        self.reserve(A + count + B);
        // SAFETY: room for the three pieces was reserved. Each block ends within `count`, and
        // together they cover it.
        unsafe {
            let (from, to) = (bytes.as_ptr(), self.0.as_mut_ptr().add(start + A));
            let copy = |at, size| to.add(at).copy_from_nonoverlapping(from.add(at), size);
            to.sub(A).cast::<[u8; A]>().write(before);
            match count {
                0 => {}
                1..4 => [0, count / 2, count - 1].into_iter().for_each(|at| copy(at, 1)),
                4..8 => [0, count - 4].into_iter().for_each(|at| copy(at, 4)),
                8..16 => [0, count - 8].into_iter().for_each(|at| copy(at, 8)),
                16..=32 => [0, count - 16].into_iter().for_each(|at| copy(at, 16)),
                33..=64 => [0, count - 32].into_iter().for_each(|at| copy(at, 32)),
                _ => copy(0, count),
            }
            to.add(count).cast::<[u8; B]>().write(after);
            self.0.set_len(start + A + count + B);
        }
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Copy> From<&[T]> for Buffer<T> {
    fn from(items: &[T]) -> Self {
        Self::concat(&[items])
    }
}

impl<T> Extend<T> for Buffer<T> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let items = items.into_iter();
        self.reserve(items.size_hint().0);
        items.for_each(|item| self.push(item));
    }
}

impl<T> FromIterator<T> for Buffer<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut all = Self::new();
        all.extend(items);
        all
    }
}

impl<T> IntoIterator for Buffer<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Buffer<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Owns temporary bytes, so that they can be borrowed in the same way as the input.
#[derive(Default)]
pub struct Arena {
    /// No chunk is ever reallocated, so its bytes never move.
    chunks: RefCell<Buffer<Buffer>>,
    spare: Cell<Buffer>,
}

impl Arena {
    const CHUNK_BYTES: usize = 4096;

    /// Call `write` with an empty buffer and keep its bytes. Returns them, and the result of
    /// `write`.
    #[inline]
    pub fn alloc_with<T>(&self, write: impl FnOnce(&mut Buffer) -> T) -> (&[u8], T) {
        let mut written = self.spare.take();
        written.clear();
        written.reserve(512);
        let outcome = write(&mut written);
        if written.len() > Self::CHUNK_BYTES {
            let mut chunks = self.chunks.borrow_mut();
            let length = written.len();
            chunks.push(written);
            // SAFETY: they are this arena's chunks.
            return (unsafe { self.end_of_last(&chunks, length) }, outcome);
        }
        let kept = self.copy(&written);
        self.spare.set(written);
        (kept, outcome)
    }

    #[inline]
    pub fn copy(&self, bytes: &[u8]) -> &[u8] {
        let mut chunks = self.chunks.borrow_mut();
        if chunks.last().is_none_or(|last| last.capacity() - last.len() < bytes.len()) {
            chunks.push(Buffer::with_capacity(Self::CHUNK_BYTES.max(bytes.len())));
        }
        chunks.last_mut().expect("one was added").extend_from_slice(bytes);
        // SAFETY: they are this arena's chunks.
        unsafe { self.end_of_last(&chunks, bytes.len()) }
    }

    /// # Safety
    /// `chunks` must be this arena's.
    #[inline(always)]
    #[allow(clippy::unused_self, reason = "it lends its lifetime")]
    unsafe fn end_of_last(&self, chunks: &[Buffer], length: usize) -> &[u8] {
        let last = &chunks.last().expect("one was added").0;
        assert!(length <= last.len());
        // SAFETY: these are the last bytes of a chunk. They are never moved or written again, and
        // are freed only by `clear` or the arena's end, which no borrow of it outlives.
        unsafe { std::slice::from_raw_parts(last.as_ptr().add(last.len() - length), length) }
    }

    /// Forget everything, but keep a little room.
    #[inline]
    pub fn clear(&mut self) {
        let chunks = self.chunks.get_mut();
        let is_small = chunks.first().is_some_and(|first| first.capacity() <= Self::CHUNK_BYTES);
        chunks.truncate(usize::from(is_small));
        chunks.iter_mut().for_each(Buffer::clear);
        if self.spare.get_mut().capacity() > 16 * Self::CHUNK_BYTES {
            self.spare.take();
        }
    }
}
