//! Kernels that work on 64 bytes at a time through bit masks, for any instruction set.

use super::scalar::{self, UNESCAPED};
use super::{Stop, StrFlags};
use crate::memory::Buffer;

pub const BLOCK: usize = 64;

/// 64 bytes in registers. Each mask has one bit per byte, the first byte lowest.
pub trait Block: Copy {
    /// The first 64 bytes, padded with zeros if there are fewer.
    fn load(bytes: &[u8]) -> Self;
    fn equal_to(self, byte: u8) -> u64;
    fn control(self) -> u64;
    fn non_ascii(self) -> u64;

    /// Whether all is ASCII that needs no escape.
    #[inline(always)]
    fn is_plain(self) -> bool {
        self.equal_to(b'"') | self.equal_to(b'\\') | self.control() | self.non_ascii() == 0
    }

    /// The bytes that may follow a backslash in a two-byte escape.
    #[inline(always)]
    fn escape_letters(self) -> u64 {
        (self.equal_to(b'"') | self.equal_to(b'\\'))
            | (self.equal_to(b'n') | self.equal_to(b'r') | self.equal_to(b't'))
            | (self.equal_to(b'b') | self.equal_to(b'f'))
    }
}

/// The first `N` bytes, padded with zeros if there are fewer.
#[inline(always)]
pub fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut block = [0; N];
        block[..bytes.len()].copy_from_slice(bytes);
        block
    })
}

/// A mask of the first `count` bytes.
#[inline(always)]
pub fn first(count: usize) -> u64 {
    if count >= BLOCK { u64::MAX } else { (1 << count) - 1 }
}

/// Of a block's backslashes, those that start an escape. The first byte must not be escaped.
#[inline(always)]
pub fn escape_starts(backslashes: u64) -> u64 {
    // Subtracting ripples through each run of backslashes, which flips the odd/even pattern
    // for just the runs that start on an odd bit. Every second backslash of a run is left.
    const ODD: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    ((backslashes << 1 | ODD).wrapping_sub(backslashes) ^ ODD) & backslashes
}

#[inline(always)]
pub fn scan<B: Block>(bytes: &[u8], mut at: usize) -> Stop {
    let (start, mut escapes, mut non_ascii) = (at, 0, 0);
    // 1 if the block's first byte is the letter of an escape that began in the last block.
    let mut carry = 0;
    loop {
        let block = B::load(bytes.get(at..).unwrap_or_default());
        let starts = escape_starts(block.equal_to(b'\\') & !carry);
        let letters = starts << 1 | carry;
        let wrong_letters = letters & !block.escape_letters();
        let stops = (block.equal_to(b'"') & !letters) | block.control() | wrong_letters;
        if stops != 0 {
            let offset = stops.trailing_zeros();
            let before = (1 << offset) - 1;
            let has_escape = escapes | (letters & before) != 0;
            let flags = StrFlags::new(has_escape, non_ascii | (block.non_ascii() & before) != 0);
            let to_backslash = usize::from(wrong_letters >> offset & 1 == 1);
            return Stop { at: at + offset as usize - to_backslash, flags };
        }
        escapes |= letters;
        non_ascii |= block.non_ascii();
        carry = starts >> 63;
        at += BLOCK;
        // What has been plain for so long is most likely base64, and a simpler test will do.
        if escapes | non_ascii | carry == 0 && at - start >= 4 * BLOCK {
            let blocks = bytes.get(at..).unwrap_or_default().as_chunks::<BLOCK>().0;
            for block in blocks {
                if !B::load(block).is_plain() {
                    break;
                }
                at += BLOCK;
            }
        }
    }
}

#[inline(always)]
pub fn extent<B: Block>(json: &[u8]) -> (usize, usize) {
    let (mut at, mut depth, mut deepest) = (0, 0, 0);
    // `in_string` has every bit set if the block starts inside a string. `carry` is as in `scan`.
    let (mut in_string, mut carry) = (0_u64, 0);
    loop {
        assert!(at < json.len(), "valid JSON closes what it opens");
        let block = B::load(&json[at..]);
        let (quotes, backslashes) = (block.equal_to(b'"'), block.equal_to(b'\\'));
        if quotes | backslashes | carry | !in_string != 0 {
            let starts = escape_starts(backslashes & !carry);
            // Each quote flips all the bits from its own on.
            let flip = |bits: u64, shift| bits ^ bits << shift;
            let inside =
                [1, 2, 4, 8, 16, 32].into_iter().fold(quotes & !(starts << 1 | carry), flip);
            let outside = !(inside ^ in_string);
            let opening = block.equal_to(b'[') | block.equal_to(b'{');
            let mut brackets = (opening | block.equal_to(b']') | block.equal_to(b'}')) & outside;
            while brackets != 0 {
                let offset = brackets.trailing_zeros();
                depth = depth + 2 * usize::from(opening >> offset & 1 == 1) - 1;
                deepest = deepest.max(depth);
                if depth == 0 {
                    return (at + offset as usize + 1, deepest);
                }
                brackets &= brackets - 1;
            }
            (in_string, carry) = ((outside >> 63).wrapping_sub(1), starts >> 63);
        }
        at += BLOCK;
    }
}

#[inline(always)]
pub fn escape<B: Block>(mut text: &[u8], out: &mut Buffer) {
    while !text.is_empty() {
        let (block, length) = (B::load(text), text.len().min(BLOCK));
        let mut special =
            (block.equal_to(b'"') | block.equal_to(b'\\') | block.control()) & first(length);
        let mut from = 0;
        while special != 0 {
            let at = special.trailing_zeros() as usize;
            push_run(&text[from..], at - from, out);
            scalar::push_escape(text[at], out);
            from = at + 1;
            special &= special - 1;
        }
        push_run(&text[from..], length - from, out);
        text = &text[length..];
    }
}

#[inline(always)]
pub fn unescape<B: Block>(content: &[u8], out: &mut Buffer) -> usize {
    let mut done = 0;
    out.reserve(content.len() + BLOCK);
    while done < content.len() {
        let rest = &content[done..];
        let mut starts = escape_starts(positions_of::<B>(content, done, b'\\'));
        let mut from = 0;
        while starts != 0 {
            let at = starts.trailing_zeros() as usize;
            push_run(&rest[from..], at - from, out);
            match rest.get(at + 1) {
                None | Some(b'u') => return done + at,
                Some(letter) => out.push(UNESCAPED[usize::from(*letter)]),
            }
            from = at + 2;
            starts &= starts - 1;
        }
        let length = rest.len().min(BLOCK).max(from);
        push_run(&rest[from..], length - from, out);
        done += length;
    }
    done
}

#[inline(always)]
pub fn normalize<B: Block>(bytes: &[u8], out: &mut Buffer) -> usize {
    let mut done = 0;
    loop {
        done += scalar::normalize_escapes(&bytes[done..], out);
        let block = B::load(&bytes[done..]);
        let others =
            block.equal_to(b'"') | block.equal_to(b'\\') | block.control() | block.non_ascii();
        let plain = others.trailing_zeros() as usize;
        if plain == 0 {
            return done;
        }
        push_run(&bytes[done..], plain, out);
        done += plain;
    }
}

/// Where `byte` is in the block at `at`. Near the end it loads the last 64 bytes, to spare a copy.
#[inline(always)]
fn positions_of<B: Block>(bytes: &[u8], at: usize, byte: u8) -> u64 {
    let start = bytes.len().checked_sub(BLOCK).map_or(at, |last| last.min(at));
    B::load(&bytes[start..]).equal_to(byte) >> (at - start)
}

/// Append the first `count` bytes, which are at most a block.
#[inline(always)]
fn push_run(bytes: &[u8], count: usize, out: &mut Buffer) {
    match bytes.first_chunk::<BLOCK>() {
        Some(block) => out.push_first(block, count),
        None => out.extend_from_slice(&bytes[..count]),
    }
}
