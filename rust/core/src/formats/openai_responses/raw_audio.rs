//! Audio with no header, which Responses takes only with its rate of samples.

use crate::formats::common::media::Media;
use crate::memory::Arena;

pub fn is_raw<'a>(audio: &Media<'a>, arena: &'a Arena) -> bool {
    matches!(audio.essence(arena), b"audio/pcm" | b"audio/l16")
}

/// The rate in a type such as `audio/pcm;rate=24000`, if Responses takes it.
pub fn sample_rate<'a>(audio: &Media<'a>, arena: &'a Arena) -> Option<u32> {
    let mime_type = audio.mime_type.filter(|_| audio.essence(arena) == b"audio/pcm")?;
    let digits = std::str::from_utf8(mime_type).ok()?.split(';').skip(1).find_map(|parameter| {
        let digits = parameter.trim_start_matches(' ').strip_prefix("rate=")?;
        (matches!(digits.len(), 4 | 5) && digits.bytes().all(|it| it.is_ascii_digit()))
            .then_some(digits)
    })?;
    digits.parse().ok().filter(|rate| (8000..=48000).contains(rate))
}
