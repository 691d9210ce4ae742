//! Finding a repeated key among those of one object.

use std::collections::HashSet;

/// Up to this many, comparing every pair is cheaper than hashing.
const FEW: usize = 32;

#[inline]
pub fn any_repeated<'a, T>(members: &[T], key: impl Fn(&T) -> &'a [u8]) -> bool {
    if members.len() > FEW {
        // The standard hasher is keyed, so crafted keys cannot make this quadratic.
        let mut seen = HashSet::with_capacity(members.len());
        return !members.iter().all(|member| seen.insert(key(member)));
    }
    (1..members.len()).any(|index| {
        let later = key(&members[index]);
        members[..index].iter().any(|earlier| key(earlier) == later)
    })
}
