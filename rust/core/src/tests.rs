//! Runs `checks` on seeded input, and tests what they cannot see: the sharing of blocks.

use std::collections::HashSet;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};

use crate::checks;
use crate::json::number;
use crate::json::text::Points;
use crate::memory::{Arena, Buffer, OutOfMemory};
use crate::message::builder::Builder;
use crate::message::document;
use crate::message::record::Record;
use crate::message::role::Role;
use crate::message::uuid7::Concurrency;

const SEEDS: &str = include_str!("../../fuzz/seeds/messages.jsonl");
const ROW_SEEDS: [&str; 2] = [
    include_str!("../../fuzz/seeds/sharegpt.jsonl"),
    include_str!("../../fuzz/seeds/huggingface.jsonl"),
];

fn below(limit: usize, rng: &mut ChaCha8Rng) -> usize {
    rng.next_u32() as usize % limit
}

/// The seed with a few bytes replaced by a few of another.
fn damaged(seed: &[u8], donors: &[&[u8]], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let donor = donors[below(donors.len(), rng)];
    let graft = donor.iter().skip(below(donor.len(), rng)).take(below(12, rng));
    let start = below(seed.len(), rng);
    let end = seed.len().min(start + below(12, rng));
    let mut data = seed.to_vec();
    data.splice(start..end, graft.copied());
    data
}

fn check_all(data: &[u8]) {
    checks::scanner(data);
    checks::round_trip(data);
    checks::tape(data);
    checks::builder(data);
    checks::history(data);
    checks::equality(data);
    checks::providers(data);
}

#[test]
fn kernels_agree_on_mixed_text() {
    let fragments =
        ["a", "plain words ", "\\", "\\\\", "\\n", "\\b", "\\u", "\"", "\\\"", "\n", "\0"];
    let fragments =
        [&fragments[..], &["é", "я", "語", "\u{7ff}", "\u{800}", "\u{ffff}", "😀"]].concat();
    let fragments =
        [&fragments[..], &[r"\u00E9", r"\u8a9e", r"\u007f", r"\udfff", r"\u04g0"]].concat();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..20_000 {
        // A few kinds at a time, so that long runs without a stop occur too.
        let kinds = [(); 3].map(|()| fragments[below(fragments.len(), &mut rng)]);
        let text: String = (0..below(150, &mut rng)).map(|_| kinds[below(3, &mut rng)]).collect();
        checks::kernels(text.as_bytes());
    }
}

#[test]
fn kernels_agree_on_every_byte_at_a_blocks_edge() {
    for byte in 0..=u8::MAX {
        for before in [0, 14, 15, 30, 31, 61, 62, 63, 64] {
            for lead in [&b""[..], b"\\"] {
                let start = [&b"a".repeat(before), lead, &[byte]].concat();
                checks::kernels(&start);
                checks::kernels(&[start, b"b".repeat(70)].concat());
            }
        }
    }
}

#[test]
fn kernels_agree_on_every_code_point() {
    let text: Vec<char> = ('\0'..='\u{ffff}').collect();
    for chunk in text.chunks(97) {
        checks::kernels(String::from_iter(chunk).as_bytes());
    }
}

/// Run `check` on each line of `seeds`, cut short and with pieces of the others grafted in.
fn damage(seeds: &str, check: fn(&[u8])) {
    let seeds: Vec<&[u8]> = seeds.lines().map(str::as_bytes).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for seed in &seeds {
        (0..=seed.len()).for_each(|cut| check(&seed[..cut]));
        (0..3000).for_each(|_| check(&damaged(seed, &seeds, &mut rng)));
    }
}

#[test]
fn damaged_rows_are_converted_or_declined() {
    let seeds: Vec<&[u8]> = ROW_SEEDS.iter().flat_map(|it| it.lines()).map(str::as_bytes).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for seed in &seeds {
        checks::rows(seed);
        (0..200).for_each(|_| checks::rows(&damaged(seed, &seeds, &mut rng)));
    }
}

#[test]
fn the_properties_hold_for_damaged_seeds() {
    for seed in SEEDS.lines().map(str::as_bytes) {
        assert!(
            document::decode(seed, true).is_ok()
                || crate::formats::decode::read(seed, b"auto", None, &[]).is_ok()
        );
    }
    damage(SEEDS, check_all);
    damage(include_str!("../../fuzz/seeds/tools.jsonl"), checks::requests);
    damage(include_str!("../../fuzz/seeds/events.jsonl"), checks::streams);
}

#[test]
fn messages_share_small_blocks_whatever_their_spacing() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for odd_one_in in [1, 2, 50, 100_000] {
        let (mut input, mut expected) = (String::new(), Vec::new());
        for index in 0..3000 {
            let length = if index % 1000 == 500 { 70_000 } else { below(400, &mut rng) };
            let text = "x".repeat(length);
            let stored = format!(r#"{{"id":"{index}","role":"user","content":"{text}"}}"#);
            input += &match below(2 * odd_one_in, &mut rng) {
                0 => stored.replace(':', ": ") + "\n",
                1 => stored.clone() + "\r\n",
                _ => stored.clone() + "\n",
            };
            expected.push(stored.into_bytes());
        }
        let records = checks::load(input.as_bytes(), false).unwrap();
        assert!(records.iter().map(Record::bytes).eq(&expected));
        let pins_little =
            |record: &Record| record.block.bytes().len() <= 65_537.max(record.bytes().len() + 1);
        assert!(records.iter().all(pins_little));
        let blocks: HashSet<_> = records.iter().map(|record| record.block.address()).collect();
        assert!(blocks.len() < 30, "{} blocks", blocks.len());
        checks::round_trip(input.as_bytes());
    }
}

#[test]
fn built_messages_stay_whole_while_their_block_fills() {
    let (mut builder, mut rng) = (Builder::new(), ChaCha8Rng::seed_from_u64(4));
    let texts: Vec<_> = (0..2000).map(|_| b"x".repeat(below(2500, &mut rng))).collect();
    let build = |text| {
        builder.text_message(Role::User, Points::Ascii(text), Concurrency::MultiThread).unwrap()
    };
    let records: Vec<_> = texts.iter().map(Vec::as_slice).map(build).collect();
    assert!(records.iter().map(|record| record.view().simple_text().unwrap().content).eq(&texts));
    assert!(records.iter().all(|record| record.block.bytes().len() <= 8 * 1024));
    checks::reloads_unchanged(&records);
}

#[test]
fn the_index_of_a_load_stays_within_its_allowance() {
    let calls = vec![r#"{"name":"f","arguments":{}}"#; 40].join(",");
    let line =
        format!(r#"{{"id":"m","role":"assistant","content":null,"tools":[{calls}]}}"#) + "\n";
    let records = checks::load(line.repeat(50).as_bytes(), true).unwrap();
    assert_eq!(records[0].block.address(), records[49].block.address());
    assert!((1..=80 * 50 + 512).contains(&size_of_val(records[0].block.entries())));
    assert!(records.iter().all(|record| record.view().parts().len() == 40));
}

#[test]
fn bytes_of_any_length_are_pushed_between_two_pieces() {
    let bytes: Vec<u8> = (0..80).collect();
    for count in 0..=bytes.len() {
        let mut out = crate::memory::Buffer::from(&b"x"[..]);
        out.push_between(*b"<", &bytes[..count], *b">,");
        assert_eq!(*out, [b"x<", &bytes[..count], b">,"].concat());
    }
}

#[test]
fn a_buffer_that_cannot_grow_unwinds() {
    let grown = std::panic::catch_unwind(|| Buffer::<u8>::with_capacity(usize::MAX / 2));
    assert!(grown.unwrap_err().is::<OutOfMemory>());
}

#[test]
fn what_an_arena_keeps_stays_whole() {
    let (arena, mut rng) = (Arena::default(), ChaCha8Rng::seed_from_u64(5));
    let texts: Vec<_> = (0..=255).map(|byte| vec![byte; below(6000, &mut rng)]).collect();
    let kept: Vec<_> =
        texts.iter().map(|text| arena.alloc_with(|out| out.extend_from_slice(text)).0).collect();
    assert_eq!(kept, texts);
}

#[test]
fn floats_are_written_as_python_writes_them() {
    for repr in [
        "0.0",
        "-0.0",
        "0.0001",
        "1e-05",
        "-1.5e-07",
        "5e-324",
        "1000000000000000.0",
        "1e+16",
        "1.2345e+100",
        "1.7976931348623157e+308",
    ] {
        let mut canonical = Buffer::new();
        number::push_float(repr.parse().unwrap(), &mut canonical);
        assert_eq!(&*canonical, repr.as_bytes());
    }
}
