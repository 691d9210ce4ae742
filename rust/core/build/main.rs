//! Generates Rust from the formats' declarations, which the Python package reads at run time.
//!
//! `src/declarations/` includes the tables, and `src/formats/detection.rs` the detection rules.

#![allow(clippy::disallowed_types, reason = "a build that runs out of memory may abort")]

mod conditions;
mod detection;
mod formats;
mod rows;
mod tables;

use std::path::Path;

fn main() {
    let formats = formats::Formats::read();
    let (rules, keys) = detection::rules(&formats);
    let folder = std::env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    for (name, code) in [
        ("tables.rs", tables::all(&formats) + &rows::all(&formats)),
        ("rules.rs", rules),
        ("keys.rs", keys),
    ] {
        std::fs::write(Path::new(&folder).join(name), code).expect("OUT_DIR is writable");
    }
}
