//! Makes UUIDv7 ids from a source's timestamps, so that a message's id keeps its time.

use super::nodes::{Declined, Read, as_number};
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::message::uuid7::{Uuid, format_uuid, uuid7_at};

/// As seconds this is the year 5138, and as milliseconds 1973.
const FIRST_IN_MILLISECONDS: f64 = 1e11;

/// A new id for that time. `None` if the time is unusable: the message then gets a current id.
pub(crate) fn id_at(timestamp: Option<Value<'_>>) -> Read<Option<JsonStr<'_>>> {
    let Some(timestamp) = timestamp else { return Ok(None) };
    let moment = unix_ms(timestamp)?;
    Ok(moment.and_then(|moment| JsonStr::plain(timestamp.arena().copy(&uuid7_at(moment)))))
}

/// An id for a log's message that is the same on every read: its time, and a hash of `name`. `None`
/// if only Python can parse the time. Python counterpart: `formats/logs/shared/ids.py`.
#[allow(clippy::cast_possible_truncation, reason = "the digits are the hash's high bits")]
pub fn lasting_id(timestamp: Value<'_>, name: &[u8]) -> Option<Uuid> {
    const MIXER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;
    let moment = unix_ms(timestamp).ok()??;
    let mix =
        |mixed: u128, byte: &u8| (mixed ^ mixed >> 64 ^ u128::from(*byte)).wrapping_mul(MIXER);
    let (digits, mut id) = (name.iter().fold(1, mix) >> 56, [0; 36]);
    let counter = (digits >> 60 << 8 | digits >> 54 & 0x3f) as u64;
    format_uuid(moment, counter, digits as u64, &mut id);
    Some(id)
}

#[allow(clippy::cast_possible_truncation, reason = "a time that saturates is out of range")]
fn unix_ms(timestamp: Value<'_>) -> Read<Option<u64>> {
    let moment = match timestamp.as_string().map(JsonStr::bytes) {
        // Python knows the rarer forms of ISO 8601, all of which begin with a year.
        Some(text) if number(text, 0, 4).is_some() => Some(iso_unix_ms(text).ok_or(Declined)?),
        Some(_) => None,
        None => as_number::<f64>(timestamp).map(|time| {
            let scale = if time.abs() >= FIRST_IN_MILLISECONDS { 1.0 } else { 1000.0 };
            (time * scale).round_ties_even() as i64
        }),
    };
    Ok(moment.filter(|moment| (1..1 << 48).contains(moment)).map(i64::unsigned_abs))
}

fn number(text: &[u8], start: usize, length: usize) -> Option<i64> {
    let mut digits = text.get(start..start + length)?.iter();
    digits.try_fold(0, |sum, digit| Some(sum * 10 + i64::from(char::from(*digit).to_digit(10)?)))
}

/// The time of `2025-01-31T23:59:59`, which may have a fraction and a zone.
fn iso_unix_ms(text: &[u8]) -> Option<i64> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', _, _, b':', _, _, rest @ ..] =
        text
    else {
        return None;
    };
    let below = |text, start, limit| number(text, start, 2).filter(|number| *number < limit);
    let days = days_since_1970(number(text, 0, 4)?, number(text, 5, 2)?, number(text, 8, 2)?)?;
    let minutes = (days * 24 + below(text, 11, 24)?) * 60 + below(text, 14, 60)?;
    let (fraction, zone) = match rest {
        [b'.', rest @ ..] if number(rest, 0, 1).is_some() => {
            rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count())
        }
        _ => rest.split_at(0),
    };
    let ahead = match zone {
        [] | [b'Z'] => 0,
        [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
            (below(zone, 1, 24)? * 60 + below(zone, 4, 60)?) * if *sign == b'+' { 1 } else { -1 }
        }
        _ => return None,
    };
    let milliseconds = (0..3).fold(0, |sum, at| sum * 10 + number(fraction, at, 1).unwrap_or(0));
    Some(((minutes - ahead) * 60 + below(text, 17, 60)?) * 1000 + milliseconds)
}

fn days_since_1970(year: i64, month: i64, day: i64) -> Option<i64> {
    let leap_days = |year: i64| year / 4 - year / 100 + year / 400;
    let february = 28 + leap_days(year) - leap_days(year - 1);
    let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (length, earlier) = lengths.get(..usize::try_from(month).ok()?)?.split_last()?;
    let years = (year - 1970) * 365 + leap_days(year - 1) - leap_days(1969);
    (1..=*length).contains(&day).then(|| years + earlier.iter().sum::<i64>() + day - 1)
}
