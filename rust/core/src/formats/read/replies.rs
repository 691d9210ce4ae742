//! Reads what only a model's reply has: token usage, cost, and details such as its id. The details
//! are stored under `$reply` in the extension, and never sent back.

use super::nodes::{Node, as_number, is_truthy};
use super::stored_parts::{Members, Origin, is_result, without_blanks};
use crate::formats::common::values::{MaybeJson, Text, object};
use crate::history::table::Table;
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::json::{Json, Type};
use crate::memory::{Arena, Buffer};
use crate::message::draft::Draft;
use crate::message::part::Part;
use crate::message::usage::{COUNTS, Usage};
use crate::message::vocabulary::is_among;

const REPLY: &str = "$reply";
const DEFAULT_TIERS: &[&str] = &["standard", "default", "auto", "on_demand", "ON_DEMAND"];
const MAX_USD: f64 = 9e9;

/// The stored fields that only a reply has.
#[derive(Default)]
pub struct Reply<'t> {
    pub id: Option<JsonStr<'t>>,
    pub model: Option<JsonStr<'t>>,
    pub stop_reason: Option<JsonStr<'t>>,
    pub usage: Option<Usage<'t>>,
}

impl<'t> Reply<'t> {
    /// Add these fields to a message, and `details` that have no field.
    pub fn apply_to(
        self,
        mut message: Draft<'t>,
        origin: Origin,
        details: &Members<'_>,
        arena: &'t Arena,
    ) -> Draft<'t> {
        if let Some(details) = without_blanks(details, arena) {
            origin.add_to_extension(&mut message.extensions, (REPLY, details), arena);
        }
        Draft {
            id: self.id.or(message.id),
            model: self.model.or(message.model),
            stop_reason: self.stop_reason.or(message.stop_reason),
            usage: self.usage.or(message.usage),
            ..message
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub input: u64,
    pub output: u64,
    pub reasoning: u64,
    pub input_audio: u64,
    pub output_audio: u64,
    pub input_image: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total: u64,
}

impl Counts {
    pub fn usage(self) -> Usage<'static> {
        let counts = [
            self.input,
            self.output,
            self.reasoning,
            self.input_audio,
            self.output_audio,
            self.input_image,
            self.cache_read,
            self.cache_write,
            self.total,
        ];
        Usage { counts, ..Usage::default() }
    }

    /// With the price that some gateways add. `None` if the reply gave no usage.
    pub fn with_cost(self, usage: Node<'_>) -> Option<Usage<'static>> {
        let cost_nano_usd = usage.get("cost").and_then(nano_usd);
        (!usage.is_empty()).then(|| Usage { cost_nano_usd, ..self.usage() })
    }
}

/// Convert dollars to billionths, exactly from the decimal digits, rounding half to even.
fn nano_usd(cost: Value<'_>) -> Option<u64> {
    as_number::<f64>(cost).filter(|cost| (0.0..MAX_USD).contains(cost))?;
    let text = std::str::from_utf8(cost.json().0).ok()?;
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let digits = mantissa.chars().filter_map(|digit| digit.to_digit(10));
    let digits = digits.fold(0, |sum, digit| sum * 10 + u128::from(digit));
    let shift = exponent.parse::<i32>().ok()? + 9 - i32::try_from(places).ok()?;
    let scale = 10_u128.pow(shift.unsigned_abs().min(30));
    if shift >= 0 {
        return u64::try_from(digits * scale).ok();
    }
    let (whole, left) = (digits / scale, digits % scale);
    u64::try_from(whole + u128::from(2 * left + whole % 2 > scale)).ok()
}

/// The members under `keys` that affect a reply's price, such as an unusual service tier.
pub fn billed<'t>(usage: Node<'t>, keys: &[&'t str]) -> MaybeJson<'t> {
    keys.iter().fold(MaybeJson(None), |all, key| match usage.get(key) {
        Some(value) if is_billed(value) => all.with(key, value.json(), usage.arena()),
        _ => all,
    })
}

fn is_billed(value: Value<'_>) -> bool {
    if let Ok(node) = Node::of(value) {
        return !node.is("modality", "TEXT") && value.members().any(|(_, it)| is_billed(it));
    }
    if value.kind() == Type::Array {
        return value.items().any(is_billed);
    }
    is_truthy(value) && !value.as_string().is_some_and(|tier| is_among(tier.bytes(), DEFAULT_TIERS))
}

/// Counts each reply's usage only once.
///
/// A log may hold a reply as several entries, each with the reply's id and its usage so far. A
/// later entry keeps only the increase, so that no message depends on one after it.
#[derive(Default)]
pub struct UsageTracker<'t>(Option<Table<(Text<'t>, u64), ReplyTotals<'t>>>);

struct ReplyTotals<'t> {
    usage: Usage<'t>,
    billed: Buffer<Text<'t>>,
}

impl<'t> UsageTracker<'t> {
    #[inline(always)]
    pub fn count_once(
        &mut self,
        message: &mut Draft<'t>,
        parts: &[Part<'t>],
        origin: Origin,
        arena: &'t Arena,
    ) {
        if let Some(usage) = message.usage {
            self.count_reply(message, usage, origin, arena);
        } else if self.0.is_some() && message.role.bytes() == b"user" {
            self.0.take_if(|_| !parts.iter().any(is_result));
        }
    }

    fn count_reply(
        &mut self,
        message: &mut Draft<'t>,
        usage: Usage<'t>,
        origin: Origin,
        arena: &'t Arena,
    ) {
        let details = origin.extension_in(message.extensions).get(REPLY);
        let Some(id) = details.get("id").string().or(details.get("responseId").string()) else {
            return;
        };
        let (key, extras) = ((id, usage.counts[0]), details.get("usage"));
        let table = self.0.get_or_insert_with(|| Table::with_capacity(1));
        let billed = extras.members().map(|(key, _)| key);
        let Some(before) = table.get_mut(&key) else {
            table.get_or_insert(key, ReplyTotals { usage, billed: billed.collect() });
            return;
        };
        let mut added = usage;
        for index in 0..COUNTS {
            added.counts[index] = usage.counts[index].saturating_sub(before.usage.counts[index]);
            before.usage.counts[index] += added.counts[index];
        }
        let paid = before.usage.cost_nano_usd.unwrap_or(0);
        added.cost_nano_usd = usage.cost_nano_usd.map(|cost| cost.saturating_sub(paid));
        before.usage.cost_nano_usd = added.cost_nano_usd.map(|more| paid + more);
        let adds_any = added.counts.iter().chain(&added.cost_nano_usd).any(|count| *count > 0);
        message.usage = adds_any.then_some(added);
        if extras.is_truthy() {
            let is_new = |(key, value): &(Text, Json)| {
                value.kind() == Type::String || !before.billed.contains(key)
            };
            let left = object(extras.members().filter(is_new), arena);
            let details = details.with("usage", left, arena).0.unwrap_or(left);
            origin.add_to_extension(&mut message.extensions, (REPLY, details), arena);
        }
        for key in billed {
            if !before.billed.contains(&key) {
                before.billed.push(key);
            }
        }
    }
}
