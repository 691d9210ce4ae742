//! Extracts chosen members from each line of JSON Lines, without decoding them. Log readers use it.
//!
//! A path such as `message.content.*.type` selects one column, which has a cell for each line. `*`
//! stands for every item of an array. Python counterpart: `_pure/columns.py`.

use chatcodec_core::json::Type;
use chatcodec_core::json::tape::{Tape, Value};
use chatcodec_core::limits::MAX_DEPTH;
use chatcodec_core::memory::Buffer;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use crate::ffi::calls::catch_panics;
use crate::ffi::{Object, values};

const EACH_ITEM: &[u8] = b"*";

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(split_columns, module)?)
}

#[pyfunction]
#[pyo3(signature = (data, paths, /))]
#[expect(clippy::needless_pass_by_value, clippy::disallowed_types, reason = "PyO3 extracts a Vec")]
fn split_columns<'py>(py: Python<'py>, data: &[u8], paths: Vec<String>) -> PyResult<Object<'py>> {
    catch_panics(|| {
        let (mut root, mut columns) = (PathNode::default(), Buffer::new());
        for (number, path) in paths.iter().enumerate() {
            root.add(path, number);
            columns.push(Column::new(py, path)?);
        }
        let mut rows = 0;
        for line in chatcodec_core::json::lines(data) {
            match Tape::read(line) {
                Ok(tape) if tape.root().kind() == Type::Object => {
                    root.visit(tape.root(), &mut columns)?;
                }
                _ => return Ok(values::none(py)),
            }
            rows += 1;
            columns.iter_mut().try_for_each(|column| column.end_row(rows))?;
        }
        // Most columns are empty, so those share one list.
        let empty = values::list(py, (0..rows).map(|_| Ok(values::none(py))))?;
        let lists = columns.iter().map(|column| match column.last {
            Some(_) => Ok(column.cells.clone().into_any()),
            None => Ok(empty.clone().into_any()),
        });
        Ok(values::list(py, lists)?.into_any())
    })
}

/// The paths as a tree of keys, so that each object is walked only once.
#[derive(Default)]
struct PathNode<'a> {
    key: &'a [u8],
    columns: Buffer<usize>,
    next: Buffer<Self>,
}

impl<'a> PathNode<'a> {
    fn add(&mut self, path: &'a str, column: usize) {
        let mut step = self;
        // No value is deeper than this, and dropping the tree recurses through its depth.
        for key in path.split_terminator('.').map(str::as_bytes).take(MAX_DEPTH + 1) {
            let at = step.next.iter().position(|next| next.key == key).unwrap_or_else(|| {
                step.next.push(Self { key, ..Self::default() });
                step.next.len() - 1
            });
            step = &mut step.next[at];
        }
        step.columns.push(column);
    }

    #[inline(always)]
    fn is_at(&self, key: &[u8]) -> bool {
        self.key.len() == key.len() && self.key.first() == key.first() && self.key == key
    }

    fn visit(&self, value: Value<'_>, columns: &mut [Column<'_>]) -> PyResult<()> {
        if value.kind() == Type::Null {
            return Ok(());
        }
        for column in &self.columns {
            columns[*column].put(value.json().0)?;
        }
        if self.next.is_empty() {
            return Ok(());
        }
        if let Some(each) = self.next.iter().find(|next| next.key == EACH_ITEM) {
            value.items().try_for_each(|item| each.visit(item, columns))?;
        }
        for (key, member) in value.members().filter(|(key, _)| *key != EACH_ITEM) {
            if let Some(next) = self.next.iter().find(|next| next.is_at(key)) {
                next.visit(member, columns)?;
            }
        }
        Ok(())
    }
}

struct Column<'py> {
    cells: Bound<'py, PyList>,
    /// Whether the path has a `*`, which makes each cell a list.
    has_lists: bool,
    /// The current line's cell.
    cell: Option<Object<'py>>,
    /// The previous value. Members often repeat from line to line, and then share one object.
    last: Option<Bound<'py, PyBytes>>,
}

impl<'py> Column<'py> {
    fn new(py: Python<'py>, path: &str) -> PyResult<Self> {
        let has_lists = path.split('.').any(|key| key.as_bytes() == EACH_ITEM);
        Ok(Self { cells: values::list(py, [])?, has_lists, cell: None, last: None })
    }

    fn put(&mut self, json: &[u8]) -> PyResult<()> {
        let py = self.cells.py();
        let bytes = match self.last.take().filter(|last| last.as_bytes() == json) {
            Some(last) => last,
            None => values::bytes(py, json)?.cast_into()?,
        };
        let bytes = self.last.insert(bytes).clone().into_any();
        match &self.cell {
            Some(list) if self.has_lists => list.cast::<PyList>()?.append(bytes)?,
            None if self.has_lists => self.cell = Some(values::list(py, [Ok(bytes)])?.into_any()),
            _ => self.cell = Some(bytes),
        }
        Ok(())
    }

    fn end_row(&mut self, rows: usize) -> PyResult<()> {
        if self.last.is_none() {
            return Ok(());
        }
        (self.cells.len() + 1..rows).try_for_each(|_| self.cells.append(self.cells.py().None()))?;
        self.cells.append(self.cell.take())
    }
}
