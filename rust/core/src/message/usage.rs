//! Token counts and cost. Python counterpart: `message/usage.py`.

use super::vocabulary::USAGE_KEYS;
use crate::error::{Error, Result};
use crate::json::{enclose, push_member};
use crate::limits::MAX_COUNT;
use crate::memory::Buffer;

pub const COUNTS: usize = USAGE_KEYS.len() - 1;
const TOTAL: usize = COUNTS - 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage<'a> {
    /// In the order of `USAGE_KEYS`: input, output, the six details, and the total.
    pub counts: [u64; COUNTS],
    /// Zero is a known price, unlike no cost at all.
    pub cost_nano_usd: Option<u64>,
    /// Members from a later version of the format, each preceded by a comma or the opening brace.
    pub unknown_members: &'a [u8],
}

impl<'a> Usage<'a> {
    /// Parse the stored usage that `bytes` start with. Also returns the bytes after its known
    /// members.
    #[inline]
    pub(super) fn leading(bytes: &'a [u8]) -> (Self, &'a [u8]) {
        let (mut usage, mut rest) = (Self::default(), bytes);
        for (index, key) in USAGE_KEYS.iter().enumerate() {
            if let Some([b'{' | b',', b'"', member @ ..]) = Some(rest)
                && member.get(key.len()) == Some(&b'"')
                && member.starts_with(key.as_bytes())
            {
                rest = &member[key.len() + 2..];
                let mut count = 0;
                while let [digit @ b'0'..=b'9', after @ ..] = rest {
                    (count, rest) = (count * 10 + u64::from(digit - b'0'), after);
                }
                *usage.counts.get_mut(index).unwrap_or_else(|| usage.cost_nano_usd.insert(0)) =
                    count;
            }
        }
        (usage, rest)
    }

    /// With its total, which defaults to the sum of input and output.
    pub fn completed(mut self) -> Result<Self> {
        if self.counts[TOTAL] == 0 {
            self.counts[TOTAL] = self.counts[0].saturating_add(self.counts[1]);
        }
        if self.counts.iter().chain(&self.cost_nano_usd).any(|count| *count > MAX_COUNT) {
            return Err(Error::invalid("expected a total of at most 2**63 - 1 tokens"));
        }
        Ok(self)
    }

    /// `None` if a count would pass the limit.
    #[inline]
    pub fn plus(mut self, other: &Self) -> Option<Self> {
        let add = |left: u64, right| left.checked_add(right).filter(|sum| *sum <= MAX_COUNT);
        for (count, more) in self.counts.iter_mut().zip(other.counts) {
            *count = add(*count, more)?;
        }
        if let Some(more) = other.cost_nano_usd {
            self.cost_nano_usd = Some(add(self.cost_nano_usd.unwrap_or(0), more)?);
        }
        Some(self)
    }

    pub(super) fn push(&self, out: &mut Buffer) {
        let start = out.len();
        let counts = self.counts.iter().map(|count| (*count > 0).then_some(*count));
        for (key, count) in USAGE_KEYS.iter().zip(counts.chain([self.cost_nano_usd])) {
            if let Some(count) = count {
                push_member(key, itoa::Buffer::new().format(count).as_bytes(), out);
            }
        }
        if let [_, unknown_members @ ..] = self.unknown_members {
            out.push_all(&[b",", unknown_members]);
        }
        enclose(start, *b"{}", out);
    }
}
