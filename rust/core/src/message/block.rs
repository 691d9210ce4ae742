//! The memory that messages share.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::rc::Rc;

use crate::message::record::offset;

/// Messages built one by one may have very different lives, so few of them share a block.
const OPEN_BYTES: usize = 8 * 1024;

type Byte = UnsafeCell<MaybeUninit<u8>>;

/// Bytes that never change once they are written. Its count is not atomic.
#[derive(Clone, Debug)]
pub(crate) struct Block(Rc<[Byte]>);

impl Block {
    #[inline]
    pub fn copy_of(bytes: &[u8]) -> Self {
        // SAFETY: `Byte` is a transparent wrapper of `u8`.
        Self(unsafe { Rc::from_raw(Rc::into_raw(Rc::<[u8]>::from(bytes)) as *const [Byte]) })
    }

    fn unwritten(length: usize) -> Self {
        // SAFETY: a `Byte` need not be initialised.
        Self(unsafe { Rc::new_uninit_slice(length).assume_init() })
    }

    /// `span` must lie within messages of this block, and the separators between them.
    #[inline(always)]
    pub fn get(&self, span: Range<u32>) -> &[u8] {
        let bytes = &self.0[span.start as usize..span.end as usize];
        // SAFETY: a record is made only of bytes that were written, and `OpenBlock`, the only
        // later writer, writes past them all.
        unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) }
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    #[cfg(test)]
    pub fn size(&self) -> usize {
        self.0.len()
    }
}

/// The block that new messages are added to. This spares each an allocation, and lets them be
/// saved in runs.
#[derive(Default)]
pub struct OpenBlock {
    block: Option<Block>,
    filled: usize,
}

impl OpenBlock {
    pub const fn new() -> Self {
        Self { block: None, filled: 0 }
    }

    /// Store the bytes, and say where they start.
    #[inline]
    pub(crate) fn add(&mut self, bytes: &[u8]) -> (Block, u32) {
        if bytes.len() > OPEN_BYTES / 4 {
            return (Block::copy_of(bytes), 0);
        }
        if self.filled + bytes.len() > OPEN_BYTES {
            *self = Self::new();
        }
        let block = self.block.get_or_insert_with(|| Block::unwritten(OPEN_BYTES));
        let start = self.filled;
        let room = &block.0[start..start + bytes.len()];
        // SAFETY: the room is as long as `bytes`, and nothing refers to what is past `filled`.
        unsafe {
            UnsafeCell::raw_get(room.as_ptr())
                .cast::<u8>()
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        self.filled += bytes.len();
        (block.clone(), offset(start))
    }
}
