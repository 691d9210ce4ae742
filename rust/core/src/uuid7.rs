//! UUIDv7 ids (RFC 9562): 48 bits of time, a 20-bit counter and 54 random bits.
//!
//! Time and counter live in one atomic, so ids increase across threads and clock steps, and no
//! lock can be left held by a fork. The random bits come from `ChaCha12`, seeded by the system
//! for each thread and again after a fork.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use chacha20::ChaCha12Rng;
use chacha20::rand_core::{Rng, SeedableRng};

const COUNTER_BITS: u32 = 20;
/// The last time that fits beside the counter with room to spare. It is in the year 2248.
const LATEST_MS: u64 = 1 << 43;

pub type Uuid = [u8; 36];

/// The length of what `Ids::open_message` writes.
pub(crate) const OPENING_LENGTH: usize = 44;

static SEQUENCE: Sequence = Sequence(AtomicU64::new(0));
static FORKS: AtomicU64 = AtomicU64::new(0);

/// The last millisecond and counter given out.
struct Sequence(AtomicU64);

impl Sequence {
    /// A full counter carries into the time. `seed` starts a new millisecond's counter.
    #[inline]
    fn next(&self, now_ms: u64, seed: u64) -> u64 {
        let fresh = now_ms.min(LATEST_MS) << COUNTER_BITS | seed;
        let after =
            |last: u64| if last >> COUNTER_BITS < fresh >> COUNTER_BITS { fresh } else { last + 1 };
        let (Ok(last) | Err(last)) =
            self.0.fetch_update(Relaxed, Relaxed, |last| Some(after(last)));
        after(last)
    }
}

/// A new id, greater than every one that this process made before.
#[inline]
pub fn uuid7() -> Uuid {
    Ids::default().fresh()
}

/// A new id for a given time, which must fit in 48 bits. Those of one millisecond sort in the
/// order made: a 42-bit count stands where the counter and the first random bits would.
pub fn uuid7_at(unix_ms: u64) -> Uuid {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    static STARTED_AT_FORKS: AtomicU64 = AtomicU64::new(u64::MAX);
    let forks = FORKS.load(Relaxed);
    if STARTED_AT_FORKS.swap(forks, Relaxed) != forks {
        // Each process counts from a random place, with room to spare.
        COUNT.store(random() >> 23, Relaxed);
    }
    let count = COUNT.fetch_add(1, Relaxed);
    spell(unix_ms, count >> 22, count << 32 | random() >> 32)
}

/// Makes the ids of one load, reading the clock only once.
#[derive(Default)]
pub struct Ids {
    now_ms: Option<u64>,
}

impl Ids {
    #[inline]
    fn fresh(&mut self) -> Uuid {
        let now_ms = *self.now_ms.get_or_insert_with(now_ms);
        let random = random();
        // The ten bits that the id has no room for seed the counter, in its lower half.
        let stamp = SEQUENCE.next(now_ms, random >> 54 << 9);
        spell(stamp >> COUNTER_BITS, stamp, random)
    }

    /// Append `{"id":"…"` with a new id.
    #[inline]
    pub(crate) fn open_message(&mut self, out: &mut Vec<u8>) {
        let mut opening = [b'"'; OPENING_LENGTH];
        opening[..7].copy_from_slice(br#"{"id":""#);
        opening[7..43].copy_from_slice(&self.fresh());
        out.extend_from_slice(&opening);
    }
}

#[inline]
fn now_ms() -> u64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    now.as_secs() * 1000 + u64::from(now.subsec_millis())
}

/// Uses the low 20 bits of `counter` and the low 54 of `tail`.
#[inline(always)]
fn spell(unix_ms: u64, counter: u64, tail: u64) -> Uuid {
    let high = unix_ms << 16 | 0x7000 | counter >> 8 & 0xfff;
    let low = 0b10 << 62 | (counter & 0xff) << 54 | tail & ((1 << 54) - 1);
    let [a, b, c, d] = [high >> 32, high, low >> 32, low].map(hex);
    let mut text = [b'-'; 36];
    text[..8].copy_from_slice(&a);
    text[9..13].copy_from_slice(&b[..4]);
    text[14..18].copy_from_slice(&b[4..]);
    text[19..23].copy_from_slice(&c[..4]);
    text[24..28].copy_from_slice(&c[4..]);
    text[28..].copy_from_slice(&d);
    text
}

/// The low 32 bits as eight hex digits, all worked out at once.
#[inline(always)]
fn hex(bits: u64) -> [u8; 8] {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let halves = (bits & 0xffff_0000) << 16 | bits & 0xffff;
    let bytes = (halves << 8 | halves) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (bytes << 4 | bytes) & (0x0f * EACH);
    let letters = (nibbles + 6 * EACH) >> 4 & EACH;
    (nibbles + u64::from(b'0') * EACH + letters * u64::from(b'a' - b'0' - 10)).to_be_bytes()
}

#[inline]
fn random() -> u64 {
    thread_local! {
        /// The generator, and the count of forks at which it was seeded.
        static GENERATOR: RefCell<Option<(u64, ChaCha12Rng)>> = const { RefCell::new(None) };
    }
    GENERATOR.with_borrow_mut(|generator| match generator {
        Some((forks, rng)) if *forks == FORKS.load(Relaxed) => rng.next_u64(),
        _ => generator.insert((FORKS.load(Relaxed), seeded())).1.next_u64(),
    })
}

#[cold]
fn seeded() -> ChaCha12Rng {
    #[cfg(unix)]
    watch_forks();
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).expect("the system gives random bytes");
    ChaCha12Rng::from_seed(seed)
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
mod tests {
    use super::*;

    #[test]
    fn the_sequence_rises_through_a_clock_that_steps_back() {
        let sequence = Sequence(AtomicU64::new(0));
        let stamps = [5000, 5000, 10, 4999, 5001, u64::MAX, 7].map(|now| sequence.next(now, 3));
        assert!(stamps.is_sorted_by(|earlier, later| earlier < later));
        assert_eq!(stamps[3] >> COUNTER_BITS, 5000);
    }

    #[test]
    fn a_full_counter_carries_into_the_time() {
        let sequence = Sequence(AtomicU64::new((8 << COUNTER_BITS) - 1));
        assert_eq!(sequence.next(7, 0), 8 << COUNTER_BITS);
    }

    #[test]
    fn the_fields_stand_where_the_rfc_puts_them() {
        let id = spell(0x0123_4567_89ab, 0xc_de_f0, u64::MAX);
        assert_eq!(&id, b"01234567-89ab-7cde-bc3f-ffffffffffff");
    }

    #[test]
    fn threads_never_share_an_id() {
        let make = || (0..20_000).map(|_| uuid7()).collect::<Vec<_>>();
        let threads = [(); 4].map(|()| std::thread::spawn(make));
        let batches = threads.map(|thread| thread.join().unwrap());
        assert!(batches.iter().all(|ids| ids.is_sorted()));
        let prefixes: std::collections::HashSet<_> =
            batches.iter().flatten().map(|id| &id[..22]).collect();
        assert_eq!(prefixes.len(), 80_000);
    }
}
