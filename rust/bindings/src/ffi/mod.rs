//! Every use of CPython's raw API.
//!
//! `Record` is not a `pyclass`: its instances must be made without a call to `__new__`, stay
//! out of the garbage collector, and offer `role` as a plain slot. Each of these is worth a
//! large share of the time that loading or building a message takes.
#![allow(unsafe_code)]

pub mod bulk;
pub mod gil;
pub mod object;
pub mod registry;
pub mod short_cuts;
pub mod slots;
pub mod strings;
