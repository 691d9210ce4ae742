//! Parses JSON numbers, and writes floats as Python does.

use crate::memory::Buffer;
/// The extent of a number at the start of some bytes.
#[derive(Clone, Copy)]
pub(crate) struct Token {
    pub length: usize,
    pub is_float: bool,
    /// Before the point.
    pub digits: usize,
}

#[inline]
pub(crate) fn token(bytes: &[u8]) -> Option<Token> {
    let digits_from =
        |at: usize| bytes.iter().skip(at).take_while(|byte| byte.is_ascii_digit()).count();
    let sign = usize::from(bytes.first() == Some(&b'-'));
    let digits = match bytes.get(sign)? {
        b'0' => 1,
        b'1'..=b'9' => digits_from(sign),
        _ => return None,
    };
    let mut length = sign + digits;
    if let (Some(b'.'), fraction @ 1..) = (bytes.get(length), digits_from(length + 1)) {
        length += 1 + fraction;
    }
    if let Some(b'e' | b'E') = bytes.get(length) {
        let start = length + 1 + usize::from(matches!(bytes.get(length + 1), Some(b'+' | b'-')));
        if let exponent @ 1.. = digits_from(start) {
            length = start + exponent;
        }
    }
    Some(Token { length, is_float: length > sign + digits, digits })
}

/// The value of a number token, unless it is too large for a float.
pub fn parse_float(token: &[u8]) -> Option<f64> {
    std::str::from_utf8(token).ok()?.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Append a finite float as Python's `repr` writes it.
pub fn push_float(value: f64, out: &mut Buffer) {
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(value);
    if value == 0.0 || (1e-4..1e16).contains(&value.abs()) {
        out.extend_from_slice(shortest.as_bytes());
        return;
    }
    // Outside that range Python always uses an exponent, with a sign and at least two digits.
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let mantissa = mantissa.trim_start_matches('-');
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = [whole, fraction].concat();
    let digits = all_digits.trim_start_matches('0');
    let exponent = exponent.parse().unwrap_or(0) - 1 + digits.len().cast_signed()
        - fraction.len().cast_signed();
    let (first, rest) = digits.trim_end_matches('0').split_at(1);
    let sign = if value < 0.0 { "-" } else { "" };
    let point = if rest.is_empty() { "" } else { "." };
    out.extend_from_slice(format!("{sign}{first}{point}{rest}e{exponent:+03}").as_bytes());
}
