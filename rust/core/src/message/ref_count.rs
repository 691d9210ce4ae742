//! A reference count that is atomic only if the program asks for that.
//!
//! Every message changes a count, and an atomic operation costs many plain ones. If the program
//! never calls `count_atomically`, the optimiser removes the check.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

static IS_ATOMIC: AtomicBool = AtomicBool::new(false);

/// From now on, several threads may change the same count at once.
pub fn count_atomically() {
    IS_ATOMIC.store(true, Relaxed);
}

/// It is not `Sync`. Code that shares it anyway must hold a lock, or first call `count_atomically`.
pub struct RefCount(AtomicUsize, PhantomData<Cell<()>>);

impl RefCount {
    pub const fn one() -> Self {
        Self(AtomicUsize::new(1), PhantomData)
    }

    /// Each reference takes memory of its own, so the count cannot overflow.
    #[inline(always)]
    pub fn increment(&self) {
        if IS_ATOMIC.load(Relaxed) {
            self.0.fetch_add(1, Relaxed);
        } else {
            // SAFETY: one thread at a time is here.
            unsafe { *self.0.as_ptr() += 1 }
        }
    }

    /// Returns whether that was the last reference. If so, all uses of the others happened before.
    #[inline(always)]
    pub fn decrement(&self) -> bool {
        if IS_ATOMIC.load(Relaxed) {
            return self.0.fetch_sub(1, AcqRel) == 1;
        }
        // SAFETY: one thread at a time is here.
        unsafe {
            *self.0.as_ptr() -= 1;
            *self.0.as_ptr() == 0
        }
    }
}
