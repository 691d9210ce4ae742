//! The kernels on AVX2.
// Intrinsics take signed lanes, and their names are the vocabulary of this file.
#![allow(clippy::cast_possible_wrap, clippy::wildcard_imports)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::blocks::{self, BLOCK, Block, first, padded};
use super::{Stop, scalar};
use crate::memory::Buffer;

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

/// Private, and only used by the functions below, which run only where AVX2 was detected.
#[derive(Clone, Copy)]
struct Lanes([__m256i; 2]);

macro_rules! mask {
    ($block:expr, |$lanes:ident| $test:expr) => {{
        // SAFETY: a `Lanes` exists only where AVX2 was detected.
        let [low, high] = unsafe {
            let [$lanes, second] = $block.0;
            let low = _mm256_movemask_epi8($test);
            let $lanes = second;
            [low, _mm256_movemask_epi8($test)]
        };
        u64::from(low.cast_unsigned()) | u64::from(high.cast_unsigned()) << 32
    }};
}

impl Block for Lanes {
    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        // SAFETY: any 64 bytes are two valid vectors.
        Self(unsafe { transmute::<[u8; 64], [__m256i; 2]>(padded(bytes)) })
    }

    #[inline(always)]
    fn equal_to(self, byte: u8) -> u64 {
        mask!(self, |lanes| _mm256_cmpeq_epi8(lanes, _mm256_set1_epi8(byte as i8)))
    }

    #[inline(always)]
    fn control(self) -> u64 {
        mask!(self, |lanes| _mm256_cmpeq_epi8(_mm256_min_epu8(lanes, _mm256_set1_epi8(31)), lanes))
    }

    #[inline(always)]
    fn non_ascii(self) -> u64 {
        mask!(self, |lanes| lanes)
    }

    #[inline(always)]
    fn is_plain(self) -> bool {
        let [first, second] = self.0;
        // SAFETY: a `Lanes` exists only where AVX2 was detected.
        unsafe {
            let (quote, backslash) = (_mm256_set1_epi8(b'"' as i8), _mm256_set1_epi8(b'\\' as i8));
            // With a sign, what is not ASCII is below a space too.
            let low =
                _mm256_cmpgt_epi8(_mm256_set1_epi8(b' ' as i8), _mm256_min_epi8(first, second));
            let quotes =
                _mm256_or_si256(_mm256_cmpeq_epi8(first, quote), _mm256_cmpeq_epi8(second, quote));
            let backslashes = _mm256_or_si256(
                _mm256_cmpeq_epi8(first, backslash),
                _mm256_cmpeq_epi8(second, backslash),
            );
            _mm256_movemask_epi8(_mm256_or_si256(low, _mm256_or_si256(quotes, backslashes))) == 0
        }
    }

    #[inline(always)]
    fn escape_letters(self) -> u64 {
        // Look each byte up by its low four bits. Three letters end in 2, so `b` and `r` are
        // matched apart, as the two bytes that are `r` once bit 4 is set.
        const BY_LOW_BITS: __m256i = bytes32(*b"\x01\0\"\0t\0f\0\0\0\0\0\\\0n\0");
        mask!(self, |lanes| _mm256_or_si256(
            _mm256_cmpeq_epi8(_mm256_shuffle_epi8(BY_LOW_BITS, lanes), lanes),
            _mm256_cmpeq_epi8(
                _mm256_or_si256(lanes, _mm256_set1_epi8(0x10)),
                _mm256_set1_epi8(b'r' as i8)
            )
        ))
    }
}

const fn bytes32(half: [u8; 16]) -> __m256i {
    // SAFETY: any 32 bytes are a valid vector.
    unsafe { transmute::<[[u8; 16]; 2], __m256i>([half, half]) }
}

#[inline(always)]
fn vector(bytes: [u8; 16]) -> __m128i {
    // SAFETY: any 16 bytes are a valid vector.
    unsafe { transmute(bytes) }
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn scan(bytes: &[u8], at: usize) -> Stop {
    blocks::scan::<Lanes>(bytes, at)
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn extent(json: &[u8]) -> (usize, usize) {
    blocks::extent::<Lanes>(json)
}

/// A byte is a digit unless the classes of its two halves, each a set of bits, have one in common.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn are_base64_digits(text: &[u8]) -> bool {
    // One bit for each of the high halves 2, 3, 4 or 6, 5 or 7, and any other.
    const BY_HIGH: __m256i = bytes32([16, 16, 1, 2, 4, 8, 4, 8, 16, 16, 16, 16, 16, 16, 16, 16]);
    const BY_LOW: __m256i =
        bytes32([21, 17, 17, 17, 17, 17, 17, 17, 17, 17, 19, 26, 27, 27, 27, 26]);
    let (chunks, rest) = text.as_chunks::<32>();
    let (mut wrong, half) = (_mm256_setzero_si256(), _mm256_set1_epi8(15));
    for chunk in chunks {
        // SAFETY: any 32 bytes are a valid vector.
        let bytes = unsafe { transmute::<[u8; 32], __m256i>(*chunk) };
        let low = _mm256_shuffle_epi8(BY_LOW, _mm256_and_si256(bytes, half));
        let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), half);
        wrong = _mm256_or_si256(wrong, _mm256_and_si256(low, _mm256_shuffle_epi8(BY_HIGH, high)));
    }
    _mm256_testz_si256(wrong, wrong) == 1 && scalar::are_base64_digits(rest)
}

/// For each choice among 8 bytes, the shuffle that puts the ninth before each of the chosen.
static SPREAD_BYTES: [[u8; 16]; 256] = {
    let mut table = [[8; 16]; 256];
    let mut chosen = 0;
    while chosen < 256 {
        let (mut byte, mut at) = (0, 0);
        while byte < 8 {
            at += chosen >> byte & 1;
            table[chosen][at] = byte;
            (byte, at) = (byte + 1, at + 1);
        }
        chosen += 1;
    }
    table
};

/// JSON that goes inside a string is full of quotes, so those are escaped with no branch for each.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn escape(text: &[u8], out: &mut Buffer) {
    for (number, chunk) in text.chunks(BLOCK).enumerate() {
        let (bytes, present) = (padded::<BLOCK>(chunk), first(chunk.len()));
        let block = Lanes::load(&bytes);
        let special = block.equal_to(b'"') | block.equal_to(b'\\');
        if block.control() & present != 0 {
            // Text with new lines has few escapes, and a copy of each run between them is quicker.
            return blocks::escape::<Lanes>(&text[number * BLOCK..], out);
        }
        if special == 0 {
            out.push_first(&bytes, chunk.len());
            continue;
        }
        let end = out.len() + chunk.len() + special.count_ones() as usize;
        for (word, chosen) in bytes.as_chunks().0.iter().zip(special.to_le_bytes()) {
            let word = _mm_set_epi64x(b'\\'.into(), i64::from_le_bytes(*word));
            let spread = _mm_shuffle_epi8(word, vector(SPREAD_BYTES[usize::from(chosen)]));
            // SAFETY: any vector is 16 valid bytes.
            let spread = unsafe { transmute::<__m128i, [u8; 16]>(spread) };
            out.push_first(&spread, 8 + chosen.count_ones() as usize);
        }
        out.truncate(end);
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn unescape(content: &[u8], out: &mut Buffer) -> usize {
    blocks::unescape::<Lanes>(content, out)
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn normalize(bytes: &[u8], out: &mut Buffer) -> usize {
    blocks::normalize::<Lanes>(bytes, out)
}

/// For each choice among 8 items of `width` bytes, the shuffle that packs the chosen together.
const fn packings(width: u8) -> [[u8; 16]; 256] {
    let mut table = [[0; 16]; 256];
    let mut chosen = 0;
    while chosen < 256 {
        let (mut byte, mut packed) = (0, 0);
        while byte < 8 * width {
            if chosen >> (byte / width) & 1 == 1 {
                table[chosen][packed] = byte;
                packed += 1;
            }
            byte += 1;
        }
        chosen += 1;
    }
    table
}

static PACK_BYTES: [[u8; 16]; 256] = packings(1);
static PACK_WORDS: [[u8; 16]; 256] = packings(2);

/// Decodes as if a character began at every byte, then keeps those that do.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn widen(text: &[u8], out: &mut Buffer<u16>) -> usize {
    let mut done = 0;
    while let Some(window) = text[done..].first_chunk::<18>() {
        let [bytes, next, third] = [0, 1, 2].map(|skip| vector(padded(&window[skip..])));
        let first = _mm256_cvtepu8_epi16(bytes);
        if _mm256_movemask_epi8(_mm256_cmpgt_epi16(first, _mm256_set1_epi16(0xef))) != 0 {
            break;
        }
        let six_bits = _mm256_set1_epi16(0x3f);
        let two = _mm256_or_si256(
            _mm256_slli_epi16::<6>(_mm256_and_si256(first, _mm256_set1_epi16(0x1f))),
            _mm256_and_si256(_mm256_cvtepu8_epi16(next), six_bits),
        );
        let three = _mm256_or_si256(
            _mm256_slli_epi16::<6>(two),
            _mm256_and_si256(_mm256_cvtepu8_epi16(third), six_bits),
        );
        let points =
            _mm256_blendv_epi8(first, two, _mm256_cmpgt_epi16(first, _mm256_set1_epi16(0x7f)));
        let points =
            _mm256_blendv_epi8(points, three, _mm256_cmpgt_epi16(first, _mm256_set1_epi16(0xdf)));
        let starts = _mm_movemask_epi8(_mm_cmpgt_epi8(bytes, _mm_set1_epi8(-65))).to_le_bytes();
        let halves = [_mm256_castsi256_si128(points), _mm256_extracti128_si256::<1>(points)];
        for (half, chosen) in halves.into_iter().zip(starts) {
            let packed = _mm_shuffle_epi8(half, vector(PACK_WORDS[usize::from(chosen)]));
            // SAFETY: any vector is eight valid integers.
            let packed = unsafe { transmute::<__m128i, [u16; 8]>(packed) };
            out.push_first(&packed, chosen.count_ones() as usize);
        }
        done += 16;
    }
    // The last character of the last window may reach past it.
    done += text[done..].iter().take_while(|byte| *byte & 0xc0 == 0x80).count();
    done + scalar::widen(&text[done..], out)
}

/// Encodes every code point in a 32-bit lane, then keeps the bytes that each needs.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn narrow(points: &[u16], out: &mut Buffer) -> usize {
    let all = |value: i32| _mm256_set1_epi32(value);
    let mut done = 0;
    while let Some(chunk) = points[done..].first_chunk::<8>() {
        // SAFETY: any eight integers are a valid vector.
        let words = unsafe { transmute::<[u16; 8], __m128i>(*chunk) };
        if _mm_testz_si128(words, _mm_set1_epi16(!0x7f)) == 1 {
            out.push_first(&_mm_cvtsi128_si64(_mm_packus_epi16(words, words)).to_le_bytes(), 8);
            done += 8;
            continue;
        }
        let lanes = _mm256_cvtepu16_epi32(words);
        let surrogates = _mm256_cmpeq_epi32(_mm256_and_si256(lanes, all(0xf800)), all(0xd800));
        if _mm256_movemask_epi8(surrogates) != 0 {
            break;
        }
        let three = _mm256_or_si256(
            _mm256_or_si256(_mm256_srli_epi32::<12>(lanes), all(0x0080_80e0)),
            _mm256_or_si256(
                _mm256_and_si256(_mm256_slli_epi32::<2>(lanes), all(0x3f00)),
                _mm256_and_si256(_mm256_slli_epi32::<16>(lanes), all(0x003f_0000)),
            ),
        );
        let two = _mm256_or_si256(_mm256_srli_epi32::<8>(three), all(0x40));
        let canonical = _mm256_blendv_epi8(lanes, two, _mm256_cmpgt_epi32(lanes, all(0x7f)));
        let canonical = _mm256_blendv_epi8(canonical, three, _mm256_cmpgt_epi32(lanes, all(0x7ff)));
        // Each lane keeps its first byte, and any other that has its top bit set.
        let kept = (_mm256_movemask_epi8(canonical) | 0x1111_1111).to_le_bytes();
        // SAFETY: any vector is four valid integers.
        let quarters = unsafe { transmute::<__m256i, [i64; 4]>(canonical) };
        for (quarter, chosen) in quarters.into_iter().zip(kept) {
            let shuffle = vector(PACK_BYTES[usize::from(chosen)]);
            let packed = _mm_cvtsi128_si64(_mm_shuffle_epi8(_mm_cvtsi64_si128(quarter), shuffle));
            out.push_first(&packed.to_le_bytes(), chosen.count_ones() as usize);
        }
        done += 8;
    }
    done + scalar::narrow(&points[done..], out)
}
