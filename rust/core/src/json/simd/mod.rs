//! Vectorized routines ("kernels") that scan, escape and transcode strings. The best version for
//! the CPU is chosen at run time.
//!
//! `scalar` defines what each kernel does. Every other version is tested against it.
#![allow(unsafe_code)]

use crate::memory::Buffer;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod blocks;
mod portable;
pub(crate) mod scalar;

use std::sync::LazyLock;

pub(crate) use portable::{plain_length, quotes};

/// Where a run of ordinary string content ends, and what the run held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stop {
    pub at: usize,
    pub flags: StrFlags,
}

/// What a JSON string contains that prevents decoding it by a plain copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StrFlags(u8);

impl StrFlags {
    pub const ESCAPED: Self = Self(1);
    pub const NON_ASCII: Self = Self(2);
    /// It has a lone surrogate. Only encoding sets this flag.
    pub const SURROGATE: Self = Self(4);

    /// It is known to be canonical base64. Only readers set this flag, and it is not stored.
    pub(crate) const BASE64: Self = Self(8);

    #[inline(always)]
    pub fn new(escaped: bool, non_ascii: bool) -> Self {
        Self(u8::from(escaped) | u8::from(non_ascii) << 1)
    }

    /// `ESCAPED` and `NON_ASCII`, in two bits.
    #[inline(always)]
    pub(crate) fn bits(self) -> u8 {
        self.0 & 3
    }

    #[inline(always)]
    pub(crate) fn from_bits(bits: u8) -> Self {
        Self(bits & 3)
    }

    #[inline(always)]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOrAssign for StrFlags {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Scalar,
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// One version of the kernels. Holding one proves that this CPU can run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernels(Level);

static ACTIVE: LazyLock<Kernels> = LazyLock::new(|| {
    let available = Kernels::available();
    let wanted = std::env::var("CHATCODEC_VECTOR").unwrap_or_default();
    let named = available.iter().find(|kernels| kernels.name() == wanted);
    named.or(available.last()).copied().unwrap_or(Kernels::SCALAR)
});

/// The best version for this CPU, unless `CHATCODEC_VECTOR` names another that it can run.
#[inline(always)]
pub fn kernels() -> Kernels {
    *ACTIVE
}

macro_rules! dispatch {
    ($kernels:expr, $kernel:ident($($argument:expr),*)) => {
        match $kernels.0 {
            // SAFETY: only `available` makes this level, after detecting its instructions.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512::$kernel($($argument),*) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2::$kernel($($argument),*) },
            Level::Portable => portable::$kernel($($argument),*),
            Level::Scalar => scalar::$kernel($($argument),*),
        }
    };
}

impl Kernels {
    pub const SCALAR: Self = Self(Level::Scalar);

    /// The versions that this CPU can run, slowest first.
    pub fn available() -> Buffer<Self> {
        let levels = [
            (Level::Scalar, true),
            (Level::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, avx2::is_available()),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, avx512::is_available()),
        ];
        levels.into_iter().filter_map(|(level, runs)| runs.then_some(Self(level))).collect()
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Scalar => "scalar",
            Level::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
        }
    }

    /// From inside a string, find the next quote, control character, end of input, or backslash
    /// that starts none of `\" \\ \b \f \n \r \t`.
    #[inline(always)]
    pub fn scan(self, bytes: &[u8], at: usize) -> Stop {
        dispatch!(self, scan(bytes, at))
    }

    /// The length of the array or object that valid JSON starts with, and how deep it nests.
    #[inline(always)]
    pub fn extent(self, json: &[u8]) -> (usize, usize) {
        dispatch!(self, extent(json))
    }

    /// Whether every byte is a digit of standard base64.
    #[inline(always)]
    pub fn are_base64_digits(self, text: &[u8]) -> bool {
        dispatch!(self, are_base64_digits(text))
    }

    /// Append `text` with its quotes, backslashes and control characters escaped.
    #[inline(always)]
    pub fn escape(self, text: &[u8], out: &mut Buffer) {
        dispatch!(self, escape(text, out));
    }

    /// Append a stored string's content with its escapes undone, up to the first `\u`.
    /// Returns how many bytes were read.
    #[inline(always)]
    pub fn unescape(self, content: &[u8], out: &mut Buffer) -> usize {
        dispatch!(self, unescape(content, out))
    }

    /// From inside a string, append plain ASCII, and the UTF-8 of each `\u` escape of a whole
    /// character past U+007F, up to anything else. Returns how many bytes were read.
    #[inline(always)]
    pub fn normalize(self, bytes: &[u8], out: &mut Buffer) -> usize {
        dispatch!(self, normalize(bytes, out))
    }

    /// Append valid UTF-8 (surrogates allowed) as code points, up to the first one past U+FFFF.
    /// Returns how many bytes were read.
    #[inline(always)]
    pub fn widen(self, text: &[u8], out: &mut Buffer<u16>) -> usize {
        dispatch!(self, widen(text, out))
    }

    /// Append code points as UTF-8, up to the first surrogate. Returns how many were read.
    #[inline(always)]
    pub fn narrow(self, points: &[u16], out: &mut Buffer) -> usize {
        dispatch!(self, narrow(points, out))
    }
}
