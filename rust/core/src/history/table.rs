//! A hash map that, like `Buffer`, unwinds instead of aborting when memory runs out.
#![allow(clippy::disallowed_types)]

use std::hash::Hash;

use foldhash::fast::RandomState;

use crate::memory::out_of_memory;

/// Its hasher is seeded, so that crafted ids cannot make it quadratic.
pub struct Table<K, V>(std::collections::HashMap<K, V, RandomState>);

impl<K: Hash + Eq, V> Table<K, V> {
    pub fn with_capacity(capacity: usize) -> Self {
        let mut table = Self(std::collections::HashMap::default());
        table.0.try_reserve(capacity).unwrap_or_else(|_| out_of_memory());
        table
    }

    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.0.get_mut(key)
    }

    #[inline]
    pub fn get_or_insert(&mut self, key: K, value: V) -> &mut V {
        self.0.try_reserve(1).unwrap_or_else(|_| out_of_memory());
        self.0.entry(key).or_insert(value)
    }
}
