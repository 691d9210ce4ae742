//! Finding a repeated key among those of one object.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

/// Up to this many, comparing every pair is cheaper than hashing.
const FEW: usize = 32;

#[inline]
pub fn any_repeated<'a, T>(members: &[T], key: impl Fn(&T) -> &'a [u8]) -> bool {
    if members.len() > FEW {
        // The standard hasher is keyed, so crafted keys cannot make this quadratic.
        let mut seen = HashSet::with_hasher(RandomState::new());
        // A large set misses the cache at every step, and sorting does not.
        let mut hashes: Vec<_> =
            members.iter().map(|member| seen.hasher().hash_one(key(member))).collect();
        hashes.sort_unstable();
        return hashes.windows(2).any(|pair| pair[0] == pair[1])
            && !members.iter().all(|member| seen.insert(key(member)));
    }
    (1..members.len()).any(|index| {
        let later = key(&members[index]);
        members[..index].iter().any(|earlier| key(earlier) == later)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_repeat_is_found_among_few_keys_and_many() {
        for count in [1, super::FEW - 1, super::FEW, 5000] {
            let names: Vec<_> = (0..count).map(|number| number.to_string()).collect();
            let mut keys: Vec<_> = names.iter().map(String::as_bytes).collect();
            assert!(!super::any_repeated(&keys, |key| key));
            keys.push(keys[count / 2]);
            assert!(super::any_repeated(&keys, |key| key));
        }
    }
}
