//! Working space that is kept between calls, to spare the allocator.

use std::cell::{Cell, RefCell};

use chatcodec_core::text::Transcoder;

const MOST_KEPT_BYTES: usize = 256 * 1024;

thread_local! {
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
