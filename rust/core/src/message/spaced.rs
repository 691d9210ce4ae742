//! Fast path for the start of a message that Python's `json.dumps` wrote, with its default spaces.

use super::uuid7::{Uuid, is_plain_id};
use crate::error::Result;
use crate::json::normalize::Reader;
use crate::memory::Buffer;

impl Reader<'_> {
    /// Like `value`, but quicker for a message that `json.dumps` wrote.
    #[inline]
    pub fn message(&mut self, out: &mut Buffer) -> Result<()> {
        let start = out.len();
        let Some(rest) = push_spaced_opening(self.rest(), out) else { return self.value(0, out) };
        let opened = out.len();
        self.at = self.input.len() - rest.len();
        self.value(1, out).map_err(|error| error.in_key(b"content"))?;
        if self.take(b'}') {
            out.push(b'}');
            return Ok(());
        }
        let outer_keys = self.keys.len();
        // The opening's keys, since a later one may repeat them.
        let role = br#"{"id":"",""#.len() + size_of::<Uuid>();
        let content = opened - start - br#"content":"#.len();
        let keys = [(2, "id"), (role, "role"), (content, "content")];
        self.keys.extend(keys.map(|(at, key)| start + at..start + at + key.len()));
        self.members(1, start, outer_keys, out)
    }
}

/// Append `{"id":"…","role":"…","content":` if `bytes` start with it, spaced, and with a UUID and
/// a common role. Returns what follows.
#[inline(always)]
fn push_spaced_opening<'a>(bytes: &'a [u8], out: &mut Buffer) -> Option<&'a [u8]> {
    let (id, rest) = bytes.strip_prefix(br#"{"id": ""#)?.split_first_chunk()?;
    let rest = rest.strip_prefix(br#"", "role": ""#).filter(|_| is_plain_id(id))?;
    let roles: [&[u8]; 4] = [b"user", b"assistant", b"tool", b"system"];
    let role = roles.into_iter().find(|role| rest.starts_with(role))?;
    let after = rest[role.len()..].strip_prefix(br#"", "content": "#)?;
    let padded_role = rest.first_chunk::<16>()?;
    out.extend_from_slice(br#"{"id":""#);
    out.extend_from_slice(id);
    out.extend_from_slice(br#"","role":""#);
    out.push_first(padded_role, role.len());
    out.extend_from_slice(br#"","content":"#);
    Some(after)
}
