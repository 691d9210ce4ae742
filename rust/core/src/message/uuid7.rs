//! UUIDv7 ids (RFC 9562): 48 bits of time, a 20-bit counter and 54 random bits.
//!
//! Time and counter live in one atomic, so ids increase across threads and clock steps, and no
//! lock can be left held by a fork. The random bits come from `ChaCha12`, seeded by the system
//! for each generator and again after a fork.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use chacha20::ChaCha12Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use wide::u8x16;

use crate::memory::Buffer;
use crate::message::clock::Clock;

const COUNTER_BITS: u32 = 20;
/// The last time that fits beside the counter with room to spare. It is in the year 2248.
const LATEST_MS: u64 = 1 << 43;

pub type Uuid = [u8; 36];

/// The length of what `open_message` writes.
pub(crate) const OPENING_LENGTH: usize = 44;
pub(super) const OPENING: &[u8; OPENING_LENGTH] =
    br#"{"id":"00000000-0000-0000-0000-000000000000""#;

static SEQUENCE: Sequence = Sequence(AtomicU64::new(0));
static FORKS: AtomicU64 = AtomicU64::new(0);

/// Whether another thread may be making ids at this moment. Knowing that none is spares an
/// atomic exchange, which is a fifth of the work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Concurrency {
    SingleThread,
    MultiThread,
}

/// The last millisecond and counter given out.
struct Sequence(AtomicU64);

impl Sequence {
    /// Take `count` consecutive numbers, and return the first. A full counter carries into the
    /// time. `seed` starts a new millisecond's counter.
    #[inline(always)]
    fn next(&self, now_ms: u64, seed: u64, count: u64, concurrency: Concurrency) -> u64 {
        let fresh = now_ms.min(LATEST_MS) << COUNTER_BITS | seed;
        let after =
            |last: u64| if last >> COUNTER_BITS < fresh >> COUNTER_BITS { fresh } else { last + 1 };
        if concurrency == Concurrency::SingleThread {
            let next = after(self.0.load(Relaxed));
            self.0.store(next + count - 1, Relaxed);
            return next;
        }
        let (Ok(last) | Err(last)) =
            self.0.fetch_update(Relaxed, Relaxed, |last| Some(after(last) + count - 1));
        after(last)
    }
}

/// Makes ids, each greater than every one that this process made before.
#[derive(Default)]
pub(crate) struct Generator {
    clock: Clock,
    /// With the count of forks at which it was seeded.
    rng: Option<(u64, ChaCha12Rng)>,
}

impl Generator {
    pub const fn new() -> Self {
        Self { clock: Clock::new(), rng: None }
    }

    #[inline(always)]
    pub fn write(&mut self, id: &mut Uuid, concurrency: Concurrency) {
        let random = self.random();
        // The ten bits that the id has no room for seed the counter, in its lower half.
        let stamp = SEQUENCE.next(self.clock.now_ms(), random >> 54 << 9, 1, concurrency);
        format_uuid(stamp >> COUNTER_BITS, stamp, random, id);
    }

    /// Append `{"id":"…"` with a new id.
    #[inline(always)]
    pub fn open_message(&mut self, out: &mut Buffer, concurrency: Concurrency) {
        out.extend_from_slice(OPENING);
        let [id @ .., _] = out.last_chunk_mut::<37>().expect("it was just added");
        self.write(id, concurrency);
    }

    #[inline(always)]
    fn random(&mut self) -> u64 {
        match &mut self.rng {
            Some((forks, rng)) if *forks == FORKS.load(Relaxed) => rng.next_u64(),
            _ => self.seed().next_u64(),
        }
    }

    #[cold]
    fn seed(&mut self) -> &mut ChaCha12Rng {
        #[cfg(unix)]
        watch_forks();
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).expect("the system gives random bytes");
        &mut self.rng.insert((FORKS.load(Relaxed), ChaCha12Rng::from_seed(seed))).1
    }
}

thread_local! {
    /// For loading, which may run on several threads at once.
    static GENERATOR: RefCell<Generator> = const { RefCell::new(Generator::new()) };
}

/// Append `{"id":"…"` with a new id.
#[inline]
pub(crate) fn open_message(out: &mut Buffer) {
    GENERATOR.with_borrow_mut(|generator| generator.open_message(out, Concurrency::MultiThread));
}

/// Give new ids to the messages at `starts`, each of which begins with `OPENING`. They share one
/// reading of the clock and one atomic exchange.
pub(super) fn fill_ids(bytes: &mut [u8], starts: impl Iterator<Item = usize> + Clone) {
    let count @ 1.. = starts.clone().count() as u64 else { return };
    GENERATOR.with_borrow_mut(|generator| {
        let (now_ms, seed) = (generator.clock.now_ms(), generator.random() >> 54 << 9);
        let first = SEQUENCE.next(now_ms, seed, count, Concurrency::MultiThread);
        for (start, stamp) in starts.zip(first..) {
            let opening = bytes[start..].first_chunk_mut::<OPENING_LENGTH>();
            let [_, _, _, _, _, _, _, id @ .., _] = opening.expect("a message starts there");
            format_uuid(stamp >> COUNTER_BITS, stamp, generator.random(), id);
        }
    });
}

/// Write `id` over that of a stored message, if that is a plain one of the same length.
pub(crate) fn replace_id(message: &mut [u8], id: &Uuid) {
    if let Some([_, _, _, _, _, _, _, old @ .., b'"']) = message.first_chunk_mut::<OPENING_LENGTH>()
        && is_plain_id(old)
        && is_plain_id(id)
    {
        *old = *id;
    }
}

/// Whether an id of a UUID's length is ASCII with nothing to escape.
#[inline(always)]
#[allow(clippy::needless_bitwise_bool, reason = "with no branch, it becomes vector code")]
pub(crate) fn is_plain_id(id: &Uuid) -> bool {
    let is_plain = |byte: &u8| u8::from((byte.cast_signed() > 0x22) & (*byte != b'\\'));
    id.iter().fold(1, |all, byte| all & is_plain(byte)) == 1
}

/// A new id for a given time, which must fit in 48 bits. Those of one millisecond sort in the
/// order made: a 42-bit count stands where the counter and the first random bits would.
pub fn uuid7_at(unix_ms: u64) -> Uuid {
    const COUNT_BITS: u32 = 42;
    /// The last count, under a number for the process that made it.
    static LAST: AtomicU64 = AtomicU64::new(0);
    let random = || GENERATOR.with_borrow_mut(Generator::random);
    // Each process counts from a random place, with room to spare.
    let first = random() >> 23 | (FORKS.load(Relaxed) + 1) << COUNT_BITS;
    let after = |last: u64| if (last ^ first) >> COUNT_BITS == 0 { last + 1 } else { first };
    let (Ok(last) | Err(last)) = LAST.fetch_update(Relaxed, Relaxed, |last| Some(after(last)));
    let (count, mut id) = (after(last), [0; 36]);
    format_uuid(unix_ms, count >> 22, count << 32 | random() >> 32, &mut id);
    id
}

/// Uses the low 20 bits of `counter` and the low 54 of `tail`.
#[inline(always)]
pub(crate) fn format_uuid(unix_ms: u64, counter: u64, tail: u64, text: &mut Uuid) {
    let high = unix_ms << 16 | 0x7000 | counter >> 8 & 0xfff;
    let low = 0b10 << 62 | (counter & 0xff) << 54 | tail & ((1 << 54) - 1);
    let digits = hex((u128::from(high) << 64 | u128::from(low)).to_be_bytes());
    text[..8].copy_from_slice(&digits[..8]);
    text[9..13].copy_from_slice(&digits[8..12]);
    text[14..18].copy_from_slice(&digits[12..16]);
    text[19..23].copy_from_slice(&digits[16..20]);
    text[24..].copy_from_slice(&digits[20..]);
    [text[8], text[13], text[18], text[23]] = [b'-'; 4];
}

#[inline(always)]
fn hex(bytes: [u8; 16]) -> [u8; 32] {
    let halves = [u8x16::new(bytes.map(|byte| byte >> 4)), u8x16::new(bytes) & u8x16::splat(15)];
    let nibbles =
        [u8x16::unpack_low(halves[0], halves[1]), u8x16::unpack_high(halves[0], halves[1])];
    let digits = nibbles.map(|nibbles| {
        let letters = nibbles.simd_eq(nibbles.max(u8x16::splat(10)));
        (nibbles + u8x16::splat(b'0') + (letters & u8x16::splat(b'a' - b'0' - 10))).to_array()
    });
    digits.as_flattened().try_into().expect("twice 16 bytes")
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn watch_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    static WATCHING: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handler only touches an atomic, which is allowed right after a fork.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
}

#[cfg(test)]
#[allow(clippy::disallowed_types)]
mod tests {
    use super::*;

    #[test]
    fn the_sequence_rises_through_a_clock_that_steps_back() {
        for concurrency in [Concurrency::SingleThread, Concurrency::MultiThread] {
            let sequence = Sequence(AtomicU64::new(0));
            let stamps = [5000, 5000, 10, 4999, 5001, u64::MAX, 7]
                .map(|now| sequence.next(now, 3, 1, concurrency));
            assert!(stamps.is_sorted_by(|earlier, later| earlier < later));
            assert_eq!(stamps[3] >> COUNTER_BITS, 5000);
        }
    }

    #[test]
    fn a_full_counter_carries_into_the_time() {
        let sequence = Sequence(AtomicU64::new((8 << COUNTER_BITS) - 1));
        assert_eq!(sequence.next(7, 0, 1, Concurrency::MultiThread), 8 << COUNTER_BITS);
    }

    #[test]
    fn the_fields_stand_where_the_rfc_puts_them() {
        let mut id = [0; 36];
        format_uuid(0x0123_4567_89ab, 0xc_de_f0, u64::MAX, &mut id);
        assert_eq!(&id, b"01234567-89ab-7cde-bc3f-ffffffffffff");
    }

    #[test]
    fn hex_agrees_with_the_standard_library() {
        for first in 0..=u8::MAX {
            let bytes = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15u8];
            let bytes = bytes.map(|step| first.wrapping_add(step * 17));
            assert_eq!(hex(bytes), format!("{:032x}", u128::from_be_bytes(bytes)).as_bytes());
        }
    }

    #[test]
    fn threads_never_share_an_id() {
        let make = || {
            let (mut generator, mut ids) = (Generator::new(), vec![[0; 36]; 20_000]);
            for id in &mut ids {
                generator.write(id, Concurrency::MultiThread);
            }
            ids
        };
        let threads = [(); 4].map(|()| std::thread::spawn(make));
        let batches = threads.map(|thread| thread.join().unwrap());
        assert!(batches.iter().all(|ids| ids.is_sorted()));
        let prefixes: std::collections::HashSet<_> =
            batches.iter().flatten().map(|id| &id[..22]).collect();
        assert_eq!(prefixes.len(), 80_000);
    }
}
