//! The kernels on the 128-bit vectors that every CPU of an architecture has: SSE2 or NEON.

use wide::{i8x16, u8x16};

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

pub fn extent(json: &[u8]) -> (usize, usize) {
    blocks::extent::<Lanes>(json)
}

pub use scalar::are_base64_digits;

pub fn escape(text: &[u8], out: &mut Buffer) {
    blocks::escape::<Lanes>(text, out);
}

pub fn unescape(content: &[u8], out: &mut Buffer) -> usize {
    blocks::unescape::<Lanes>(content, out)
}

pub fn normalize(bytes: &[u8], out: &mut Buffer) -> usize {
    blocks::normalize::<Lanes>(bytes, out)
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

/// A bit for each quote, the first byte's lowest.
///
/// This function and the next are too short to be worth a choice at run time.
#[inline(always)]
pub fn quotes(bytes: &[u8; 16]) -> u32 {
    u8x16::new(*bytes).simd_eq(u8x16::splat(b'"')).to_bitmask()
}

/// How many of the first bytes are ASCII that needs no escape. If all are, 16 or more.
#[inline(always)]
pub fn plain_length(bytes: &[u8; 16]) -> usize {
    let (lanes, all) =
        (i8x16::new(bytes.map(u8::cast_signed)), |it: u8| i8x16::splat(it.cast_signed()));
    // With a sign, what is not ASCII is below a space too.
    let stops = lanes.simd_eq(all(b'"')) | lanes.simd_eq(all(b'\\')) | lanes.simd_lt(all(b' '));
    stops.to_bitmask().trailing_zeros() as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(bytes: &[u8], test: impl Fn(u8) -> bool) -> u64 {
        bytes.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(test(*byte)))
    }

    #[test]
    fn every_mask_is_right_for_every_byte_in_every_lane() {
        for (byte, lane) in (0..=u8::MAX).flat_map(|byte| (0..64).map(move |lane| (byte, lane))) {
            for mut bytes in [b'a', b'"', b'n', 0, 0xff].map(|filler| [filler; 64]) {
                bytes[lane] = byte;
                let block = Lanes::load(&bytes);
                assert_eq!(block.equal_to(byte), bits(&bytes, |each| each == byte));
                assert_eq!(block.control(), bits(&bytes, |each| each < b' '));
                assert_eq!(block.non_ascii(), bits(&bytes, |each| !each.is_ascii()));
                assert_eq!(
                    block.escape_letters(),
                    bits(&bytes, |each| b"\"\\nrtbf".contains(&each))
                );

                let head = bytes.first_chunk().unwrap();
                let is_plain = |each: &&u8| (b' '..0x80).contains(*each) && !b"\"\\".contains(each);
                assert_eq!(u64::from(quotes(head)), bits(head, |each| each == b'"'));
                assert_eq!(plain_length(head).min(16), head.iter().take_while(is_plain).count());
            }
        }
    }
}
