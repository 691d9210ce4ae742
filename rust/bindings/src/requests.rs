//! Reads a client's request, and translates tools' definitions.
//! Python counterparts: `exchange/request_reader.py` and `codec/tool_specs.py`.

use chatcodec_core::declarations::fields::Declaration;
use chatcodec_core::formats::decode::read_request as read_messages;
use chatcodec_core::formats::table::provider_named;
use chatcodec_core::formats::tools::{self, Function, MAX_TOOLS_DEPTH};
use chatcodec_core::json::tape::{Tape, Value};
use chatcodec_core::json::{Json, Type, leading_string};
use chatcodec_core::memory::Buffer;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyType};

use crate::documents::to_list;
use crate::fast_path::MaybeObject;
use crate::ffi::calls::catch_panics;
use crate::ffi::{Object, values};
use crate::serialized::Serialized;
use crate::{from_python, text, to_python};

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_request, module)?)?;
    module.add_function(wrap_pyfunction!(translate_tools, module)?)
}

fn declaration_of(format: &str) -> Option<&'static Declaration> {
    provider_named(format.as_bytes()).map(|provider| &provider.rules.declared)
}

#[pyfunction]
#[pyo3(signature = (data, list_class, format, target, /))]
fn read_request<'py>(
    data: &[u8],
    list_class: &Bound<'py, PyType>,
    format: &str,
    target: &str,
) -> MaybeObject<'py> {
    let py = list_class.py();
    catch_panics(|| {
        let (Some(provider), Ok(tape)) = (provider_named(format.as_bytes()), Tape::read(data))
        else {
            return Ok(None);
        };
        let Ok(request) = read_messages(tape.root(), provider, data.len()) else { return Ok(None) };
        let source = &provider.rules.declared;
        let list = source.tools_path.iter().try_fold(tape.root(), |outer, key| outer.get(key));
        let translated = list.zip(declaration_of(target)).and_then(|(list, target)| {
            let functions = tools::read_all(list, Some(source), target)?;
            Some(serialized_tools(py, &functions, target, data.len()))
        });
        let parameters = dict_of(py, request.parameters.into_iter(), source.tools_path);
        let translated = translated.unwrap_or_else(|| Ok(values::none(py)));
        values::tuple(py, 3, [to_list(list_class, request.messages), parameters, translated])
            .map(Some)
    })
}

/// The members as a dict, in which a list of tools at `tools_path` stays serialized.
fn dict_of<'py, 't>(
    py: Python<'py>,
    members: impl Iterator<Item = (&'t [u8], Value<'t>)>,
    tools_path: &[&str],
) -> PyResult<Object<'py>> {
    let (dict, mut quoted) = (values::dict(py)?, Buffer::new());
    for (key, value) in members {
        let path = tools_path.split_first().filter(|(first, _)| first.as_bytes() == key);
        let item = match (path, value.kind()) {
            (Some((_, [])), Type::Array)
                if !value.is_empty() && !value.nests_deeper_than(MAX_TOOLS_DEPTH + 1) =>
            {
                let mut json = Buffer::new();
                value.write(&mut json);
                Serialized::object(py, json)
            }
            (Some((_, rest @ [_, ..])), Type::Object) => {
                dict_of(py, value.members().collect::<Buffer<_>>().into_iter(), rest)
            }
            _ => to_python::value(py, value.json()),
        };
        quoted.clear();
        quoted.push_all(&[b"\"", key, b"\""]);
        dict.set_item(text::key(py, leading_string(&quoted))?, item?)?;
    }
    Ok(dict.into_any())
}

#[pyfunction]
#[pyo3(signature = (tools, format, /))]
fn translate_tools<'py>(tools: &Bound<'py, PyList>, format: &str) -> MaybeObject<'py> {
    let py = tools.py();
    let Some(target) = declaration_of(format) else { return Ok(None) };
    catch_panics(|| {
        from_python::with_tape(tools, |tape| {
            let list = tape.root();
            if let Some(functions) = tools::read_all(list, None, target) {
                return serialized_tools(py, &functions, target, list.json().0.len());
            }
            let each = list.items().map(|definition| one_as_data(py, definition, target));
            Ok(values::list(py, each)?.into_any())
        })
    })
}

/// The target's serialized list, and the names. `size` is that of the input, to reserve memory.
fn serialized_tools<'py>(
    py: Python<'py>,
    functions: &[Function<'_>],
    target: &Declaration,
    size: usize,
) -> PyResult<Object<'py>> {
    let mut json = Buffer::with_capacity(size.min(functions.len() * 2048) + functions.len() * 48);
    tools::write_list(functions, target, &mut json);
    values::tuple(py, 2, [Serialized::object(py, json), names_of(py, functions)])
}

/// As `serialized_tools`, decoded, for one definition. `None` unless its functions are plain.
fn one_as_data<'py>(
    py: Python<'py>,
    definition: Value<'_>,
    target: &Declaration,
) -> PyResult<Object<'py>> {
    let (mut functions, mut json) = (Buffer::new(), Buffer::new());
    if tools::read(definition, None, target, &mut functions).is_none() {
        return Ok(values::none(py));
    }
    tools::write_list(&functions, target, &mut json);
    values::tuple(py, 2, [to_python::value(py, Json(&json)), names_of(py, &functions)])
}

fn names_of<'py>(py: Python<'py>, functions: &[Function<'_>]) -> PyResult<Object<'py>> {
    values::tuple(py, functions.len(), functions.iter().map(|it| text::string(py, it.name)))
}
