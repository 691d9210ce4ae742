//! Saving: copying stored bytes out, with neighbours from one block in a single copy.

use std::rc::Rc;

use crate::record::Record;

struct Run {
    block: Rc<[u8]>,
    start: u32,
    end: u32,
}

/// Messages to be written with a separator between them. It keeps their blocks alive.
pub struct Joined {
    runs: Vec<Run>,
    separator: u8,
    /// Whether the last run is followed, in its block, by the separator.
    can_extend: bool,
    length: usize,
}

impl Joined {
    pub fn new(separator: u8) -> Self {
        Self { runs: Vec::new(), separator, can_extend: false, length: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, record: &Record) {
        let (start, end) = (record.start, record.start + record.layout.length);
        match self.runs.last_mut() {
            Some(run)
                if self.can_extend
                    && run.end + 1 == start
                    && Rc::ptr_eq(&run.block, &record.block) =>
            {
                run.end = end;
            }
            _ => self.runs.push(Run { block: record.block.clone(), start, end }),
        }
        self.can_extend = record.followed_by == self.separator;
        self.length += record.layout.length as usize + 1;
    }

    /// The length of all that `write` gives.
    pub fn length(&self) -> usize {
        self.length.saturating_sub(1)
    }

    #[inline]
    pub fn write(&self, mut put: impl FnMut(&[u8])) {
        for (index, run) in self.runs.iter().enumerate() {
            if index > 0 {
                put(&[self.separator]);
            }
            put(&run.block[run.start as usize..run.end as usize]);
        }
    }
}
