#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| chatcodec_core::checks::rows(data));
