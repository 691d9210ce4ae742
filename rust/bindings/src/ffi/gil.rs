//! Statics that the GIL guards, and work without it.

use std::cell::Cell;

use chatcodec_core::message::uuid7::Company;
use pyo3::Python;

/// A static. It is quicker than a thread-local in a shared library. And a thread-local is dropped without the
/// GIL, so it could not hold a Python object or a block.
pub struct UnderGil<T>(T);

// SAFETY: the value is reached only with the GIL held, and no build without one is allowed.
unsafe impl<T> Sync for UnderGil<T> {}

impl<T> UnderGil<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    #[inline(always)]
    pub fn get<'py>(&'static self, _: Python<'py>) -> &'py T {
        &self.0
    }
}

/// Below this, waiting to get the GIL back from a busy thread would dwarf the work.
const LARGE_BYTES: usize = 256 * 1024;

/// How many threads are at work here without the GIL. A fork can only leave it too high.
static DETACHED: UnderGil<Cell<usize>> = UnderGil::new(Cell::new(0));

#[inline(always)]
pub fn company(py: Python<'_>) -> Company {
    if DETACHED.get(py).get() == 0 { Company::Alone } else { Company::Others }
}

/// Run `work`, letting other threads run meanwhile if it is about `size` bytes or more.
///
/// `work` must use no Python object, and must not clone or drop a block that a message shares.
#[inline(always)]
pub fn detach_if_large<T>(py: Python<'_>, size: usize, work: impl FnOnce() -> T) -> T {
    struct StaysOnThisThread<T>(T);
    // SAFETY: `detach` asks for `Send` only to keep Python objects out. It runs on this thread.
    unsafe impl<T> Send for StaysOnThisThread<T> {}

    if size < LARGE_BYTES {
        return work();
    }
    let work = StaysOnThisThread(work);
    DETACHED.get(py).update(|count| count + 1);
    let outcome = py.detach(move || StaysOnThisThread({ work }.0())).0;
    DETACHED.get(py).update(|count| count - 1);
    outcome
}
