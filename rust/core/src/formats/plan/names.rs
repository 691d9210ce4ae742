//! Renames tools whose names the provider would refuse, such as `files.read` to `files_read`.
//!
//! A tool gets the same new name in calls, results and definitions.

use sha2::{Digest, Sha256};

use crate::declarations::fields::NameRules;
use crate::formats::common::values::{Text, escaped, joined, unescaped};
use crate::history::table::Table;
use crate::memory::{Arena, Buffer};

/// A name within these limits is legal for every provider.
const STRICTEST: NameRules =
    NameRules { max_length: 64, punctuation: Some(b"_-"), starts_with_letter: true };

impl NameRules {
    /// A quick test of a name. It may refuse a legal name whose bytes outnumber its characters.
    #[inline]
    pub fn allows(self, name: Text<'_>) -> bool {
        const IS_ALWAYS_LEGAL: [bool; 256] = {
            let (mut table, mut byte) = ([false; 256], 0_u8);
            while byte < 128 {
                table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
                byte += 1;
            }
            table
        };
        let is_always_legal = |byte: &u8| IS_ALWAYS_LEGAL[usize::from(*byte)];
        name.len() <= self.max_length
            && !(self.starts_with_letter
                && name.first().is_some_and(|first| !first.is_ascii_alphabetic() && *first != b'_'))
            && self.punctuation.is_none_or(|punctuation| {
                name.iter().fold(true, |all, byte| all & is_always_legal(byte))
                    || name.iter().all(|byte| is_always_legal(byte) || punctuation.contains(byte))
            })
    }
}

#[inline]
pub fn legal_name<'a>(name: Text<'a>, name_rules: NameRules, arena: &'a Arena) -> Text<'a> {
    if name_rules.allows(name) {
        return name;
    }
    let is_legal = |letter: char| {
        letter.is_ascii_alphanumeric()
            || name_rules.punctuation.is_none_or(|punctuation| {
                punctuation.iter().any(|mark| char::from(*mark) == letter)
            })
    };
    let mut legal = Buffer::new();
    for letter in unescaped(name, arena).chars().take(name_rules.max_length) {
        legal.extend_from_slice(
            if is_legal(letter) { letter } else { '_' }.encode_utf8(&mut [0; 4]).as_bytes(),
        );
    }
    if name_rules.starts_with_letter {
        match legal.first() {
            Some(first) if first.is_ascii_digit() => legal.insert(0, b'_'),
            Some(first) if !first.is_ascii_alphabetic() => legal[0] = b'_',
            _ => {}
        }
        legal.truncate(legal.len().min(name_rules.max_length));
    }
    escaped(&legal, arena)
}

/// Pairs of an illegal name and its replacement, sorted. No two tools get the same name.
#[derive(Default)]
pub struct RenamedTools<'a>(Buffer<(Text<'a>, Text<'a>)>);

impl<'a> RenamedTools<'a> {
    /// `defined` lists the names in the tools' definitions, and `used` those in the history.
    ///
    /// Names that any provider would spell alike get a digest, such as `a.b` and `a b`. So a new
    /// name leads back to one old one, whichever provider it was made for.
    pub fn of(
        are_defined_legal: bool,
        defined: impl FnOnce() -> Buffer<Text<'a>>,
        used: &(impl Iterator<Item = Text<'a>> + Clone),
        name_rules: NameRules,
        arena: &'a Arena,
    ) -> Self {
        if are_defined_legal && used.clone().all(|name| name_rules.allows(name)) {
            return Self::default();
        }
        let (mut alike, mut seen) = (Table::with_capacity(0), Table::with_capacity(0));
        let mut renamed_tools = Buffer::new();
        // A defined tool's new name does not depend on the history, which soon has calls of that
        // name. So the definitions are renamed first.
        for names in [defined(), used.clone().collect()] {
            let is_new = |name: &_| !std::mem::replace(seen.get_or_insert(*name, false), true);
            let names: Buffer<Text> = names.into_iter().filter(is_new).collect();
            for &name in &*names {
                *alike.get_or_insert(legal_name(name, STRICTEST, arena), 0_usize) += 1;
            }
            for &name in names.iter().filter(|name| !name_rules.allows(name)) {
                let mut new_name = legal_name(name, name_rules, arena);
                if *alike.get_or_insert(legal_name(name, STRICTEST, arena), 0) > 1 {
                    let stem =
                        &new_name[..new_name.len().min(name_rules.max_length - DIGEST_LENGTH - 1)];
                    new_name = joined(&[stem, b"_", digest(unescaped(name, arena), arena)], arena);
                }
                renamed_tools.push((name, new_name));
            }
        }
        renamed_tools.sort_unstable();
        Self(renamed_tools)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn get(&self, name: Text<'_>) -> Option<Text<'a>> {
        self.0.binary_search_by(|(old, _)| (*old).cmp(name)).ok().map(|at| self.0[at].1)
    }
}

/// Nine letters and digits also suit the strictest servers that imitate OpenAI's.
pub const DIGEST_LENGTH: usize = 9;

pub fn digest<'a>(seed: &str, arena: &'a Arena) -> Text<'a> {
    let digits = Sha256::digest(seed).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let digits = digits.take(DIGEST_LENGTH).map(|digit| b"0123456789abcdef"[usize::from(digit)]);
    arena.alloc_with(|out| out.extend(digits)).0
}
