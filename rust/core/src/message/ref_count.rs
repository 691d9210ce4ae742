//! How many hold a piece of shared memory.
//!
//! Every message is counted, and an atomic step costs many plain ones. So counts are plain, unless
//! the program says that it needs more. In one that never does, the optimiser removes the choice.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

static IS_ATOMIC: AtomicBool = AtomicBool::new(false);

/// From here on, holders of the same memory may come and go on several threads at once.
pub fn count_atomically() {
    IS_ATOMIC.store(true, Relaxed);
}

/// It is not `Sync`. Whoever shares it all the same must hold a lock, or call `count_atomically` first.
pub struct RefCount(AtomicUsize, PhantomData<Cell<()>>);

impl RefCount {
    pub const fn one() -> Self {
        Self(AtomicUsize::new(1), PhantomData)
    }

    /// Each holder takes memory of its own, so the count cannot overflow.
    #[inline(always)]
    pub fn increment(&self) {
        if IS_ATOMIC.load(Relaxed) {
            self.0.fetch_add(1, Relaxed);
        } else {
            // SAFETY: one thread at a time is here.
            unsafe { *self.0.as_ptr() += 1 }
        }
    }

    /// Whether that was the last. If so, all that the others did has happened before.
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
