//! An interpreter's clock, which advances by a nanosecond for each unit of fuel.
//!
//! So a search that stops at a deadline stops at the same step on every machine.

use std::time::Duration;

use wasmtime::{
    Result,
    component::{HasSelf, Linker, Resource},
};
use wasmtime_wasi::{
    clocks::WasiClocksView,
    p2::{
        DynPollable,
        bindings::clocks::{
            monotonic_clock,
            wall_clock::{self, Datetime},
        },
    },
};

use crate::guest::Guest;

/// The start of 2025. Some formats, such as ZIP, cannot hold a date as early as 1970.
pub(super) const WALL_START: Duration = Duration::from_secs(1_735_689_600);

#[derive(Default)]
pub(crate) struct Clock {
    /// The fuel used when the guest last called the host.
    pub fuel: u64,
    /// The nanoseconds that passed without fuel: in sleep, or before the start.
    pub skipped: u64,
}

impl Guest {
    /// The nanoseconds since the start. The programs that it calls take time too.
    pub(super) fn elapsed(&self) -> u64 {
        self.clock.fuel.saturating_add(self.clock.skipped).saturating_add(self.relay.fuel_used())
    }

    pub(super) fn wall_time(&self) -> Duration {
        WALL_START + Duration::from_nanos(self.elapsed())
    }

    pub(super) fn skip(&mut self, nanoseconds: u64) {
        self.clock.skipped = self.clock.skipped.saturating_add(nanoseconds);
    }
}

pub(super) fn datetime(time: Duration) -> Datetime {
    Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() }
}

/// Replaces the stopped clocks in `linker`, which must allow shadowing.
pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wall_clock::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

impl wall_clock::Host for Guest {
    fn now(&mut self) -> Result<Datetime> {
        Ok(datetime(self.wall_time()))
    }

    fn resolution(&mut self) -> Result<Datetime> {
        Ok(datetime(Duration::from_nanos(1)))
    }
}

impl monotonic_clock::Host for Guest {
    fn now(&mut self) -> Result<u64> {
        Ok(self.elapsed())
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, instant: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_duration(instant.saturating_sub(self.elapsed()))
    }

    /// Sleep takes real time too, so the time limit ends an endless one.
    fn subscribe_duration(&mut self, nanoseconds: u64) -> Result<Resource<DynPollable>> {
        self.skip(nanoseconds);
        self.clocks().subscribe_duration(nanoseconds)
    }
}
