//! What depends on the GIL, and what a free-threaded CPython gets in its place: working space, work
//! that lets other threads run, and the end of a thread that asks for the GIL too late.

use chatcodec_core::message::uuid7::Concurrency;
use pyo3::prelude::*;

pub use build::*;

#[cfg(not(Py_GIL_DISABLED))]
mod build {
    use std::cell::Cell;

    use pyo3::prelude::*;

    /// A static. It is quicker than a thread-local in a shared library.
    pub struct Exclusive<T>(T);

    // SAFETY: the value is reached only with the GIL held. A reference to it leaves the GIL behind
    // only if `T` is `Sync`, since `detach` asks for `Send`.
    unsafe impl<T> Sync for Exclusive<T> {}

    impl<T> Exclusive<T> {
        pub const fn new(value: T) -> Self {
            Self(value)
        }

        #[inline(always)]
        pub fn get<'py>(&'static self, _: Python<'py>) -> &'py T {
            &self.0
        }
    }

    /// Declare values that outlast a call, and that no two threads use at once.
    macro_rules! exclusive {
        ($(static $name:ident: $kind:ty = $value:expr;)+) => {$(
            static $name: $crate::ffi::gil::Exclusive<$kind> = $crate::ffi::gil::Exclusive::new($value);
        )+};
    }
    pub(crate) use exclusive;

    // How many threads are at work here without the GIL. A fork can only leave it too high.
    exclusive! { static DETACHED: Cell<usize> = Cell::new(0); }

    #[inline(always)]
    pub(super) fn is_only_thread(py: Python<'_>) -> bool {
        DETACHED.get(py).get() == 0
    }

    #[inline(always)]
    pub(super) fn detach<T: Send>(py: Python<'_>, work: impl Send + FnOnce() -> T) -> T {
        struct Counted<'py>(&'py Cell<usize>);
        impl Drop for Counted<'_> {
            fn drop(&mut self) {
                self.0.update(|count| count - 1);
            }
        }

        let counted = Counted(DETACHED.get(py));
        counted.0.update(|count| count + 1);
        py.detach(work)
    }

    /// Only without a GIL does it matter how a class is counted.
    pub fn make_immortal(_: &Bound<'_, pyo3::types::PyType>) {}
}

#[cfg(Py_GIL_DISABLED)]
mod build {
    use std::sync::atomic::Ordering::Relaxed;
    use std::thread::LocalKey;

    use pyo3::prelude::*;

    /// A thread-local.
    pub struct Exclusive<T: 'static>(pub &'static LocalKey<T>);

    impl<T> Exclusive<T> {
        #[inline(always)]
        pub fn get<'py>(&'static self, _: Python<'py>) -> &'py T {
            // SAFETY: `'py` is part of a call on this thread, and the value lasts to the thread's end.
            unsafe { &*self.0.with(std::ptr::from_ref) }
        }
    }

    /// Declare values that outlast a call, and that no two threads use at once.
    macro_rules! exclusive {
        ($(static $name:ident: $kind:ty = $value:expr;)+) => {$(
            static $name: $crate::ffi::gil::Exclusive<$kind> = {
                thread_local!(static LOCAL: $kind = {
                    // An ending thread cannot free its Python objects. PyO3 keeps them until this.
                    pyo3::Python::try_attach(|_| ());
                    $value
                });
                $crate::ffi::gil::Exclusive(&LOCAL)
            };
        )+};
    }
    pub(crate) use exclusive;

    pub(super) fn is_only_thread(_: Python<'_>) -> bool {
        false
    }

    /// The collector stops every thread, and waits for each that is attached.
    #[inline(always)]
    pub(super) fn detach<T: Send>(py: Python<'_>, work: impl Send + FnOnce() -> T) -> T {
        py.detach(work)
    }

    /// Make a class immortal. Else each instance's end writes to its count, which all threads share.
    pub fn make_immortal(class: &Bound<'_, pyo3::types::PyType>) {
        // SAFETY: the class is live and new, so only this thread counts it. These are the steps of
        // `Py_SET_REFCNT` for a count past 32 bits, a macro that PyO3 lacks.
        unsafe {
            let head = class.as_ptr();
            (*head).ob_tid = 0;
            (*head).ob_ref_local.store(u32::MAX, Relaxed);
            (*head).ob_ref_shared.store(0, Relaxed);
        }
    }
}

/// Below this, waiting to get the GIL back from a busy thread would dwarf the work.
const LARGE_BYTES: usize = 256 * 1024;

#[inline(always)]
pub fn concurrency(py: Python<'_>) -> Concurrency {
    if is_only_thread(py) { Concurrency::SingleThread } else { Concurrency::MultiThread }
}

/// Run `work`, letting other threads run meanwhile if it is about `size` bytes or more.
#[inline(always)]
pub fn detach_if_large<T: Send>(py: Python<'_>, size: usize, work: impl Send + FnOnce() -> T) -> T {
    if size < LARGE_BYTES { work() } else { detach(py, work) }
}

/// Call a function of CPython's that may run Python code. Making a container is one, since it can
/// start the collector.
///
/// Before 3.14, a daemon thread that asks for the GIL during the exit is ended by an unwinding, which
/// aborts the process when it meets Rust. This holds the thread for good instead, as 3.14 does.
macro_rules! may_run_python {
    ($function:ident($($argument:expr => $kind:ty),*) -> $outcome:ty) => {{
        type Plain = unsafe extern "C" fn($($kind),*) -> $outcome;
        type Unwinding = unsafe extern "C-unwind" fn($($kind),*) -> $outcome;
        // Were the function known, the optimiser would take PyO3's word that it never unwinds.
        let function = std::mem::transmute::<Plain, Unwinding>(pyo3::ffi::$function);
        let (function, hold) = (std::hint::black_box(function), $crate::ffi::gil::ParkOnUnwind);
        let outcome = function($($argument),*);
        std::mem::forget(hold);
        outcome
    }};
}
pub(crate) use may_run_python;

pub struct ParkOnUnwind;

impl Drop for ParkOnUnwind {
    #[cold]
    fn drop(&mut self) {
        loop {
            std::thread::sleep(std::time::Duration::MAX);
        }
    }
}
