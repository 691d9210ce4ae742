//! Buffers and builders that are reused from call to call, to save allocations.

use std::cell::{Cell, RefCell, RefMut};

use chatcodec_core::json::text::Transcoder;
use chatcodec_core::memory::{Arena, Buffer};
use chatcodec_core::message::builder::Builder;
use chatcodec_core::message::output::Output;
use pyo3::Python;

use crate::ffi::gil::exclusive;

const MAX_RETAINED_BYTES: usize = 256 * 1024;

exclusive! {
    static OUTPUT: Cell<Option<Box<Output>>> = Cell::new(None);
    static ARENA: Cell<Option<Box<Arena>>> = Cell::new(None);
    static BYTES: Cell<Buffer> = Cell::new(Buffer::new());
    static TRANSCODER: RefCell<Transcoder> = RefCell::new(Transcoder::new());
    static BUILDER: RefCell<Builder> = RefCell::new(Builder::new());
}

/// Lend an empty buffer. As with the next two functions, `work` may run Python code that calls this
/// again: the nested call gets a new buffer.
#[inline]
pub fn with_bytes<T>(py: Python<'_>, work: impl FnOnce(&mut Buffer) -> T) -> T {
    let mut bytes = BYTES.get(py).take();
    bytes.clear();
    let outcome = work(&mut bytes);
    if bytes.capacity() <= MAX_RETAINED_BYTES {
        BYTES.get(py).set(bytes);
    }
    outcome
}

/// Lend an empty arena.
#[inline(always)]
pub fn with_arena<T>(py: Python<'_>, work: impl FnOnce(&mut Arena) -> T) -> T {
    let mut arena = ARENA.get(py).take().unwrap_or_default();
    let outcome = work(&mut arena);
    arena.clear();
    ARENA.get(py).set(Some(arena));
    outcome
}

/// Lend an empty `Output`.
#[inline(always)]
pub fn with_output<T>(py: Python<'_>, work: impl FnOnce(&mut Output) -> T) -> T {
    let mut output = OUTPUT.get(py).take().unwrap_or_default();
    let outcome = work(&mut output);
    output.clear();
    OUTPUT.get(py).set(Some(output));
    outcome
}

/// Lend the transcoder. `work` must not run Python code: a nested use panics.
#[inline]
pub fn with_transcoder<T>(py: Python<'_>, work: impl FnOnce(&mut Transcoder) -> T) -> T {
    let mut transcoder = TRANSCODER.get(py).borrow_mut();
    let outcome = work(&mut transcoder);
    transcoder.release_excess();
    outcome
}

/// The message builder. Run no Python code while holding it: a nested use panics.
#[inline(always)]
pub fn builder(py: Python<'_>) -> RefMut<'_, Builder> {
    BUILDER.get(py).borrow_mut()
}
