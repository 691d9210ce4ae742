//! Compares messages, ignoring their ids, the order of keys in free-form JSON, and the difference
//! between `1` and `1.0`. Python counterpart: `_pure/equality.py`.

use super::draft::serialize_parts;
use super::layout::MessageFlags;
use super::part::Part;
use super::record::Record;
use super::views::View;
use crate::json::number::parse_float;
use crate::json::tape::{Tape, Value};
use crate::json::{Json, Type, count_where, enclose, push_member};
use crate::memory::Buffer;

#[inline]
pub fn equal(left: &Record, right: &Record) -> bool {
    left.body() == right.body() || equal_in_structure(left.view(), right.view())
}

/// Whether each pair is equal, or `None` if an item is no message.
///
/// Two loads of one history have the same bytes in their blocks, so adjacent messages are compared
/// as one slice.
pub fn all_equal<'a>(
    count: usize,
    pair: impl Fn(usize) -> Option<(&'a Record, &'a Record)>,
) -> Option<bool> {
    let mut end = 0;
    while end < count {
        let (start, first) = (end, pair(end)?);
        let mut last = first;
        end += 1;
        while end < count
            && let Some(next) = pair(end)
            && last.0.is_followed_by(next.0)
            && last.1.is_followed_by(next.1)
            && last.0.layout.length == last.1.layout.length
        {
            (last, end) = (next, end + 1);
        }
        let left = &first.0.block.bytes()[first.0.start as usize..last.0.end() as usize];
        let right = &first.1.block.bytes()[first.1.start as usize..last.1.end() as usize];
        let is_same = std::ptr::eq(left, right) || left == right;
        if !is_same && !(start..end).filter_map(&pair).all(|(left, right)| equal(left, right)) {
            return Some(false);
        }
    }
    Some(true)
}

fn equal_in_structure(left: View<'_>, right: View<'_>) -> bool {
    let texts = left.simple_text().zip(right.simple_text());
    left.has(MessageFlags::FREE_FORM_JSON)
        && right.has(MessageFlags::FREE_FORM_JSON)
        && left.role() == right.role()
        && texts.is_none_or(|(left, right)| left.content.len() == right.content.len())
        && quotes_after_id(left) == quotes_after_id(right)
        && message_comparison_form(left) == message_comparison_form(right)
}

/// A count that ignores key order and number format, but that most real differences change.
fn quotes_after_id(message: View<'_>) -> usize {
    count_where(&message.bytes[message.layout.body as usize..], |byte| byte == b'"')
}

pub fn equal_parts(left: &[Part<'_>], right: &[Part<'_>]) -> bool {
    let comparable = |parts| {
        let mut list = Buffer::new();
        serialize_parts(parts, &mut list).is_none().then(|| comparison_form(Json(&list)))
    };
    left.len() == right.len() && (left == right || comparable(left) == comparable(right))
}

/// The `comparison_form` of a message without its id. Its hash is the message's hash.
pub fn message_comparison_form(message: View<'_>) -> Buffer {
    let (tape, mut comparable) =
        (Tape::of(message.json()), Buffer::with_capacity(message.json().0.len()));
    push_object(tape.root().members().skip(1).collect(), &mut comparable);
    comparable
}

/// Bytes that are the same for two values exactly when the values are equal.
pub fn comparison_form(value: Json<'_>) -> Buffer {
    let mut comparable = Buffer::with_capacity(value.0.len());
    push_comparable(Tape::of(value).root(), &mut comparable);
    comparable
}

fn push_comparable(value: Value<'_>, out: &mut Buffer) {
    match value.kind() {
        Type::Object => push_object(value.members().collect(), out),
        Type::Array => {
            let start = out.len();
            for item in value.items() {
                out.push(b',');
                push_comparable(item, out);
            }
            enclose(start, *b"[]", out);
        }
        Type::Number if value.json().0.iter().any(|byte| matches!(byte, b'.' | b'e')) => {
            match parse_float(value.json().0).filter(|float| float.fract() == 0.0) {
                // Adding zero turns -0.0 into 0.0. The digits printed are exact.
                Some(whole) => out.extend_from_slice(format!("{:.0}", whole + 0.0).as_bytes()),
                None => value.write(out),
            }
        }
        _ => value.write(out),
    }
}

fn push_object(mut members: Buffer<(&[u8], Value<'_>)>, out: &mut Buffer) {
    members.sort_unstable_by_key(|(key, _)| *key);
    let start = out.len();
    for (key, value) in members {
        push_member(key, b"", out);
        push_comparable(value, out);
    }
    enclose(start, *b"{}", out);
}
