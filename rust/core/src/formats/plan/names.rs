//! Renames tools whose names the provider would refuse, such as `files.read` to `files_read`.
//!
//! A tool gets the same new name in calls, results and definitions.

use sha2::{Digest, Sha256};

use crate::declarations::fields::NameRules;
use crate::formats::common::values::{Text, escaped, joined, unescaped};
use crate::history::table::Table;
use crate::memory::{Arena, Buffer};

impl NameRules {
    /// A quick test of a name. It may refuse a legal name whose bytes outnumber its characters.
    #[inline]
    pub fn allows(self, name: Text<'_>) -> bool {
        let is_always_legal =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        name.len() <= self.max_length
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
    escaped(&legal, arena)
}

/// Pairs of an illegal name and its replacement, sorted. No two tools get the same name.
#[derive(Default)]
pub struct RenamedTools<'a>(Buffer<(Text<'a>, Text<'a>)>);

impl<'a> RenamedTools<'a> {
    /// `defined` lists the names in the tools' definitions, and `used` those in the history.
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
        let names: Buffer<_> = defined().into_iter().chain(used.clone()).collect();
        let (mut in_use, mut seen) = (Table::with_capacity(0), Table::with_capacity(0));
        for &name in names.iter().filter(|name| name_rules.allows(name)) {
            in_use.get_or_insert(name, true);
        }
        let mut renamed_tools = Buffer::new();
        for &name in names.iter().filter(|name| !name_rules.allows(name)) {
            if std::mem::replace(seen.get_or_insert(name, false), true) {
                continue;
            }
            let mut new_name = legal_name(name, name_rules, arena);
            if in_use.get_mut(&new_name).is_some() {
                let stem =
                    &new_name[..new_name.len().min(name_rules.max_length - DIGEST_LENGTH - 1)];
                new_name = joined(&[stem, b"_", digest(unescaped(name, arena), arena)], arena);
            }
            in_use.get_or_insert(new_name, true);
            renamed_tools.push((name, new_name));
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
