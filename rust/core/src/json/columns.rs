//! Finds chosen members in each line of JSON Lines, without decoding them. Log readers use it.
//!
//! A path such as `message.content.*.type` selects one column. `*` stands for every item of an
//! array. Python counterpart: `_pure/columns.py`.

use super::Type;
use super::tape::{Tape, Value};
use crate::limits::MAX_DEPTH;
use crate::memory::{Arena, Buffer};

const EACH_ITEM: &str = "*";

/// The values at one path, in canonical form, each with its line among those that are not blank.
pub type Column<'a> = Buffer<(usize, &'a [u8])>;

/// Whether a line can have several values at this path.
pub fn selects_items(path: &str) -> bool {
    path.split('.').any(|key| key == EACH_ITEM)
}

/// The number of lines, and a column for each path. `None` unless each line is a JSON object.
pub fn split<'a>(
    data: &'a [u8],
    paths: &[impl AsRef<str>],
    arena: &'a Arena,
) -> Option<(usize, Buffer<Column<'a>>)> {
    let mut root = PathNode::default();
    paths.iter().enumerate().for_each(|(number, path)| root.add(path.as_ref(), number));
    let mut columns: Buffer<Column> = paths.iter().map(|_| Buffer::new()).collect();
    let mut count = 0;
    for line in super::lines(data) {
        let tape = Tape::read(line).ok().filter(|tape| tape.root().kind() == Type::Object)?;
        root.visit(tape.root(), &mut |column, value| {
            let json = value.span().map_or_else(|| arena.copy(value.json().0), |it| &line[it]);
            columns[column].push((count, json));
        });
        count += 1;
    }
    Some((count, columns))
}

/// The paths as a tree of keys, so that each object is walked only once.
#[derive(Default)]
struct PathNode<'a> {
    key: &'a [u8],
    columns: Buffer<usize>,
    members: Buffer<Self>,
    /// At most one.
    items: Buffer<Self>,
}

impl<'a> PathNode<'a> {
    fn add(&mut self, path: &'a str, column: usize) {
        let mut step = self;
        // No value is deeper than this, and dropping the tree recurses through its depth.
        for key in path.split_terminator('.').take(MAX_DEPTH + 1) {
            let steps = if key == EACH_ITEM { &mut step.items } else { &mut step.members };
            let at = steps.iter().position(|it| it.key == key.as_bytes()).unwrap_or_else(|| {
                steps.push(Self { key: key.as_bytes(), ..Self::default() });
                steps.len() - 1
            });
            step = &mut steps[at];
        }
        step.columns.push(column);
    }

    #[inline(always)]
    fn is_at(&self, key: &[u8]) -> bool {
        self.key.len() == key.len() && self.key.first() == key.first() && self.key == key
    }

    fn visit(&self, value: Value<'_>, put: &mut impl FnMut(usize, Value<'_>)) {
        if value.kind() == Type::Null {
            return;
        }
        self.columns.iter().for_each(|column| put(*column, value));
        if let Some(each) = self.items.first() {
            value.items().for_each(|item| each.visit(item, put));
        }
        if self.members.is_empty() {
            return;
        }
        for (key, member) in value.members() {
            if let Some(next) = self.members.iter().find(|next| next.is_at(key)) {
                next.visit(member, put);
            }
        }
    }
}
