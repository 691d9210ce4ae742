//! Working space that is kept between calls, to spare the allocator.

use std::cell::{Cell, RefCell};

use chatcodec_core::output::Output;
use chatcodec_core::text::Transcoder;

const MOST_KEPT_BYTES: usize = 256 * 1024;

thread_local! {
    static OUTPUT: Cell<Option<Box<Output>>> = const { Cell::new(None) };
    static BYTES: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static TEXT: RefCell<(Transcoder, Vec<u8>)> =
        const { RefCell::new((Transcoder::new(), Vec::new())) };
}

/// Lend an empty buffer. `work` may run Python code, which may come back here.
#[inline]
pub fn with_bytes<T>(work: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    let mut bytes = BYTES.take();
    bytes.clear();
    let outcome = work(&mut bytes);
    if bytes.capacity() <= MOST_KEPT_BYTES {
        BYTES.set(bytes);
    }
    outcome
}

/// Lend an empty document. `work` may run Python code, which may come back here.
#[inline(always)]
pub fn with_output<T>(work: impl FnOnce(&mut Output) -> T) -> T {
    OUTPUT.with(|kept| {
        let mut output = kept.take().unwrap_or_default();
        let outcome = work(&mut output);
        output.clear();
        kept.set(Some(output));
        outcome
    })
}

/// Lend a transcoder and a buffer. `work` must not run Python code.
#[inline]
pub fn with_transcoder<T>(work: impl FnOnce(&mut Transcoder, &mut Vec<u8>) -> T) -> T {
    TEXT.with_borrow_mut(|(transcoder, bytes)| {
        let outcome = work(transcoder, bytes);
        transcoder.release_excess();
        if bytes.capacity() > MOST_KEPT_BYTES {
            *bytes = Vec::new();
        }
        outcome
    })
}
