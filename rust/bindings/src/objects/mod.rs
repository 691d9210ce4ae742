#![allow(unsafe_code)]

pub mod lists;
pub mod message;
pub mod registry;
