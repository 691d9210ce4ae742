//! Tells, without parsing, which JSON texts cannot have a string that contains given words.

use memchr::memmem::Finder;

use crate::memory::Buffer;

/// How much is put in lower case at a time. It stays in the first-level cache.
const BLOCK: usize = 16 * 1024;

pub struct Search<'a> {
    words: Buffer<Finder<'a>>,
    longest: usize,
    escape: Finder<'static>,
    units: &'a [u16],
    ignores_case: bool,
}

impl<'a> Search<'a> {
    /// `units` are the words' UTF-16 code units, any of which JSON may write as `\uXXXX`. With
    /// `ignores_case`, the words' ASCII letters must be in lower case.
    pub fn new(words: &[&'a [u8]], units: &'a [u16], ignores_case: bool) -> Self {
        Self {
            words: words.iter().map(|word| Finder::new(*word)).collect(),
            longest: words.iter().map(|word| word.len()).max().unwrap_or(0),
            escape: Finder::new(br"\u"),
            units,
            ignores_case,
        }
    }

    /// Whether the text has one of the words, or an escape of one of their characters.
    pub fn may_match(&self, json: &[u8]) -> bool {
        self.has_word(json) || self.escape.find_iter(json).any(|at| self.is_unit(&json[at + 2..]))
    }

    fn has_word(&self, json: &[u8]) -> bool {
        let found_in = |text: &[u8]| self.words.iter().any(|word| word.find(text).is_some());
        if !self.ignores_case {
            return found_in(json);
        }
        let mut lower = Buffer::new();
        (0..json.len()).step_by(BLOCK).any(|start| {
            let end = json.len().min(start + BLOCK + self.longest);
            lower.clear();
            lower.push_mapped(&json[start..end], |byte| byte.to_ascii_lowercase());
            found_in(&lower)
        })
    }

    fn is_unit(&self, digits: &[u8]) -> bool {
        let digits = digits.get(..4).and_then(|digits| str::from_utf8(digits).ok());
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        unit.is_some_and(|unit| self.units.contains(&unit))
    }
}

/// The indexes of the documents that have exactly these bytes.
pub fn indexes_containing<'a>(all: impl Iterator<Item = &'a [u8]>, text: &[u8]) -> Buffer<usize> {
    let finder = Finder::new(text);
    all.enumerate().filter_map(|(index, json)| finder.find(json).map(|_| index)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_across_blocks_and_behind_escapes() {
        let units: Buffer<u16> = "tide".encode_utf16().collect();
        let search = Search::new(&[b"tide"], &units, true);
        for before in BLOCK - 5..BLOCK + 2 {
            assert!(search.may_match(format!("{}TiDe", " ".repeat(before)).as_bytes()));
        }
        assert!(search.may_match(br"t\u0069de"));
        assert!(!search.may_match(br"tid \u003c e \u00"));
        assert!(!Search::new(&[b"tide"], &units, false).may_match(b"Tide"));
    }
}
