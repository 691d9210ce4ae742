//! Properties that hold for any bytes. The tests run them on generated input, and the fuzz
//! targets on whatever the fuzzer finds. Each panics if its property fails.

use crate::chat;
use crate::json::respell::{Reader, respell};
use crate::json::simd::{Kernels, Traits};
use crate::json::text::{Transcoder, unescape};
use crate::json::{Json, leading_string};
use crate::message::equality::{all_equal, comparison_form, equal, message_form};
use crate::message::output::Output;
use crate::message::record::{Layout, Record};
use crate::message::scan::Scanner;
use crate::message::views::Piece;
use crate::message::{document, schema};

/// Every vector kernel gives what its scalar twin gives.
pub fn kernels(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let units: Vec<u16> = data.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    let utf16: Vec<u16> = text.encode_utf16().collect();
    let spell = |unit: &u16| match u8::try_from(*unit) {
        Ok(byte @ ..0x80) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let ascii_only: String = utf16.iter().map(spell).collect();
    let mut stored = Vec::new();
    Kernels::SCALAR.escape(data, &mut stored);
    let results = |kernels: Kernels| {
        let [mut escaped, mut unescaped, mut narrowed, mut respelled] = [const { Vec::new() }; 4];
        let mut widened = Vec::new();
        kernels.escape(data, &mut escaped);
        let read = [
            kernels.unescape(&stored, &mut unescaped),
            kernels.widen(text.as_bytes(), &mut widened),
            kernels.narrow(&units, &mut narrowed),
            kernels.narrow(&utf16, &mut narrowed),
            kernels.respell(data, &mut respelled),
            kernels.respell(ascii_only.as_bytes(), &mut respelled),
        ];
        let stops = [kernels.scan(data, 0), kernels.scan(data, 1), kernels.scan(&stored, 0)];
        (escaped, unescaped, narrowed, respelled, widened, read, stops)
    };
    let expected = results(Kernels::SCALAR);
    for kernels in Kernels::available() {
        assert_eq!(results(kernels), expected, "{}", kernels.name());
    }
}

/// What the fast path accepts, the slow path accepts too and leaves as it is.
pub fn scanner(data: &[u8]) {
    let Some(layout) = Scanner::default().message(data) else { return };
    let message = &data[..layout.length as usize];
    let (mut spelled, mut stored) = (Vec::new(), Vec::new());
    respell(message, &mut spelled).expect("valid JSON");
    schema::push_message(Json(&spelled), true, &mut stored).expect("a message");
    assert_eq!(stored, message);
    let unscanned = Layout::of_unscanned(message);
    assert_eq!((layout.body, layout.role), (unscanned.body, unscanned.role));
    views(&Record::alone(message, layout));
}

/// What loads can be read and saved, and loads again to the same bytes. An error has a place.
pub fn round_trip(data: &[u8]) {
    spaced_opening(data);
    match document::decode(data, true) {
        Ok(first) => reloads_unchanged(&first.records),
        Err(error) => assert!(error.offset() <= data.len() && error.path().starts_with('$')),
    }
}

/// The short cut for a spaced message gives the general reader's bytes, or its error.
fn spaced_opening(data: &[u8]) {
    let [quick, general] = [true, false].map(|quick| {
        let (mut reader, mut out) = (Reader::new(data), b"earlier,".to_vec());
        let read = if quick { reader.message(&mut out) } else { reader.value(0, &mut out) };
        read.map(|()| (out, reader.at)).map_err(|error| format!("{error:?}"))
    });
    assert_eq!(quick, general);
}

/// What the OpenAI chat short cut reads is a valid stored message, and what it writes is JSON
/// that it reads back to the same document.
pub fn openai_chat(data: &[u8]) {
    let write = |records: &[Record]| {
        let mut output = Output::default();
        chat::encode(records.iter().map(Some), b'\n', &mut output).map(|()| bytes_of(&output))
    };
    let records = chat::decode(data).or_else(|| Some(document::decode(data, true).ok()?.records));
    let Some(records) = records else { return };
    reloads_unchanged(&records);
    let Some(lines) = write(&records).filter(|lines| !lines.is_empty()) else { return };
    for line in lines.split(|byte| *byte == b'\n') {
        let mut spelled = Vec::new();
        respell(line, &mut spelled).expect("valid JSON");
        assert_eq!(spelled, line);
    }
    if let Some(again) = chat::decode(&lines) {
        reloads_unchanged(&again);
    }
}

/// The quick comparison agrees with the one by structure, whatever the order of keys.
pub fn equality(data: &[u8]) {
    if let Ok(document) = document::decode(data, true) {
        let records = &document.records[..document.records.len().min(8)];
        for (left, right) in records.iter().flat_map(|a| records.iter().map(move |b| (a, b))) {
            assert_eq!(equal(left, right), message_form(left) == message_form(right));
        }
        let again = document::decode(data, true).expect("it loaded once").records;
        for shift in 0..records.len() {
            let (count, pair) = (records.len() - shift, |at| (&records[at], &again[at + shift]));
            let expected = (0..count).map(pair).all(|(left, right)| equal(left, right));
            assert_eq!(all_equal(count, |at| Some(pair(at))), Some(expected));
        }
    }
    let mut spelled = Vec::new();
    if respell(data, &mut spelled).is_ok() {
        let form = comparison_form(Json(&spelled));
        assert_eq!(comparison_form(Json(&form)), form);
        let holding = |value: &[u8]| {
            document::decode_message(&[br#"{"role":"ui","metadata":{"k":"#, value, b"}}"].concat())
        };
        if let (Ok(left), Ok(right)) = (holding(&spelled), holding(&form)) {
            assert!(equal(&left, &right));
        }
    }
}

pub(crate) fn reloads_unchanged(records: &[Record]) {
    let mut output = Output::default();
    output.glue.push(b'[');
    output.push_messages(records.iter().map(Some), b',').expect("all are messages");
    output.glue.push(b']');
    let again = document::decode(&bytes_of(&output), false).expect("what was saved loads").records;
    assert_eq!(again.len(), records.len());
    for (first, second) in records.iter().zip(&again) {
        assert_eq!((first.bytes(), first.layout), (second.bytes(), second.layout));
        scanner(first.bytes());
        views(first);
    }
}

/// The views that rest on a layout agree with a walk through the message.
fn views(record: &Record) {
    let mut walked = Vec::new();
    for piece in record.text_pieces() {
        match piece {
            Piece::String(string) => {
                unescape(string.content, &mut walked);
                let mut spelled = vec![b'"'];
                let mut decoder = Transcoder::new();
                let traits = Transcoder::new().encode(decoder.decode(string), &mut spelled);
                assert_eq!(&spelled[1..], string.content);
                assert_eq!(traits.has(Traits::ESCAPED), string.traits.has(Traits::ESCAPED));
            }
            Piece::Json(json) => walked.extend_from_slice(json),
            Piece::Newline => walked.push(b'\n'),
        }
    }
    if let Some(text) = record.simple_text() {
        let mut noted = Vec::new();
        unescape(text.content, &mut noted);
        assert_eq!(noted, walked);
        assert_eq!(text.traits, leading_string(&[b"\"", text.content, b"\""].concat()).traits);
    }
    if let Some(calls) = record.simple_calls() {
        let listed = record.json().get("tools").into_iter().flat_map(Json::items);
        assert!(
            calls.map(|call| Some(call.arguments)).eq(listed.map(|call| call.get("arguments")))
        );
    }
}

fn bytes_of(output: &Output) -> Vec<u8> {
    let mut bytes = Vec::new();
    output.write(|piece| bytes.extend_from_slice(piece));
    assert_eq!(bytes.len(), output.length());
    bytes
}
