//! Everything that differs between CPython with a GIL and free-threaded CPython: mutable statics,
//! letting other threads run, and immortal classes. Also the guard for calls during the exit.

use chatcodec_core::message::uuid7::Concurrency;
use pyo3::prelude::*;

pub use build::*;

#[cfg(not(Py_GIL_DISABLED))]
mod build {
    use std::cell::Cell;

    use pyo3::prelude::*;

    /// A value that one thread uses at a time. Here it is a static that the GIL guards, which is
    /// quicker than a thread-local in a shared library.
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

    // How many threads are in `detach`, without the GIL. A fork can only leave it too high.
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

    /// Does nothing: with a GIL, threads do not contend for a class's reference count.
    pub fn make_immortal(_: &Bound<'_, pyo3::types::PyType>) {}
}

#[cfg(Py_GIL_DISABLED)]
mod build {
    use std::sync::atomic::Ordering::Relaxed;
    use std::thread::LocalKey;

    use pyo3::prelude::*;

    /// A value that one thread uses at a time. Here it is a thread-local.
    pub struct Exclusive<T: 'static>(pub &'static LocalKey<T>);

    impl<T> Exclusive<T> {
        #[inline(always)]
        pub fn get<'py>(&'static self, _: Python<'py>) -> &'py T {
            // SAFETY: `'py` is part of a call on this thread, and the value lasts to the thread's
            // end.
            unsafe { &*self.0.with(std::ptr::from_ref) }
        }
    }

    /// Declare values that outlast a call, and that no two threads use at once.
    macro_rules! exclusive {
        ($(static $name:ident: $kind:ty = $value:expr;)+) => {$(
            static $name: $crate::ffi::gil::Exclusive<$kind> = {
                thread_local!(static LOCAL: $kind = {
                    // An ending thread cannot free its Python objects, so PyO3 queues them.
                    // Attaching frees that queue.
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

    /// There is no GIL to release, but the garbage collector waits for every attached thread.
    #[inline(always)]
    pub(super) fn detach<T: Send>(py: Python<'_>, work: impl Send + FnOnce() -> T) -> T {
        py.detach(work)
    }

    /// Make a class immortal. Otherwise every instance changes its count, which all threads share.
    pub fn make_immortal(class: &Bound<'_, pyo3::types::PyType>) {
        // SAFETY: the class is live, and these are the steps by which CPython makes a live object
        // immortal: `Py_SET_REFCNT` with a count past 32 bits, a macro that PyO3 lacks.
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
/// Before 3.14, a daemon thread that asks for the GIL during the exit is ended by an unwinding,
/// which aborts the process when it reaches Rust. This blocks the thread instead, as 3.14 does.
macro_rules! may_run_python {
    ($function:ident($($argument:expr => $kind:ty),*) -> $outcome:ty) => {{
        type Plain = unsafe extern "C" fn($($kind),*) -> $outcome;
        type Unwinding = unsafe extern "C-unwind" fn($($kind),*) -> $outcome;
        // PyO3 declares that the function never unwinds. `black_box` hides that from the optimiser.
        let function = std::mem::transmute::<Plain, Unwinding>(pyo3::ffi::$function);
        let (function, hold) = (std::hint::black_box(function), $crate::ffi::gil::ParkOnUnwind);
        let outcome = function($($argument),*);
        std::mem::forget(hold);
        outcome
    }};
}
pub(crate) use may_run_python;

/// Blocks the thread for ever if it is dropped, which only an unwinding does.
pub struct ParkOnUnwind;

impl Drop for ParkOnUnwind {
    #[cold]
    fn drop(&mut self) {
        loop {
            std::thread::sleep(std::time::Duration::MAX);
        }
    }
}
