//! The kernels one byte at a time. `Kernels` documents them.

use super::{Stop, StrFlags};
use crate::memory::Buffer;

/// For each letter that may follow a backslash in canonical form, the byte that it means.
pub const UNESCAPED: [u8; 256] = {
    let mut table = [0; 256];
    table[b'"' as usize] = b'"';
    table[b'\\' as usize] = b'\\';
    table[b'b' as usize] = 0x08;
    table[b'f' as usize] = 0x0c;
    table[b'n' as usize] = b'\n';
    table[b'r' as usize] = b'\r';
    table[b't' as usize] = b'\t';
    table
};

/// The reverse of `UNESCAPED`.
pub const ESCAPE_LETTER: [u8; 256] = {
    let mut table = [0; 256];
    let mut letter = 0u8;
    while letter < 128 {
        if UNESCAPED[letter as usize] != 0 {
            table[UNESCAPED[letter as usize] as usize] = letter;
        }
        letter += 1;
    }
    table
};

/// The value of each hex digit, and `0xff` for any other byte.
pub const HEX_VALUE: [u8; 256] = {
    let mut table = [0xff; 256];
    let mut value = 0u8;
    while value < 16 {
        table[b"0123456789abcdef"[value as usize] as usize] = value;
        table[b"0123456789ABCDEF"[value as usize] as usize] = value;
        value += 1;
    }
    table
};

/// The value of the `\uXXXX` that `bytes` start with.
#[inline(always)]
pub fn unicode_escape(bytes: &[u8]) -> Option<u16> {
    let [b'\\', b'u', a, b, c, d, ..] = *bytes else { return None };
    let [a, b, c, d] =
        [a, b, c, d].map(|digit| i32::from(HEX_VALUE[usize::from(digit)].cast_signed()));
    // Any wrong digit makes the whole negative.
    u16::try_from(a << 12 | b << 8 | c << 4 | d).ok()
}

pub fn scan(bytes: &[u8], mut at: usize) -> Stop {
    let mut flags = StrFlags::default();
    loop {
        match bytes.get(at..).unwrap_or_default() {
            [b'\\', letter, ..] if UNESCAPED[usize::from(*letter)] != 0 => {
                flags |= StrFlags::ESCAPED;
                at += 2;
            }
            [] | [b'"' | b'\\' | ..0x20, ..] => return Stop { at, flags },
            [byte, ..] => {
                flags |= StrFlags::new(false, !byte.is_ascii());
                at += 1;
            }
        }
    }
}

pub fn escape(text: &[u8], out: &mut Buffer) {
    for &byte in text {
        match byte {
            b'"' | b'\\' | ..0x20 => push_escape(byte, out),
            _ => out.push(byte),
        }
    }
}

#[inline(always)]
pub fn push_escape(byte: u8, out: &mut Buffer) {
    match ESCAPE_LETTER[usize::from(byte)] {
        0 => push_unicode_escape(byte.into(), out),
        letter => out.extend_from_slice(&[b'\\', letter]),
    }
}

pub fn push_unicode_escape(point: u16, out: &mut Buffer) {
    out.extend_from_slice(b"\\u");
    out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(point >> shift & 15)]));
}

pub fn unescape(content: &[u8], out: &mut Buffer) -> usize {
    let mut rest = content;
    loop {
        rest = match rest {
            [] | [b'\\'] | [b'\\', b'u', ..] => return content.len() - rest.len(),
            [b'\\', letter, rest @ ..] => {
                out.push(UNESCAPED[usize::from(*letter)]);
                rest
            }
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
        };
    }
}

pub fn normalize(bytes: &[u8], out: &mut Buffer) -> usize {
    let mut done = 0;
    loop {
        done += normalize_escapes(&bytes[done..], out);
        match bytes.get(done) {
            None | Some(b'"' | b'\\' | ..0x20 | 0x80..) => return done,
            Some(byte) => out.push(*byte),
        }
        done += 1;
    }
}

/// `normalize`, for just the escapes that `bytes` start with.
#[inline(always)]
pub fn normalize_escapes(bytes: &[u8], out: &mut Buffer) -> usize {
    let mut done = 0;
    while let Some(unit @ 0x80..) = unicode_escape(&bytes[done..])
        && let Some(character) = char::from_u32(unit.into())
    {
        push_char(character, out);
        done += 6;
    }
    done
}

pub fn widen(text: &[u8], out: &mut Buffer<u16>) -> usize {
    let bits = |byte: &u8, mask: u8| u16::from(byte & mask);
    let mut rest = text;
    loop {
        let (point, after) = match rest {
            [first @ ..0x80, after @ ..] => (u16::from(*first), after),
            [first @ ..0xe0, second, after @ ..] => {
                (bits(first, 0x1f) << 6 | bits(second, 0x3f), after)
            }
            [first @ ..0xf0, second, third, after @ ..] => {
                (bits(first, 0x0f) << 12 | bits(second, 0x3f) << 6 | bits(third, 0x3f), after)
            }
            _ => return text.len() - rest.len(),
        };
        out.push(point);
        rest = after;
    }
}

pub fn narrow(points: &[u16], out: &mut Buffer) -> usize {
    for (index, &point) in points.iter().enumerate() {
        match char::from_u32(point.into()) {
            Some(character) => push_char(character, out),
            None => return index,
        }
    }
    points.len()
}

#[inline(always)]
pub fn push_char(character: char, out: &mut Buffer) {
    let mut bytes = [0; 4];
    let length = character.encode_utf8(&mut bytes).len();
    out.push_first(&bytes, length);
}

pub fn extent(json: &[u8]) -> (usize, usize) {
    let (mut at, mut depth, mut deepest, mut in_string) = (0, 0, 0, false);
    loop {
        match json[at] {
            b'"' => in_string = !in_string,
            b'\\' => at += 1,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
        (at, deepest) = (at + 1, deepest.max(depth));
        if depth == 0 {
            return (at, deepest);
        }
    }
}

/// Arithmetic with no early exit, which the compiler turns into vector code.
#[allow(clippy::needless_bitwise_bool)]
#[inline]
pub fn are_base64_digits(text: &[u8]) -> bool {
    let is_digit = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'/') < 11) | (byte == b'+')
    };
    text.iter().fold(0, |wrong, byte| wrong | u8::from(!is_digit(*byte))) == 0
}
