//! The kernels on AVX-512 with VBMI2, which can pack chosen bytes together in one step.
// Intrinsics take signed lanes and narrow masks, and their names are the vocabulary of this file.
#![allow(clippy::cast_possible_truncation, clippy::cast_possible_wrap, clippy::wildcard_imports)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Stop;
use super::blocks::{self, BLOCK, Block, escape_starts, first};
use super::scalar::{self, ESCAPE_LETTER, HEX_VALUE, UNESCAPED};
use crate::memory::Buffer;

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2")
        && super::avx2::is_available()
}

/// Private, and only used by the functions below, which run only where AVX-512 was detected.
#[derive(Clone, Copy)]
struct Lanes(__m512i);

impl Block for Lanes {
    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        let start = bytes.as_ptr().cast::<i8>();
        // SAFETY: AVX-512 was detected, and only bytes inside the slice are read.
        Self(unsafe {
            match bytes.len() {
                BLOCK.. => _mm512_loadu_epi8(start),
                length => _mm512_maskz_loadu_epi8(first(length), start),
            }
        })
    }

    #[inline(always)]
    fn equal_to(self, byte: u8) -> u64 {
        // SAFETY: AVX-512 was detected.
        unsafe { _mm512_cmpeq_epi8_mask(self.0, _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    fn control(self) -> u64 {
        // SAFETY: AVX-512 was detected.
        unsafe { _mm512_cmplt_epu8_mask(self.0, _mm512_set1_epi8(0x20)) }
    }

    #[inline(always)]
    fn non_ascii(self) -> u64 {
        // SAFETY: AVX-512 was detected.
        unsafe { _mm512_movepi8_mask(self.0) }
    }

    #[inline(always)]
    fn escape_letters(self) -> u64 {
        // The letters differ in their low six bits, so each can be looked up by them.
        const BY_LOW_BITS: [u8; 64] = {
            let mut table = [0; 64];
            table[0] = 1;
            let mut letter = 0u8;
            while letter < 128 {
                if UNESCAPED[letter as usize] != 0 && letter != b'b' {
                    table[letter as usize % 64] = letter;
                }
                letter += 1;
            }
            table
        };
        // SAFETY: AVX-512 was detected.
        let found = unsafe {
            _mm512_cmpeq_epi8_mask(_mm512_permutexvar_epi8(self.0, vector(BY_LOW_BITS)), self.0)
        };
        // But for `b`, which shares its low bits with the quote.
        found | self.equal_to(b'b')
    }
}

#[inline(always)]
fn vector(bytes: [u8; 64]) -> __m512i {
    // SAFETY: any 64 bytes are a valid vector.
    unsafe { transmute(bytes) }
}

#[inline(always)]
fn bytes(vector: __m512i) -> [u8; 64] {
    // SAFETY: any vector is 64 valid bytes.
    unsafe { transmute(vector) }
}

/// Append the bytes that `kept` chooses.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]
fn push_kept(lanes: __m512i, kept: u64, out: &mut Buffer) {
    out.push_first(&bytes(_mm512_maskz_compress_epi8(kept, lanes)), kept.count_ones() as usize);
}

/// Replace each byte that `chosen` marks, all of them ASCII, by its entry in `table`.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn translate(lanes: __m512i, chosen: u64, table: &[u8; 256]) -> __m512i {
    let (low, high) = (Lanes::load(table).0, Lanes::load(&table[64..]).0);
    _mm512_mask2_permutex2var_epi8(low, lanes, chosen, high)
}

#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
pub fn scan(bytes: &[u8], at: usize) -> Stop {
    blocks::scan::<Lanes>(bytes, at)
}

#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
pub fn extent(json: &[u8]) -> (usize, usize) {
    blocks::extent::<Lanes>(json)
}

pub use super::avx2::are_base64_digits;

/// Puts a backslash before every byte, then keeps those that are needed.
#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
pub fn escape(text: &[u8], out: &mut Buffer) {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    for chunk in text.chunks(BLOCK) {
        let (block, present) = (Lanes::load(chunk), first(chunk.len()));
        let special = (block.equal_to(b'"') | block.equal_to(b'\\') | block.control()) & present;
        if special == 0 {
            out.push_first(&bytes(block.0), chunk.len());
            continue;
        }
        let letters = translate(block.0, special, &ESCAPE_LETTER);
        if Lanes(letters).equal_to(0) & special != 0 {
            scalar::escape(chunk, out);
            continue;
        }
        let halves = [_mm512_castsi512_si256(letters), _mm512_extracti64x4_epi64::<1>(letters)];
        for (half, shift) in halves.into_iter().zip([0, 32]) {
            let pairs = _mm512_or_si512(
                _mm512_slli_epi16::<8>(_mm512_cvtepu8_epi16(half)),
                _mm512_set1_epi16(b'\\'.into()),
            );
            let kept = _pdep_u64(special >> shift, EVEN) | _pdep_u64(present >> shift, !EVEN);
            push_kept(pairs, kept, out);
        }
    }
}

#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
pub fn unescape(content: &[u8], out: &mut Buffer) -> usize {
    let (mut done, mut carry) = (0, 0);
    for chunk in content.chunks(BLOCK) {
        let block = Lanes::load(chunk);
        let starts = escape_starts(block.equal_to(b'\\') & !carry);
        let letters = starts << 1 | carry;
        // Past the end, padding stands where a letter should.
        if letters & (block.equal_to(b'u') | !first(chunk.len())) != 0 {
            break;
        }
        push_kept(translate(block.0, letters, &UNESCAPED), first(chunk.len()) & !starts, out);
        carry = starts >> 63;
        done += chunk.len();
    }
    done -= carry as usize;
    if done == content.len() { done } else { done + scalar::unescape(&content[done..], out) }
}

/// Decodes as if a character began at every byte, then keeps those that do.
#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
pub fn widen(text: &[u8], out: &mut Buffer<u16>) -> usize {
    let all = |value: i16| _mm512_set1_epi16(value);
    let mut done = 0;
    while done < text.len() {
        let rest = &text[done..];
        let window = Lanes::load(rest).0;
        let following =
            [_mm512_castsi512_si256(window), shifted::<1>(window), shifted::<2>(window)];
        let [lead, second, third] = following.map(|bytes| _mm512_cvtepu8_epi16(bytes));
        let above = |value: i16| _mm512_cmpgt_epu16_mask(lead, all(value));
        let too_wide = above(0xef);
        let length = rest.len().min(too_wide.trailing_zeros() as usize);
        let two = _mm512_or_si512(
            _mm512_slli_epi16::<6>(_mm512_and_si512(lead, all(0x1f))),
            _mm512_and_si512(second, all(0x3f)),
        );
        let three =
            _mm512_or_si512(_mm512_slli_epi16::<6>(two), _mm512_and_si512(third, all(0x3f)));
        let points = _mm512_mask_mov_epi16(lead, above(0x7f), two);
        let points = _mm512_mask_mov_epi16(points, above(0xdf), three);
        let starts = (!above(0x7f) | above(0xbf)) & first(length) as u32;
        let packed = _mm512_maskz_compress_epi16(starts, points);
        // SAFETY: any vector is 32 valid integers.
        let packed = unsafe { transmute::<__m512i, [u16; 32]>(packed) };
        out.push_first(&packed, starts.count_ones() as usize);
        if too_wide != 0 {
            return done + length;
        }
        done += 32;
    }
    text.len()
}

/// The 32 bytes that start `SKIP` bytes in.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn shifted<const SKIP: u8>(window: __m512i) -> __m256i {
    let indices = vector(std::array::from_fn(|index| index as u8 + SKIP));
    _mm512_castsi512_si256(_mm512_permutexvar_epi8(indices, window))
}

#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
pub fn narrow(points: &[u16], out: &mut Buffer) -> usize {
    let mut done = 0;
    for chunk in points.chunks(32) {
        // SAFETY: the mask reads only the chunk's own items.
        let words =
            unsafe { _mm512_maskz_loadu_epi16(first(chunk.len()) as u32, chunk.as_ptr().cast()) };
        if _mm512_cmpgt_epu16_mask(words, _mm512_set1_epi16(0x7f)) == 0 {
            let ascii = _mm512_zextsi256_si512(_mm512_cvtepi16_epi8(words));
            out.push_first(&bytes(ascii), chunk.len());
        } else if _mm512_cmpeq_epi16_mask(_mm512_srli_epi16::<11>(words), _mm512_set1_epi16(27))
            != 0
        {
            // A surrogate.
            return done + scalar::narrow(chunk, out);
        } else {
            let halves = [_mm512_castsi512_si256(words), _mm512_extracti64x4_epi64::<1>(words)];
            push_utf8(_mm512_cvtepu16_epi32(halves[0]), chunk.len(), out);
            push_utf8(_mm512_cvtepu16_epi32(halves[1]), chunk.len().saturating_sub(16), out);
        }
        done += chunk.len();
    }
    done
}

/// Finds where up to 16 characters begin, and gathers each one's digits into a 32-bit lane.
#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
pub fn normalize(text: &[u8], out: &mut Buffer) -> usize {
    let all = |value: i32| _mm512_set1_epi32(value);
    let positions = vector(std::array::from_fn(|index| index as u8));
    let mut done = 0;
    loop {
        let block = Lanes::load(&text[done..]);
        let backslashes = block.equal_to(b'\\');
        let starts = backslashes & block.equal_to(b'u') >> 1 & first(BLOCK - 5);
        // An escape that the block cuts off is among these, and opens the next block.
        let stops =
            (backslashes & !starts) | block.equal_to(b'"') | block.control() | block.non_ascii();
        let plain = (stops | starts).trailing_zeros() as usize;
        if stops & 1 != 0 {
            return done;
        }
        if plain >= 16 {
            out.push_first(&bytes(block.0), plain);
            done += plain;
            continue;
        }
        let heads = !starts.wrapping_mul(0b11_1110);
        let places = _mm512_castsi512_si128(_mm512_maskz_compress_epi8(heads, positions));
        let places = _mm512_permutexvar_epi8(
            vector(std::array::from_fn(|index| index as u8 / 4)),
            _mm512_zextsi128_si512(places),
        );
        let leads = _mm512_and_si512(_mm512_permutexvar_epi8(places, block.0), all(0xff));
        let nibbles = translate(block.0, !block.non_ascii(), &HEX_VALUE);
        let digits = _mm512_permutexvar_epi8(_mm512_add_epi8(places, all(0x0504_0302)), nibbles);
        let units =
            _mm512_madd_epi16(_mm512_maddubs_epi16(digits, all(0x0110_0110)), all(0x0001_0100));
        let escapes = _mm512_cmpeq_epi32_mask(leads, all(b'\\'.into()));
        let points = _mm512_mask_mov_epi32(leads, escapes, units);
        let refused = escapes
            & (_mm512_test_epi32_mask(digits, _mm512_set1_epi8(i8::MIN))
                | _mm512_cmplt_epu32_mask(units, all(0x80))
                | _mm512_cmpeq_epi32_mask(_mm512_srli_epi32::<11>(units), all(0xd800 >> 11)));
        let place_of = |head: u32| _pdep_u64(1 << head, heads).trailing_zeros() as usize;
        let count = (heads & first(stops.trailing_zeros() as usize)).count_ones().min(16);
        // As a branch, this lets the next block start before the digits are known.
        if refused.trailing_zeros() < count {
            push_utf8(points, refused.trailing_zeros() as usize, out);
            return done + place_of(refused.trailing_zeros());
        }
        push_utf8(points, count as usize, out);
        done += place_of(count);
    }
}

/// Append the first `count` code points. Each is encoded in its lane, which then keeps the bytes
/// that it needs.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]
fn push_utf8(lanes: __m512i, count: usize, out: &mut Buffer) {
    let all = |value: i32| _mm512_set1_epi32(value);
    let three = _mm512_or_si512(
        _mm512_or_si512(_mm512_srli_epi32::<12>(lanes), all(0x0080_80e0)),
        _mm512_or_si512(
            _mm512_and_si512(_mm512_slli_epi32::<2>(lanes), all(0x3f00)),
            _mm512_and_si512(_mm512_slli_epi32::<16>(lanes), all(0x003f_0000)),
        ),
    );
    let two = _mm512_or_si512(_mm512_srli_epi32::<8>(three), all(0x40));
    let above = |value: i32| _mm512_cmpgt_epu32_mask(lanes, all(value));
    let canonical = _mm512_mask_mov_epi32(lanes, above(0x7f), two);
    let canonical = _mm512_mask_mov_epi32(canonical, above(0x7ff), three);
    // Each lane keeps its first byte, and any other that has its top bit set.
    push_kept(
        canonical,
        (Lanes(canonical).non_ascii() | 0x1111_1111_1111_1111) & first(4 * count),
        out,
    );
}
