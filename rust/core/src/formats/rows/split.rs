//! Finds where lines or an array's items start and end, without validating them.
//!
//! It stops before anything odd, which `framing/` in Python then takes. For valid JSON both find
//! the same values.

use crate::declarations::BUNDLE_KEYS;
use crate::json::simd::{kernels, plain_length};
use crate::memory::Buffer;

/// What a row counts for beyond its bytes, so that a block of short rows is bounded too.
const ROW_OVERHEAD: usize = 200;

/// A row's start, end and line, each counted from the first row's. They are little-endian.
pub type Span = [[u8; 4]; 3];

#[derive(Default)]
pub struct Block {
    pub spans: Buffer<Span>,
    /// Where the last row ends, and the number of new lines before that.
    pub size: usize,
    pub new_lines: usize,
}

/// The whole rows that `data` starts with, until they reach `most_bytes`.
pub fn split(data: &[u8], are_lines: bool, most_bytes: usize) -> Block {
    let data = &data[..data.len().min(u32::MAX as usize)];
    let (mut block, mut start, mut line) = (Block::default(), 0, 0);
    while !is_bundle(&data[start..]) {
        let row = if are_lines { line_at(data, start) } else { item_at(data, start) };
        let Some(Row { end, new_lines, next }) = row else { break };
        let narrow = |number| u32::try_from(number).expect("the data was cut short").to_le_bytes();
        block.spans.push([start, end, line].map(narrow));
        (block.size, block.new_lines) = (end, line + new_lines);
        if end + ROW_OVERHEAD * block.spans.len() >= most_bytes {
            break;
        }
        start = after_spaces(data, next);
        line = block.new_lines + memchr::memchr_iter(b'\n', &data[end..start]).count();
    }
    block
}

struct Row {
    end: usize,
    new_lines: usize,
    /// The position after its comma or new line.
    next: usize,
}

fn line_at(data: &[u8], start: usize) -> Option<Row> {
    let end = start + memchr::memchr(b'\n', &data[start..])?;
    let line = &data[start..end];
    let is_whole = match line.strip_suffix(b"\r").unwrap_or(line) {
        [.., b'}'] => true,
        // It may also be the first line of an indented value.
        line @ [b'[', .., b']'] => container_at(data, start)?.0 == start + line.len(),
        _ => false,
    };
    is_whole.then_some(Row { end, new_lines: 0, next: end + 1 })
}

fn item_at(data: &[u8], start: usize) -> Option<Row> {
    let (end, new_lines) = container_at(data, start)?;
    let comma = after_spaces(data, end);
    (data.get(comma) == Some(&b',')).then_some(Row { end, new_lines, next: comma + 1 })
}

/// Where the array or object at `at` ends, and how many new lines it has.
fn container_at(data: &[u8], mut at: usize) -> Option<(usize, usize)> {
    matches!(data.get(at)?, b'[' | b'{').then_some(())?;
    // A bit for each open bracket, set for an object's, below a leading one.
    let (mut open, mut new_lines) = (1_u64, 0);
    loop {
        match *data.get(at)? {
            b'"' => at = closing_quote(data, at + 1)?,
            bracket @ (b'[' | b'{') => open = open.checked_mul(2)? | u64::from(bracket == b'{'),
            bracket @ (b']' | b'}') => {
                (open & 1 == u64::from(bracket == b'}')).then_some(())?;
                open >>= 1;
                if open == 1 {
                    return Some((at + 1, new_lines));
                }
            }
            b'\n' => new_lines += 1,
            b'/' => return None,
            _ => {}
        }
        at += 1;
    }
}

#[inline(always)]
fn closing_quote(data: &[u8], mut at: usize) -> Option<usize> {
    at += data.get(at..)?.first_chunk().map_or(0, plain_length).min(16);
    while *data.get(at)? != b'"' {
        at = kernels().scan(data, at).at;
        match data.get(at..)? {
            [b'"', ..] => break,
            [b'\\', b'u' | b'/', ..] => at += 2,
            _ => return None,
        }
    }
    // A string that runs straight into other text means that a quote went missing.
    matches!(data.get(at + 1)?, b',' | b':' | b']' | b'}' | b' ' | b'\t' | b'\r' | b'\n')
        .then_some(at)
}

fn after_spaces(data: &[u8], at: usize) -> usize {
    at + data[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).count()
}

/// Whether the row may hold many conversations, as an export of traces does.
fn is_bundle(row: &[u8]) -> bool {
    let Some(members) = row.strip_prefix(b"{") else { return false };
    let first =
        members.iter().position(|byte| *byte > b' ').map_or(&b""[..], |at| &members[at + 1..]);
    BUNDLE_KEYS.iter().any(|key| first.starts_with(key.as_bytes()))
}
