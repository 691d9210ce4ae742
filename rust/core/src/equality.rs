//! Equality that ignores the id, key order in free JSON, and the spelling of whole numbers.
//! Twin: `_pure/equality.py`.

use crate::json::{Json, Type, enclose, push_member};
use crate::number::parse_float;
use crate::record::{Record, Shape};

#[inline]
pub fn equal(left: &Record, right: &Record) -> bool {
    left.body() == right.body() || (could_be_equal(left, right) && equal_in_structure(left, right))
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
