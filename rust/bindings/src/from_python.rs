//! Serializes Python values to JSON in canonical form. Python counterpart: `_pure/write.py`.

use std::cell::Cell;

use chatcodec_core::error::{Error, Kind};
use chatcodec_core::formats::tools::MAX_TOOLS_DEPTH;
use chatcodec_core::json::Type;
use chatcodec_core::json::normalize::normalize;
use chatcodec_core::json::number::push_float;
use chatcodec_core::json::tape::Tape;
use chatcodec_core::json::tape::encoder::{Encoder, Unclosed};
use chatcodec_core::json::text::Points;
use chatcodec_core::limits::{MAX_DEPTH, MAX_DIGITS, TOO_DEEP, TOO_MANY_DIGITS};
use chatcodec_core::memory::Buffer;
use pyo3::exceptions::PyRecursionError;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMemoryView, PyString, PyTuple,
};

use crate::ffi::calls::{attribute, call, imported, is_instance};
use crate::ffi::{borrowing, strings, values};
use crate::serialized::Serialized;
use crate::{errors, scratch};

/// Write `value` to the empty `out`, or raise `EncodeError` with the path of what is not JSON.
pub fn encode(value: &Bound<'_, PyAny>, out: &mut Buffer) -> PyResult<()> {
    write(value, MAX_DEPTH, out).map_err(|failure| match *failure.0 {
        Cause::Raised(error) => error,
        Cause::Refused(error, advice) => errors::encode_error(value.py(), &error, advice),
    })
}

/// As `encode`, but for a value that is not JSON it returns false instead of raising.
#[inline]
pub fn try_encode(value: &Bound<'_, PyAny>, out: &mut Buffer) -> PyResult<bool> {
    try_encode_within(value, MAX_DEPTH, out)
}

/// As `try_encode`, and false too for a value that may nest deeper than `max_depth`.
#[inline]
pub fn try_encode_within(
    value: &Bound<'_, PyAny>,
    max_depth: usize,
    out: &mut Buffer,
) -> PyResult<bool> {
    is_json(write(value, max_depth, out))
}

/// Lend `work` the value's tape, unless the value is not JSON.
pub fn with_tape<T>(
    value: &Bound<'_, PyAny>,
    work: impl FnOnce(&Tape<'_>) -> PyResult<T>,
) -> PyResult<Option<T>> {
    scratch::with_bytes(value.py(), |json| {
        let mut writer = Writer::<true>::new(json, MAX_DEPTH);
        if !is_json(writer.document(value))? {
            return Ok(None);
        }
        if writer.keys_may_repeat || writer.has_serialized {
            return Tape::read(writer.out.written()).ok().as_ref().map(work).transpose();
        }
        writer.out.into_tape(writer.deepest).as_ref().map(work).transpose()
    })
}

#[inline(always)]
fn is_json(written: WriteResult) -> PyResult<bool> {
    match written.map_err(|failure| *failure.0) {
        Err(Cause::Raised(error)) => Err(error),
        written => Ok(written.is_ok()),
    }
}

fn write(value: &Bound<'_, PyAny>, max_depth: usize, out: &mut Buffer) -> WriteResult {
    let mut writer = Writer::<false>::new(out, max_depth);
    writer.document(value)?;
    if writer.keys_may_repeat {
        normalize(&std::mem::take(out), out)?;
    }
    Ok(())
}

struct Failure(Box<Cause>);

enum Cause {
    Raised(PyErr),
    /// The value is not JSON. The string is advice for the user, and may be empty.
    Refused(Error, &'static str),
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(Box::new(Cause::Raised(error)))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(Box::new(Cause::Refused(error, "")))
    }
}

impl Failure {
    fn map_error(self, add_step: impl FnOnce(Error) -> Error) -> Self {
        Self(Box::new(match *self.0 {
            Cause::Refused(error, advice) => Cause::Refused(add_step(error), advice),
            raised @ Cause::Raised(_) => raised,
        }))
    }
}

type WriteResult<T = ()> = Result<T, Failure>;

struct Writer<'a, const RECORDS: bool> {
    out: Encoder<'a, RECORDS>,
    max_depth: usize,
    deepest: usize,
    /// Whether a `Serialized` was copied, whose children have no nodes.
    has_serialized: bool,
    /// The addresses of the open containers, to detect cycles. The outermost is kept apart, so that
    /// a flat value needs no allocation.
    outermost: Option<usize>,
    parents: Buffer<usize>,
    /// Whether the output must be checked for repeated keys. Keys that differ in Python can be
    /// equal in JSON, such as a character and its surrogate pair.
    keys_may_repeat: bool,
    stack: StackClaim,
}

thread_local! {
    /// The sum of this thread's claims.
    static CLAIMED_LEVELS: Cell<usize> = const { Cell::new(0) };
}

/// The levels of nesting that a writer had open when it ran Python code. That code may start
/// another writer, and Python's recursion limit does not count the stack that each one uses.
struct StackClaim(usize);

impl StackClaim {
    fn raise_to(&mut self, levels: usize) -> PyResult<()> {
        let more = levels.saturating_sub(self.0);
        self.0 += more;
        CLAIMED_LEVELS.set(CLAIMED_LEVELS.get() + more);
        if CLAIMED_LEVELS.get() > 4 * MAX_DEPTH {
            return Err(PyRecursionError::new_err("too much recursion while encoding JSON"));
        }
        Ok(())
    }
}

impl Drop for StackClaim {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0 > 0 {
            CLAIMED_LEVELS.set(CLAIMED_LEVELS.get() - self.0);
        }
    }
}

impl<'a, const RECORDS: bool> Writer<'a, RECORDS> {
    #[inline(always)]
    fn new(out: &'a mut Buffer, max_depth: usize) -> Self {
        Self {
            out: Encoder::new(out),
            max_depth,
            deepest: 0,
            has_serialized: false,
            outermost: None,
            parents: Buffer::new(),
            keys_may_repeat: false,
            stack: StackClaim(0),
        }
    }

    #[inline(always)]
    fn document(&mut self, value: &Bound<'_, PyAny>) -> WriteResult {
        self.other_value(value).map(|()| self.out.finish())
    }

    #[inline(always)]
    fn value(&mut self, value: &Bound<'_, PyAny>) -> WriteResult {
        match strings::exact_ascii(value) {
            Some(text) => self.out.ascii(text, b','),
            None => self.other_value(value)?,
        }
        Ok(())
    }

    fn other_value(&mut self, value: &Bound<'_, PyAny>) -> WriteResult {
        if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.dict(dict)?;
        } else if let Ok(text) = value.cast::<PyString>() {
            self.string(text, b',')?;
        } else if value.is_none() {
            self.copy(Type::Null, b"null");
        } else if let Ok(list) = value.cast::<PyList>() {
            self.array(value, list.iter())?;
        } else if let Ok(flag) = value.cast::<PyBool>() {
            self.copy(Type::Boolean, if flag.is_true() { b"true" } else { b"false" });
        } else if let Ok(integer) = value.cast::<PyInt>() {
            self.integer(integer)?;
        } else if let Ok(float) = value.cast::<PyFloat>() {
            self.float(float.value())?;
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            self.array(value, tuple.iter())?;
        } else if let Ok(serialized) = value.cast_exact::<Serialized>() {
            self.serialized(serialized.get())?;
        } else {
            self.mapping(value)?;
        }
        Ok(())
    }

    /// Call this before anything that may run Python code, which may change an open dict.
    fn before_python(&mut self) -> PyResult<()> {
        self.keys_may_repeat = true;
        self.stack.raise_to(self.parents.len())
    }

    #[inline(always)]
    fn copy(&mut self, kind: Type, json: &[u8]) {
        self.out.other(kind, |out| out.extend_from_slice(json));
    }

    #[inline(never)]
    fn string(&mut self, text: &Bound<'_, PyString>, separator: u8) -> PyResult<()> {
        match strings::points(text)? {
            Points::Ascii(ascii) => self.out.ascii(ascii, separator),
            points => {
                scratch::with_transcoder(text.py(), |it| self.out.string(points, it, separator));
            }
        }
        Ok(())
    }

    fn integer(&mut self, value: &Bound<'_, PyInt>) -> WriteResult {
        if let Some(small) = values::as_i64(value) {
            self.copy(Type::Number, itoa::Buffer::new().format(small).as_bytes());
            return Ok(());
        }
        self.before_python()?;
        let int = value.py().get_type::<PyInt>();
        let smallest_too_long = PyInt::new(value.py(), 10).pow(MAX_DIGITS, value.py().None())?;
        if call(&attribute(&int, c"__abs__")?, [value])?.ge(smallest_too_long)? {
            return Err(Error::new(Kind::Limit, TOO_MANY_DIGITS).into());
        }
        let digits: String = call(&attribute(&int, c"__repr__")?, [value])?.extract()?;
        self.copy(Type::Number, digits.as_bytes());
        Ok(())
    }

    fn float(&mut self, value: f64) -> WriteResult {
        if !value.is_finite() {
            let found = if value.is_nan() { "NaN" } else { "infinity" };
            return Err(Error::invalid(format!("expected a finite number, found {found}")).into());
        }
        self.out.other(Type::Number, |out| push_float(value, out));
        Ok(())
    }

    fn serialized(&mut self, value: &Serialized) -> WriteResult {
        // The lists and objects around each definition add a few levels.
        if self.parents.len() + MAX_TOOLS_DEPTH + 8 >= self.max_depth {
            return Err(Error::new(Kind::Limit, TOO_DEEP).into());
        }
        self.has_serialized = true;
        self.copy(Type::Array, value.json().0);
        Ok(())
    }

    fn mapping(&mut self, mapping: &Bound<'_, PyAny>) -> WriteResult {
        self.before_python()?;
        if !is_instance(mapping, &imported(mapping.py(), c"collections.abc", c"Mapping")?)? {
            return Err(not_json(mapping)?);
        }
        let items = call(&attribute(mapping, c"items")?, [])?;
        let items = call(&mapping.py().get_type::<PyTuple>(), [&items])?;
        let pairs = items.cast::<PyTuple>().map_err(PyErr::from)?.iter().map(|pair| pair.extract());
        self.object(mapping, pairs.collect::<PyResult<Buffer<_>>>()?.into_iter())
    }

    fn dict(&mut self, dict: &Bound<'_, PyDict>) -> WriteResult {
        borrowing::with_items(dict, |items| self.object(dict, items))
    }

    fn array<'py>(
        &mut self,
        container: &Bound<'py, PyAny>,
        items: impl Iterator<Item = Bound<'py, PyAny>>,
    ) -> WriteResult {
        let node = self.open(container, b'[')?;
        for (index, item) in items.enumerate() {
            self.value(&item).map_err(|failure| failure.map_error(|error| error.in_item(index)))?;
        }
        self.close(node, b']');
        Ok(())
    }

    fn object<'py>(
        &mut self,
        container: &Bound<'py, PyAny>,
        members: impl Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    ) -> WriteResult {
        let node = self.open(container, b'{')?;
        for (key, item) in members {
            let start = self.out.written().len() + 1;
            match strings::exact_ascii(&key) {
                Some(name) => self.out.ascii(name, b':'),
                None => self.other_key(&key)?,
            }
            let end = self.out.written().len() - 2;
            self.value(&item).map_err(|failure| {
                failure.map_error(|error| error.in_key(&self.out.written()[start..end]))
            })?;
        }
        self.close(node, b'}');
        Ok(())
    }

    #[inline(never)]
    fn other_key(&mut self, key: &Bound<'_, PyAny>) -> WriteResult {
        let Ok(name) = key.cast::<PyString>() else {
            let found = key.get_type().name()?;
            return Err(Error::invalid(format!("expected a string key, found {found}")).into());
        };
        self.keys_may_repeat = true;
        Ok(self.string(name, b':')?)
    }

    #[inline(always)]
    fn open(&mut self, container: &Bound<'_, PyAny>, bracket: u8) -> WriteResult<Unclosed> {
        let address = container.as_ptr().addr();
        if self.outermost == Some(address) || self.parents.contains(&address) {
            return Err(Error::invalid("expected a JSON value, found a cycle").into());
        }
        if self.parents.len() + 1 == self.max_depth {
            return Err(Error::new(Kind::Limit, TOO_DEEP).into());
        }
        match self.outermost {
            None => self.outermost = Some(address),
            Some(_) => self.parents.push(address),
        }
        self.deepest = self.deepest.max(self.parents.len() + 1);
        Ok(self.out.open(bracket))
    }

    #[inline(always)]
    fn close(&mut self, node: Unclosed, bracket: u8) {
        self.parents.pop();
        self.out.close(node, bracket);
    }
}

#[cold]
fn not_json(value: &Bound<'_, PyAny>) -> PyResult<Failure> {
    let error =
        Error::invalid(format!("expected a JSON value, found {}", value.get_type().name()?));
    let is_bytes = value.is_instance_of::<PyBytes>()
        || value.is_instance_of::<PyByteArray>()
        || value.is_instance_of::<PyMemoryView>();
    let advice = if is_bytes { "put bytes in a Document, Image, Audio or Video part" } else { "" };
    Ok(Failure(Box::new(Cause::Refused(error, advice))))
}
