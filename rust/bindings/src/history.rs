//! Fast paths for operations on a list of messages, such as `check`, `repair` and `trim`.
//!
//! Each returns `None` if the list holds anything but this backend's messages.
//! Python counterparts: the functions of the same names in `history/`.

use chatcodec_core::history::repairing::{self, Repaired};
use chatcodec_core::history::sending::{Sent, as_sent};
use chatcodec_core::history::{fitting, problems, tokens, tool_counts, trimming};
use chatcodec_core::json::search;
use chatcodec_core::memory::Buffer;
use chatcodec_core::message::draft::Draft;
use chatcodec_core::message::record::Record;
use chatcodec_core::message::role::Role;
use chatcodec_core::message::usage::Usage;
use chatcodec_core::message::views::View;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyList, PyString};

use crate::fast_path::{FastResult, MaybeObject, attempt, or_decline};
use crate::ffi::calls::catch_panics;
use crate::ffi::gil::concurrency;
use crate::ffi::{Object, borrowing, values};
use crate::objects::lists;
use crate::objects::message::{attachment_of, record_of};
use crate::objects::registry::{Registry, new_message};
use crate::{scratch, text, to_python};

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(are_messages, module)?)?;
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(count_tools, module)?)?;
    module.add_function(wrap_pyfunction!(estimates, module)?)?;
    module.add_function(wrap_pyfunction!(fits_whole, module)?)?;
    module.add_function(wrap_pyfunction!(indexes_containing, module)?)?;
    module.add_function(wrap_pyfunction!(outline, module)?)?;
    module.add_function(wrap_pyfunction!(for_model, module)?)?;
    module.add_function(wrap_pyfunction!(oldest_fitting, module)?)?;
    module.add_function(wrap_pyfunction!(repair, module)?)?;
    module.add_function(wrap_pyfunction!(tail_from, module)?)?;
    module.add_function(wrap_pyfunction!(total_usage, module)?)
}

/// Call `work` with a snapshot of the list's items, and a view of each message.
#[inline(always)]
pub fn with_views<'py>(
    list: &Bound<'py, PyList>,
    work: impl FnOnce(&[Object<'py>], &[View<'_>]) -> FastResult<Object<'py>>,
) -> MaybeObject<'py> {
    catch_panics(|| {
        attempt(|| {
            let items = borrowing::snapshot(list)?;
            let mut views = Buffer::with_capacity(items.len());
            for item in items.as_slice() {
                views.push(or_decline(record_of(item))?.view());
            }
            work(items.as_slice(), &views)
        })
    })
}

fn build(py: Python<'_>, draft: &Draft<'_>) -> chatcodec_core::error::Result<Record> {
    scratch::builder(py).build(draft, concurrency(py))
}

#[pyfunction]
#[pyo3(signature = (items, /))]
fn are_messages(items: &Bound<'_, PyList>) -> bool {
    lists::are_messages(items)
}

#[pyfunction]
#[pyo3(signature = (messages, text, /))]
fn indexes_containing<'py>(messages: &Bound<'py, PyList>, text: &[u8]) -> MaybeObject<'py> {
    with_views(messages, |_, views| {
        let found = search::indexes_containing(views.iter().map(|view| view.json().0), text);
        let indexes = found.into_iter().map(|index| values::int(messages.py(), index));
        Ok(values::list(messages.py(), indexes)?.into_any())
    })
}

/// Each problem's `index`, `call_id` and `kind`.
#[pyfunction]
#[pyo3(signature = (messages, /))]
fn check<'py>(messages: &Bound<'py, PyList>) -> MaybeObject<'py> {
    let py = messages.py();
    with_views(messages, |_, views| {
        let found = problems::check(views).into_iter().map(|problem| {
            let kind = PyString::from_bytes(py, problem.kind.as_bytes()).map(Bound::into_any);
            let call_id = text::optional_string(py, problem.call_id);
            values::tuple(py, 3, [values::int(py, problem.index), call_id, kind])
        });
        Ok(values::list(py, found)?.into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (messages, /))]
fn count_tools<'py>(messages: &Bound<'py, PyList>) -> MaybeObject<'py> {
    let py = messages.py();
    with_views(messages, |_, views| {
        let (counts, open_calls) = (tool_counts::count_tools(views), values::dict(py)?);
        for (call, _) in counts.calls.iter().filter(|(_, is_open)| *is_open) {
            open_calls.set_item(text::optional_string(py, call.id)?, text::key(py, call.name)?)?;
        }
        let called = values::list(py, counts.calls.iter().map(|(it, _)| text::key(py, it.name)))?;
        let failed =
            values::list(py, counts.failed.iter().map(|it| text::optional_string(py, *it)))?;
        Ok(values::tuple(
            py,
            3,
            [called.into_any(), failed.into_any(), open_calls.into_any()].map(Ok),
        )?)
    })
}

#[pyfunction]
#[pyo3(signature = (messages, /))]
fn repair<'py>(messages: &Bound<'py, PyList>) -> MaybeObject<'py> {
    let py = messages.py();
    with_views(messages, |items, views| {
        let Some(repaired) = repairing::repair(views, |draft| build(py, draft))? else {
            return Ok(values::list(py, items.iter().cloned().map(Ok))?.into_any());
        };
        let objects = repaired.into_iter().map(|message| match message {
            Repaired::Kept(index) => Ok(items[index].clone()),
            Repaired::Changed(index, record) => {
                new_message(py, record, attachment_of(&items[index]))
            }
            Repaired::Added(record) => new_message(py, record, None),
        });
        Ok(values::list(py, objects)?.into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (messages, /))]
fn for_model<'py>(messages: &Bound<'py, PyList>) -> MaybeObject<'py> {
    let py = messages.py();
    with_views(messages, |items, views| {
        let list = values::list(py, [])?;
        for ((item, view), sent) in items.iter().zip(views).zip(as_sent(views)) {
            match sent {
                Sent::No => {}
                Sent::Unchanged => list.append(item)?,
                Sent::AsReply => {
                    let parts: Buffer<_> = view.parts().iter().collect();
                    let reply = Draft { role: Role::Assistant.json_str(), ..view.draft(&parts) };
                    list.append(new_message(py, build(py, &reply)?, attachment_of(item))?)?;
                }
            }
        }
        Ok(list.into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (messages, messages_left, tokens_left, /))]
fn oldest_fitting<'py>(
    messages: &Bound<'py, PyList>,
    messages_left: f64,
    tokens_left: f64,
) -> MaybeObject<'py> {
    with_views(messages, |_, views| {
        let start = or_decline(trimming::oldest_fitting(views, messages_left, tokens_left))?;
        Ok(values::int(messages.py(), start)?)
    })
}

#[pyfunction]
#[pyo3(signature = (messages, max_tokens, /))]
fn fits_whole<'py>(messages: &Bound<'py, PyList>, max_tokens: f64) -> MaybeObject<'py> {
    with_views(messages, |_, views| {
        let fits = fitting::fits_whole(views, max_tokens);
        Ok(PyBool::new(messages.py(), fits).to_owned().into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (messages, /))]
fn outline<'py>(messages: &Bound<'py, PyList>) -> MaybeObject<'py> {
    let py = messages.py();
    with_views(messages, |_, views| {
        let flags = fitting::outline(views).into_iter().map(|flag| values::int(py, flag));
        Ok(values::list(py, flags)?.into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (messages, /))]
fn estimates<'py>(messages: &Bound<'py, PyList>) -> MaybeObject<'py> {
    let py = messages.py();
    with_views(messages, |_, views| {
        let tokens = views.iter().map(|view| {
            tokens::estimate(*view).map_or(Ok(values::none(py)), |tokens| values::int(py, tokens))
        });
        Ok(values::list(py, tokens)?.into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (messages, start, /))]
fn tail_from<'py>(messages: &Bound<'py, PyList>, start: usize) -> MaybeObject<'py> {
    with_views(messages, |items, views| {
        let kept = trimming::tail_from(views, start).into_iter();
        Ok(values::list(messages.py(), kept.map(|index| Ok(items[index].clone())))?.into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (messages, /))]
fn total_usage<'py>(messages: &Bound<'py, PyList>) -> MaybeObject<'py> {
    let py = messages.py();
    with_views(messages, |_, views| {
        let mut each = views
            .iter()
            .filter(|view| view.role() == Role::Assistant)
            .filter_map(|view| view.usage());
        let total = or_decline(each.try_fold(Usage::default(), |total, more| total.plus(&more)))?;
        Ok(to_python::usage(py, Registry::get(py)?, &total)?)
    })
}
