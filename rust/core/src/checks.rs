//! Properties that hold for any bytes. The tests run them on generated input, and the fuzz
//! targets on whatever the fuzzer finds. Each panics if its property fails.

use crate::declarations::servers::Server;
use crate::error::Error;
use crate::formats::common::values::MaybeJson;
use crate::formats::plan::options::Options;
use crate::formats::rows::batch;
use crate::formats::rows::outputs::Documents;
use crate::formats::rows::split::split;
use crate::formats::rows::tables::MessageTable;
use crate::formats::table::{FRAMEWORKS, Format, PROVIDERS};
use crate::formats::write::output_buffer::OutputBuffer;
use crate::formats::{decode, tools};
use crate::history::repairing::{Repaired, repair};
use crate::history::{fitting, problems, tokens, trimming};
use crate::json::normalize::{Reader, normalize};
use crate::json::simd::{Kernels, StrFlags};
use crate::json::tape::{Tape, Value};
use crate::json::text::{Transcoder, unescape};
use crate::json::{Json, Type, leading_string};
use crate::limits::MAX_FREE_DEPTH;
use crate::memory::{Arena, Buffer};
use crate::message::builder::Builder;
use crate::message::draft::Draft;
use crate::message::equality::{all_equal, comparison_form, equal, message_comparison_form};
use crate::message::layout::MessageFlags;
use crate::message::output::{Chunks, Output};
use crate::message::packer::Packer;
use crate::message::part::{Arguments, Body, Call, Part};
use crate::message::record::Record;
use crate::message::scan::Scanner;
use crate::message::uuid7::Concurrency;
use crate::message::views::{TextSegment, View};
use crate::message::{document, schema};
use crate::streams::frames::{Frame, write_binary};
use crate::streams::template::{Layout, Template};
use crate::streams::writer::EventWriter;

pub(crate) fn load(data: &[u8], is_format_named: bool) -> Option<Buffer<Record>> {
    Some(document::decode(data, is_format_named).ok()?.messages.into_records())
}

/// Every vector kernel gives the same result as its scalar version.
pub fn kernels(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let units: Vec<u16> = data.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    let utf16: Vec<u16> = text.encode_utf16().collect();
    let escape_unit = |unit: &u16| match u8::try_from(*unit) {
        Ok(byte @ ..0x80) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let ascii_only: String = utf16.iter().map(escape_unit).collect();
    let mut stored = Buffer::new();
    Kernels::SCALAR.escape(data, &mut stored);
    let nested = Buffer::concat(&[b"[{\"", &stored, b"\":[[],\"", &stored, b"\"]},[]],[", data]);
    let after_plain = Buffer::concat(&[&[b'a'; 300], data, &[b'a'; 64]]);
    let results = |kernels: Kernels| {
        let [mut escaped, mut unescaped, mut narrowed, mut normalized] =
            [const { Buffer::new() }; 4];
        let mut widened = Buffer::new();
        kernels.escape(data, &mut escaped);
        let read = [
            kernels.unescape(&stored, &mut unescaped),
            kernels.widen(text.as_bytes(), &mut widened),
            kernels.narrow(&units, &mut narrowed),
            kernels.narrow(&utf16, &mut narrowed),
            kernels.normalize(data, &mut normalized),
            kernels.normalize(ascii_only.as_bytes(), &mut normalized),
        ];
        let stops = [
            kernels.scan(data, 0),
            kernels.scan(data, 1),
            kernels.scan(&stored, 0),
            kernels.scan(&after_plain, 0),
        ];
        let extents = [kernels.extent(&nested), kernels.extent(&nested[1..])];
        let digits: Vec<_> =
            data.iter().map(|byte| kernels.are_base64_digits(&[*byte; 32])).collect();
        let base64 = (kernels.are_base64_digits(data), digits);
        (escaped, unescaped, narrowed, normalized, widened, read, stops, extents, base64)
    };
    let expected = results(Kernels::SCALAR);
    for kernels in Kernels::available() {
        assert_eq!(results(kernels), expected, "{}", kernels.name());
    }
}

/// A tape accepts what `normalize` does, and refuses the rest with the same error.
pub fn tape(data: &[u8]) {
    let mut canonical = Buffer::new();
    match (Tape::read(data), normalize(data, &mut canonical)) {
        (Ok(tape), Ok(())) => agrees(tape.root(), Json(&canonical), 0),
        (tape, other) => assert_eq!(format!("{:?}", tape.err()), format!("{:?}", other.err())),
    }
}

/// A value on a tape matches what a walk through its canonical form finds.
fn agrees(value: Value<'_>, json: Json<'_>, depth: usize) {
    assert_eq!((value.json(), value.kind()), (json, json.kind()));
    assert_eq!(value.nests_deeper_than(2), json.nests_deeper_than(2));
    assert_eq!(value.locate(Error::invalid("")).steps().count(), depth);
    match json.kind() {
        Type::String => assert_eq!(value.as_string(), Some(json.string())),
        Type::Array => {
            assert_eq!(value.items().count(), json.items().count());
            value.items().zip(json.items()).for_each(|(item, json)| agrees(item, json, depth + 1));
        }
        Type::Object => {
            let mut keys = std::collections::HashSet::new();
            assert_eq!(value.members().count(), json.members().count());
            for ((key, member), (name, json)) in value.members().zip(json.members()) {
                assert!(key == name && keys.insert(key));
                agrees(member, json, depth + 1);
                let taken = value.take(std::str::from_utf8(key).expect("a key is UTF-8"));
                assert_eq!(taken.map(Value::json), (json.kind() != Type::Null).then_some(json));
            }
            assert_eq!(value.rest().count(), 0);
        }
        _ => {}
    }
}

/// A message's own draft builds the same bytes. Its parts, reordered and mixed with those of other
/// messages, build a message that loads again and gives those parts back.
pub fn builder(data: &[u8]) {
    let Some(records) = load(data, true) else { return };
    let (mut builder, mut packer) = (Builder::new(), Packer::new(b""));
    let (mut built, mut parts) = (Vec::new(), Vec::new());
    for record in records.iter().take(8) {
        let own: Vec<_> = record.view().parts().iter().collect();
        let same = builder
            .build(&record.view().draft(&own), Concurrency::MultiThread)
            .expect("it is valid");
        assert_eq!(same.bytes(), record.bytes());
        parts.extend(own);
        let turn = record.bytes().len() % parts.len().max(1);
        parts.rotate_left(turn);
        let draft = record.view().draft(&parts);
        let Ok(mixed) = builder.build(&draft, Concurrency::MultiThread) else { continue };
        assert!(mixed.view().parts().iter().eq(parts.iter().copied()));
        packer.add(&draft).expect("it was built once");
        built.push(mixed);
    }
    let together = packer.finish().into_records();
    assert!(together.iter().map(Record::bytes).eq(built.iter().map(Record::bytes)));
    reloads_unchanged(&built);
    reloads_unchanged(&together);
}

/// A repaired history has nothing left to repair, and the token estimate stays within its bound.
pub fn history(data: &[u8]) {
    let Some(records) = load(data, true) else { return };
    let mut builder = Builder::new();
    let mut build = |draft: &Draft<'_>| builder.build(draft, Concurrency::MultiThread);
    let views: Vec<_> = records.iter().map(Record::view).collect();
    let repaired = repair(&views, &mut build).expect("its messages are small");
    let views = repaired.as_ref().map_or_else(
        || views.clone(),
        |repaired| {
            let viewed = repaired.iter().map(|message| match message {
                Repaired::Kept(index) => views[*index],
                Repaired::Changed(_, record) | Repaired::Added(record) => record.view(),
            });
            viewed.collect()
        },
    );
    assert!(problems::check(&views).iter().all(|problem| problem.kind == "invalid_arguments"));
    assert!(repair(&views, &mut build).expect("they are small").is_none());
    for view in &views {
        assert!(
            tokens::upper_bound(*view).is_none_or(|most| tokens::estimate(*view) <= Some(most))
        );
    }
    assert_eq!(fitting::outline(&views).len(), views.len());
    let start = trimming::oldest_fitting(&views, f64::INFINITY, 60.0).unwrap_or(0);
    assert!(trimming::tail_from(&views, start).is_sorted());
}

/// What the fast path accepts, the slow path accepts too, leaves as it is, and indexes alike.
pub fn scanner(data: &[u8]) {
    let mut scanner = Scanner::default();
    let Some(layout) = scanner.message(data) else { return };
    let message = &data[..layout.length as usize];
    let (tape, mut stored, mut entries) = (Tape::of(Json(message)), Buffer::new(), Buffer::new());
    let built =
        schema::push_message(tape.root(), true, &mut stored, &mut entries).expect("a message");
    assert_eq!((&*stored, &entries), (message, &scanner.entries));
    let [found, built] =
        [layout, built].map(|layout| Record::in_own_block(message, layout, &entries));
    assert_eq!(facts(found.view()), facts(built.view()));
    views(found.view());
}

/// Describes everything that a message's layout and index say, so that two can be compared.
fn facts(message: View<'_>) -> String {
    let flags = [MessageFlags::SURROGATE, MessageFlags::COMPACTION, MessageFlags::INSTRUCTIONS]
        .map(|flag| message.has(flag));
    let parts: Vec<_> = message.parts().iter().collect();
    let shape = (message.role(), message.is_plain(), message.simple_text());
    format!("{flags:?} {shape:?} {:?} {:?}", message.draft(&parts), message.usage())
}

/// What loads can be read and saved, and loads again to the same bytes. An error has a location.
pub fn round_trip(data: &[u8]) {
    spaced_opening(data);
    match document::decode(data, true) {
        Ok(first) => reloads_unchanged(&first.messages.into_records()),
        Err(error) => assert!(error.offset() <= data.len() && error.path().starts_with('$')),
    }
}

/// The fast path in `message::spaced` gives the same bytes or error as the general reader.
fn spaced_opening(data: &[u8]) {
    let [quick, general] = [true, false].map(|quick| {
        let (mut reader, mut out) = (Reader::new(data), Buffer::from(&b"earlier,"[..]));
        let read = if quick { reader.message(&mut out) } else { reader.value(0, &mut out) };
        read.map(|()| (out, reader.at)).map_err(|error| format!("{error:?}"))
    });
    assert_eq!(quick, general);
}

/// Each provider's reader gives valid stored messages, and every writer accepts them.
pub fn providers(data: &[u8]) {
    let formats = PROVIDERS.iter().map(|provider| provider.rules.declared.name).chain(["auto"]);
    let readings = formats.filter_map(|name| decode::read(data, name.as_bytes(), None, &[]).ok());
    for records in readings.map(|found| found.messages.into_records()).chain(load(data, true)) {
        reloads_unchanged(&records);
        every_request_is_json(&records);
    }
}

/// Rows are found within the data, and each that is converted gives JSON in canonical form. It is
/// the same in a batch as alone.
pub fn rows(data: &[u8]) {
    for are_lines in [true, false] {
        let block = split(data, are_lines, usize::MAX);
        let ends = block.spans.iter().map(|span| span.map(u32::from_le_bytes)[1] as usize);
        assert!(ends.chain([block.size, data.len()]).is_sorted());
    }
    let targets =
        PROVIDERS.iter().map(Format::Provider).chain(FRAMEWORKS.iter().map(Format::Framework));
    let formats = ["auto"].into_iter().chain(FRAMEWORKS.iter().map(|it| it.rules.declared.name));
    for format in formats.map(str::as_bytes) {
        let Ok(found) = batch::read(data, format, true, &Arena::default()) else { continue };
        reloads_unchanged(&found.messages.into_records());
        let repairs = data.len().is_multiple_of(2);
        let options =
            |to| batch::Options { format, to, repairs, lists_all_losses: true, content_keys: &[] };
        for options in targets.clone().map(Some).map(options) {
            let written = |rows: &[&[u8]]| {
                let runs = batch::convert(rows, &options, || Documents {
                    json: Buffer::new(),
                    ending: b"",
                });
                runs.into_iter().flat_map(|run| run.output.json).collect::<Buffer>()
            };
            let (alone, mut canonical) = (written(&[data]), Buffer::new());
            assert_eq!(*written(&[data, b"{", data, data]), alone.repeat(3));
            if normalize(&alone, &mut canonical).is_ok() {
                assert_eq!(canonical, alone);
            } else {
                assert!(alone.is_empty() || Json(&alone).nests_deeper_than(MAX_FREE_DEPTH));
            }
        }
        for run in batch::convert(&[data], &options(None), || MessageTable::new(0, 0)) {
            let table = run.output.finish();
            assert!(table.children.iter().all(|column| column.length == table.length));
        }
    }
}

/// Every writer gives JSON in canonical form, as one document and as lines.
fn every_request_is_json(records: &[Record]) {
    let views: Buffer<_> = records.iter().map(Record::view).collect();
    for (provider, is_request) in PROVIDERS.iter().flat_map(|it| [(it, true), (it, false)]) {
        let options = Options {
            server: &Server::ANY,
            is_request,
            is_sent: is_request,
            parameters: MaybeJson(None),
            adds_cache_marks: is_request,
            reports_losses: true,
            files: &[],
        };
        let arena = Arena::default();
        let mut output = OutputBuffer::new(Buffer::new(), true);
        provider.write(&views, &options, &arena, &mut output);
        let written = bytes_of(&output);
        for line in written.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
            let mut canonical = Buffer::new();
            if normalize(line, &mut canonical).is_ok() {
                assert_eq!(&*canonical, line, "{}", provider.rules.declared.name);
            } else {
                assert!(
                    Json(line).nests_deeper_than(MAX_FREE_DEPTH),
                    "{}",
                    provider.rules.declared.name
                );
            }
        }
    }
}

/// The quick comparison agrees with the one by structure, whatever the order of keys.
pub fn equality(data: &[u8]) {
    if let Some(records) = load(data, true) {
        let records = &records[..records.len().min(8)];
        for (left, right) in records.iter().flat_map(|a| records.iter().map(move |b| (a, b))) {
            assert_eq!(
                equal(left, right),
                message_comparison_form(left.view()) == message_comparison_form(right.view())
            );
        }
        let again = load(data, true).expect("it loaded once");
        for shift in 0..records.len() {
            let (count, pair) = (records.len() - shift, |at| (&records[at], &again[at + shift]));
            let expected = (0..count).map(pair).all(|(left, right)| equal(left, right));
            assert_eq!(all_equal(count, |at| Some(pair(at))), Some(expected));
        }
    }
    let mut canonical = Buffer::new();
    if normalize(data, &mut canonical).is_ok() {
        let comparable = comparison_form(Json(&canonical));
        assert_eq!(comparison_form(Json(&comparable)), comparable);
        let holding = |value: &[u8]| {
            document::decode_message(&[br#"{"role":"ui","metadata":{"k":"#, value, b"}}"].concat())
        };
        if let (Ok(left), Ok(right)) = (holding(&canonical), holding(&comparable)) {
            assert!(equal(&left, &right));
        }
    }
}

pub(crate) fn reloads_unchanged(records: &[Record]) {
    let mut output = Output::default();
    output.framing.push(b'[');
    output.push_messages(records.iter().map(Some), b',').expect("all are messages");
    output.framing.push(b']');
    let again = load(&bytes_of(&output), false).expect("what was saved loads");
    assert_eq!(again.len(), records.len());
    for (first, second) in records.iter().zip(&again) {
        assert_eq!((first.bytes(), facts(first.view())), (second.bytes(), facts(second.view())));
        scanner(first.bytes());
        views(first.view());
    }
}

/// The views that use the recorded layout agree with a walk through the message.
fn views<'a>(record: View<'a>) {
    let mut walked = Buffer::new();
    for chunk in record.text_segments() {
        match chunk {
            TextSegment::String(string) => {
                unescape(string.content, &mut walked);
                let mut canonical = Buffer::from(&b"\""[..]);
                let mut decoder = Transcoder::new();
                let flags =
                    Transcoder::new().encode(decoder.decode(string).points(), &mut canonical);
                assert_eq!(&canonical[1..], string.content);
                assert_eq!(flags.has(StrFlags::ESCAPED), string.flags.has(StrFlags::ESCAPED));
            }
            TextSegment::Json(json) => walked.extend_from_slice(json),
            TextSegment::Newline => walked.push(b'\n'),
        }
    }
    if let Some(text) = record.simple_text() {
        let mut recorded = Buffer::new();
        unescape(text.content, &mut recorded);
        assert_eq!(recorded, walked);
        assert_eq!(text.flags, leading_string(&[b"\"", text.content, b"\""].concat()).flags);
    }
    let arguments = |part: Part<'a>| match part.body {
        Body::Call(Call { arguments: Arguments::Object(object), .. }) => Some(object),
        _ => None,
    };
    let calls: Vec<_> = record.parts().iter().filter_map(arguments).collect();
    let listed = record.json().get("tools").into_iter().flat_map(Json::items);
    assert!(calls.ends_with(&listed.filter_map(|call| call.get("arguments")).collect::<Vec<_>>()));
}

fn bytes_of(output: &impl Chunks) -> Vec<u8> {
    let mut bytes = Vec::new();
    output.write(|chunk| bytes.extend_from_slice(chunk));
    assert_eq!(bytes.len(), output.length());
    bytes
}

/// An event that matches a template is valid, and has its text where the template's event has.
///
/// That event's JSON comes before a `|` in `data`, and the rest is what is matched.
pub fn streams(data: &[u8]) {
    let Some(at) = memchr::memchr(b'|', data) else { return };
    let [first, rest] = [&data[..at], &data[at + 1..]].map(|json| [json, b"\n"].concat());
    let (first, rest) = (&first[..], &rest[..]);
    let (text_path, changing_keys) = (Json(br#"["delta",0,"text"]"#), Json(br#"["usage","p"]"#));
    let layout = Layout { text_path, changing_keys, is_call: data.len().is_multiple_of(2) };
    let binary = |payload: &[u8]| {
        let mut out = Buffer::new();
        write_binary(b"headers", &mut out, |out| out.extend_from_slice(payload.trim_ascii_end()));
        out
    };
    for (learned, next) in [(first, rest), (&binary(first), &binary(rest)), (&binary(first), rest)]
    {
        let Some(template) = Template::of(learned, layout) else { continue };
        let mut scratch = Buffer::new();
        let Some(found) = template.find(next, &mut scratch) else { continue };
        let tape = Tape::read(found.payload).expect("a match is valid JSON");
        let piece = tape.root().get("delta").and_then(|it| it.items().next());
        assert_eq!(piece.and_then(|it| it.get("text")?.as_string()), Some(found.text));
        let mut forwarded = Buffer::new();
        EventWriter::forwarding(learned).unwrap().write(&found, &mut forwarded);
        assert_eq!(Frame::of(&forwarded).unwrap().payload, tape.root().json().0);
        assert_eq!(Frame::of(&next[..found.length]).unwrap().payload, found.payload);
    }
}

/// A request's plain tools become canonical JSON for every provider, and are read back from it.
pub fn requests(data: &[u8]) {
    let Ok(tape) = Tape::read(data) else { return };
    let list = tape.root().get("toolConfig").unwrap_or(tape.root()).get("tools");
    for provider in &PROVIDERS {
        if let Ok(request) = decode::read_request(tape.root(), provider, data.len()) {
            reloads_unchanged(&request.messages.into_records());
        }
        let target = &provider.rules.declared;
        let Some(functions) = list.and_then(|list| tools::read_all(list, None, target)) else {
            continue;
        };
        let mut written = Buffer::new();
        tools::write_list(&functions, target, &mut written);
        let again = Tape::read(&written).expect("the tools are valid JSON");
        assert_eq!(again.root().json().0, &*written);
        // The target's own keys around a schema may make it too deep to be read back.
        if !again.root().nests_deeper_than(tools::MAX_TOOLS_DEPTH) {
            let read_back = tools::read_all(again.root(), Some(target), target).unwrap();
            assert!(read_back.iter().map(|it| it.name).eq(functions.iter().map(|it| it.name)));
        }
    }
}
