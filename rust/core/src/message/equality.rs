//! Equality that ignores the id, key order in free JSON, and the spelling of whole numbers.
//! Twin: `_pure/equality.py`.

use crate::json::number::parse_float;
use crate::json::{Json, Type, enclose, push_member};
use crate::message::record::{Record, Shape};

#[inline]
pub fn equal(left: &Record, right: &Record) -> bool {
    left.body() == right.body() || (could_be_equal(left, right) && equal_in_structure(left, right))
}

/// Whether each pair is equal, or `None` if an item is no message.
///
/// Two loads of one history lie alike in their blocks, ids included, and are compared in runs.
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
        let left = first.0.block.get(first.0.start..last.0.end());
        let right = first.1.block.get(first.1.start..last.1.end());
        let is_same = std::ptr::eq(left, right) || left == right;
        if !is_same && !(start..end).filter_map(&pair).all(|(left, right)| equal(left, right)) {
            return Some(false);
        }
    }
    Some(true)
}

fn could_be_equal(left: &Record, right: &Record) -> bool {
    let text = |record: &'_ Record| {
        let layout = record.layout;
        (layout.shape == Shape::Simple).then_some(layout.text_end - layout.text_start)
    };
    left.layout.has_free_json
        && right.layout.has_free_json
        && left.layout.role == right.layout.role
        && text(left).zip(text(right)).is_none_or(|(left, right)| left == right)
}

#[cold]
fn equal_in_structure(left: &Record, right: &Record) -> bool {
    message_form(left) == message_form(right)
}

/// The comparison form of a message without its id. Its hash is the message's hash.
pub fn message_form(record: &Record) -> Vec<u8> {
    let mut form = Vec::with_capacity(record.bytes().len());
    push_object(record.json().members().skip(1).collect(), &mut form);
    form
}

/// Bytes that are the same for two stored spellings exactly when their values are equal.
pub fn comparison_form(value: Json<'_>) -> Vec<u8> {
    let mut form = Vec::with_capacity(value.0.len());
    push_form(value, &mut form);
    form
}

fn push_form(value: Json<'_>, out: &mut Vec<u8>) {
    match value.kind() {
        Type::Object => push_object(value.members().collect(), out),
        Type::Array => {
            let start = out.len();
            for item in value.items() {
                out.push(b',');
                push_form(item, out);
            }
            enclose(start, *b"[]", out);
        }
        Type::Number if value.0.iter().any(|byte| matches!(byte, b'.' | b'e')) => {
            match parse_float(value.0).filter(|float| float.fract() == 0.0) {
                // Adding zero turns -0.0 into 0.0. The digits printed are exact.
                Some(whole) => out.extend_from_slice(format!("{:.0}", whole + 0.0).as_bytes()),
                None => out.extend_from_slice(value.0),
            }
        }
        _ => out.extend_from_slice(value.0),
    }
}

fn push_object(mut members: Vec<(&[u8], Json<'_>)>, out: &mut Vec<u8>) {
    members.sort_unstable_by_key(|(key, _)| *key);
    let start = out.len();
    for (key, value) in members {
        push_member(key, b"", out);
        push_form(value, out);
    }
    enclose(start, *b"{}", out);
}
