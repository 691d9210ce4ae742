//! The kernels on the 128-bit vectors that every CPU of an architecture has: SSE2 or NEON.

use wide::u8x16;

use super::blocks::{self, Block, padded};
use super::{Stop, scalar};
use crate::memory::Buffer;

#[derive(Clone, Copy)]
struct Lanes([u8x16; 4]);

impl Lanes {
    #[inline(always)]
    fn mask(self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        let bits = |index: usize| u64::from(test(self.0[index]).to_bitmask()) << (16 * index);
        bits(0) | bits(1) | bits(2) | bits(3)
    }
}

impl Block for Lanes {
    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        let block = padded::<64>(bytes);
        let quarters = block.as_chunks::<16>().0;
        Self([0, 1, 2, 3].map(|index| u8x16::new(quarters[index])))
    }

    #[inline(always)]
    fn equal_to(self, byte: u8) -> u64 {
        self.mask(|lanes| lanes.simd_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    fn control(self) -> u64 {
        self.mask(|lanes| lanes.min(u8x16::splat(0x1f)).simd_eq(lanes))
    }

    #[inline(always)]
    fn non_ascii(self) -> u64 {
        self.mask(|lanes| lanes.max(u8x16::splat(0x80)).simd_eq(lanes))
    }

    #[inline(always)]
    fn escape_letters(self) -> u64 {
        self.mask(|lanes| {
            let is = |letter| lanes.simd_eq(u8x16::splat(letter));
            is(b'"') | is(b'\\') | is(b'n') | is(b'r') | is(b't') | is(b'b') | is(b'f')
        })
    }
}

pub fn scan(bytes: &[u8], at: usize) -> Stop {
    blocks::scan::<Lanes>(bytes, at)
}

pub fn escape(text: &[u8], out: &mut Buffer) {
    blocks::escape::<Lanes>(text, out);
}

pub fn unescape(content: &[u8], out: &mut Buffer) -> usize {
    blocks::unescape::<Lanes>(content, out)
}

pub fn respell(bytes: &[u8], out: &mut Buffer) -> usize {
    blocks::respell::<Lanes>(bytes, out)
}

pub fn widen(text: &[u8], out: &mut Buffer<u16>) -> usize {
    let mut done = 0;
    while let Some(chunk) = text[done..].first_chunk::<16>() {
        let read = if chunk.is_ascii() {
            out.push_first(&chunk.map(u16::from), 16);
            16
        } else {
            scalar::widen(chunk, out)
        };
        if read == 0 {
            break;
        }
        done += read;
    }
    done + scalar::widen(&text[done..], out)
}

pub fn narrow(points: &[u16], out: &mut Buffer) -> usize {
    let mut done = 0;
    while let Some(chunk) = points[done..].first_chunk::<16>() {
        if chunk.iter().fold(0, |all, point| all | point) < 0x80 {
            out.push_first(&chunk.map(|point| point.to_le_bytes()[0]), 16);
        } else if let read @ ..16 = scalar::narrow(chunk, out) {
            return done + read;
        }
        done += 16;
    }
    done + scalar::narrow(&points[done..], out)
}
