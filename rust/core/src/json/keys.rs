//! Finds out whether an object repeats a key.

use crate::memory::Buffer;

/// Up to this many, comparing every pair is cheaper than sorting.
const FEW: usize = 32;

/// One of 64 bits, by a hash of the key. Keys whose bits differ are not the same.
#[inline(always)]
pub fn bit_of(key: &[u8]) -> u64 {
    let (first, last) = (key.first().unwrap_or(&0), key.last().unwrap_or(&0));
    1 << ((key.len() * 7 + usize::from(*first) * 3 + usize::from(*last)) % 64)
}

#[inline]
pub fn any_repeated<'a, T>(members: &[T], key: impl Fn(&T) -> &'a [u8]) -> bool {
    if members.len() > FEW {
        let mut keys: Buffer<_> = members.iter().map(key).collect();
        keys.sort_unstable();
        return keys.windows(2).any(|pair| pair[0] == pair[1]);
    }
    (1..members.len()).any(|index| {
        let later = key(&members[index]);
        members[..index].iter().any(|earlier| key(earlier) == later)
    })
}

#[cfg(test)]
#[allow(clippy::disallowed_types)]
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
