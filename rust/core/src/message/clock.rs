//! A cached clock in Unix milliseconds. Asking the system takes longer than all the rest of an id.

use std::time::{SystemTime, UNIX_EPOCH};

/// Remembers a reading for as long as the CPU's counter proves that its millisecond lasts.
#[derive(Default)]
pub(crate) struct Clock {
    unix_ms: u64,
    read_at: u64,
    good_for: u64,
}

impl Clock {
    pub const fn new() -> Self {
        Self { unix_ms: 0, read_at: 0, good_for: 0 }
    }

    #[inline(always)]
    pub fn now_ms(&mut self) -> u64 {
        let Some(ticks) = ticks() else { return self.read(0) };
        // A counter that went back, as after a suspend, wraps to a large gap.
        if ticks.wrapping_sub(self.read_at) < self.good_for {
            self.unix_ms
        } else {
            self.read(ticks)
        }
    }

    fn read(&mut self, ticks: u64) -> u64 {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let nanos_left = 1_000_000 - u64::from(now.subsec_nanos()) % 1_000_000;
        self.unix_ms = now.as_secs() * 1000 + u64::from(now.subsec_millis());
        // Every such counter runs at well over 250 MHz.
        (self.read_at, self.good_for) = (ticks, nanos_left / 4);
        self.unix_ms
    }
}

#[inline(always)]
#[allow(unsafe_code, clippy::unnecessary_wraps, reason = "it differs by platform")]
fn ticks() -> Option<u64> {
    // On macOS the CPU may be emulated, with a slow counter.
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    // SAFETY: every x86-64 CPU has this instruction, and it touches no memory.
    return Some(unsafe { std::arch::x86_64::_rdtsc() });
    #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_never_lags_the_system() {
        let (mut clock, system) = (Clock::new(), || Clock::new().read(0));
        let start = system();
        while system() < start + 50 {
            let (before, told, after) = (system(), clock.now_ms(), system());
            assert!((before..=after).contains(&told));
        }
    }
}
