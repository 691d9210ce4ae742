//! `RepeatedEvents`: answers for the events of a stream that only add text.
//! Python counterpart: `exchange/chunks.py`, whose `ChunkReader` extends it and reads the others.

use chatcodec_core::json::{Json, Type, leading_string};
use chatcodec_core::memory::Buffer;
use chatcodec_core::streams::template::{Layout, Match, Template};
use chatcodec_core::streams::writer::EventWriter;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use crate::ffi::calls::{attribute, call, catch_panics};
use crate::ffi::classes::SlotsClass;
use crate::ffi::{Object, values};
use crate::{from_python, text};

static DELTA: PyOnceLock<SlotsClass<5>> = PyOnceLock::new();

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<RepeatedEvents>()
}

/// What the caller gets for each event that matches.
enum Answer {
    /// A `Delta` with the event's text, and this kind, index, id and name.
    Delta(&'static SlotsClass<5>, [Py<PyAny>; 4]),
    Bytes(EventWriter),
}

impl Answer {
    /// `example` is a `Delta`, a `PieceTemplate`, or the bytes of an event that was passed on.
    fn like(example: &Object<'_>) -> PyResult<Option<Self>> {
        if let Ok(event) = example.cast::<PyBytes>() {
            return Ok(EventWriter::forwarding(event.as_bytes()).map(Self::Bytes));
        }
        if example.is_instance_of::<PyTuple>() {
            type Bytes<'py> = Bound<'py, PyBytes>;
            let (before, after, counter, headers): (Bytes, Bytes, _, Option<Bytes>) =
                example.extract()?;
            let around = [before.as_bytes(), after.as_bytes()];
            let headers = headers.as_ref().map(Bytes::as_bytes);
            return Ok(EventWriter::around_text(around, counter, headers).map(Self::Bytes));
        }
        let slots = ["text", "kind", "index", "id", "name"];
        let check_class = || SlotsClass::new(example.get_type().into_any(), slots);
        let class = DELTA.get_or_try_init(example.py(), check_class)?;
        Ok(class.read(example).map(|[_, rest @ ..]| Self::Delta(class, rest.map(Bound::unbind))))
    }
}

/// The events that have matched since Python last took them.
#[derive(Default)]
struct Matched {
    count: usize,
    /// Their joined text, in canonical form.
    text: Buffer,
    last_payload: Buffer,
}

impl Matched {
    #[inline(always)]
    fn add(&mut self, found: &Match<'_>) {
        self.count += 1;
        self.text.extend_from_slice(found.text.bytes());
        self.last_payload.clear();
        self.last_payload.extend_from_slice(found.payload);
    }
}

#[pyclass(subclass, module = "chatcodec._native")]
#[derive(Default)]
struct RepeatedEvents {
    learned: Option<(Template, Answer)>,
    matched: Matched,
    /// The start of an event that the last chunk cut.
    cut: Buffer,
    piece: Buffer,
    output: Buffer,
}

impl RepeatedEvents {
    /// The chunk behind the start of its first event, if that was kept.
    #[inline(always)]
    fn after_cut<'py>(&mut self, py: Python<'py>, chunk: &[u8]) -> PyResult<Option<Object<'py>>> {
        if self.cut.is_empty() || chunk.is_empty() {
            return Ok(None);
        }
        let mut joined = std::mem::take(&mut self.cut);
        joined.extend_from_slice(chunk);
        values::bytes(py, &joined).map(Some)
    }

    /// The answer for the events that `data` starts with, and how many bytes were taken.
    #[inline]
    fn answer<'py>(&mut self, py: Python<'py>, data: &[u8]) -> PyResult<(Object<'py>, usize)> {
        let (answer, at) = self.answer_whole(py, data)?;
        if self.learned.as_ref().is_some_and(|(template, _)| template.is_cut_event(&data[at..])) {
            self.cut.extend_from_slice(&data[at..]);
            return Ok((answer, data.len()));
        }
        Ok((answer, at))
    }

    #[inline(always)]
    fn answer_whole<'py>(
        &mut self,
        py: Python<'py>,
        data: &[u8],
    ) -> PyResult<(Object<'py>, usize)> {
        let Self { learned, matched, piece, output, .. } = self;
        let Some((template, answer)) = learned else { return Ok((values::none(py), 0)) };
        let mut at = 0;
        match answer {
            Answer::Bytes(writer) => {
                output.clear();
                while let Some(found) = template.find(&data[at..], piece) {
                    writer.write(&found, output);
                    matched.add(&found);
                    at += found.length;
                }
                Ok((values::bytes(py, output)?, at))
            }
            Answer::Delta(class, others) => {
                let (mut first, mut more) = (None, Buffer::new());
                while let Some(found) = template.find(&data[at..], piece) {
                    let [kind, index, id, name] = others.each_ref().map(|it| it.bind(py).clone());
                    let delta =
                        class.make(py, [text::string(py, found.text)?, kind, index, id, name])?;
                    match first {
                        None => first = Some(delta),
                        Some(_) => more.push(delta),
                    }
                    matched.add(&found);
                    at += found.length;
                }
                let length = usize::from(first.is_some()) + more.len();
                Ok((values::tuple(py, length, first.into_iter().chain(more).map(Ok))?, at))
            }
        }
    }
}

/// Empty for any other type, which is left to Python.
#[inline(always)]
fn bytes_of<'a>(chunk: &'a Object<'_>) -> &'a [u8] {
    chunk.cast::<PyBytes>().map_or(b"", |chunk| chunk.as_bytes())
}

#[pymethods]
impl RepeatedEvents {
    #[new]
    #[pyo3(signature = (*_arguments, **_keywords))]
    fn new(_arguments: &Bound<'_, PyTuple>, _keywords: Option<&Bound<'_, PyDict>>) -> Self {
        Self::default()
    }

    /// Take the next bytes of the HTTP body, cut anywhere. `b""` ends it.
    #[pyo3(name = "_feed_chunk")]
    fn feed_chunk<'py>(this: &Bound<'py, Self>, chunk: &Object<'py>) -> PyResult<Object<'py>> {
        let py = this.py();
        catch_panics(|| {
            let mut events = this.try_borrow_mut()?;
            let joined = events.after_cut(py, bytes_of(chunk))?;
            let chunk = joined.as_ref().unwrap_or(chunk);
            let data = bytes_of(chunk);
            let (answer, at) = events.answer(py, data)?;
            drop(events);
            if at == data.len() && at > 0 {
                return Ok(answer);
            }
            call(&attribute(this, c"_feed_rest")?, [chunk, &values::int(py, at)?, &answer])
        })
    }

    #[pyo3(name = "_match", signature = (data, start, /))]
    fn find<'py>(&mut self, py: Python<'py>, data: &[u8], start: usize) -> PyResult<Object<'py>> {
        catch_panics(|| {
            let (answer, length) = self.answer(py, data.get(start..).unwrap_or_default())?;
            values::tuple(py, 2, [Ok(answer), values::int(py, start + length)])
        })
    }

    #[pyo3(name = "_learn", signature = (frame, path, changing, is_call, answer, /))]
    fn learn(
        &mut self,
        frame: &[u8],
        path: &Object<'_>,
        changing: &Object<'_>,
        is_call: bool,
        answer: &Object<'_>,
    ) -> PyResult<bool> {
        catch_panics(|| {
            let (mut steps, mut keys) = (Buffer::new(), Buffer::new());
            from_python::encode(path, &mut steps)?;
            from_python::encode(changing, &mut keys)?;
            let layout = Layout { text_path: Json(&steps), changing_keys: Json(&keys), is_call };
            let are_lists = [&steps, &keys].iter().all(|json| Json(json).kind() == Type::Array);
            let template = are_lists.then(|| Template::of(frame, layout)).flatten();
            self.learned = template.zip(Answer::like(answer)?);
            Ok(self.learned.is_some())
        })
    }

    /// End the template. Returns the last event's JSON, the joined text, the number of events, and
    /// the start of one that was cut.
    #[pyo3(name = "_take_matched")]
    fn take_matched<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        catch_panics(|| {
            let Self { matched: Matched { count, text, last_payload }, cut, .. } =
                std::mem::take(self);
            let quoted = Buffer::concat(&[b"\"", &text, b"\""]);
            let joined = text::string(py, leading_string(&quoted));
            let (last, cut) = (values::bytes(py, &last_payload), values::bytes(py, &cut));
            values::tuple(py, 4, [last, joined, values::int(py, count), cut])
        })
    }
}
