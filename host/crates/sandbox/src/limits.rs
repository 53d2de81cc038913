//! The limits on one guest, and the meters that enforce them.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

pub(crate) use rase_core::fault::{MAX_HANDLES, MAX_PROGRAMS, MAX_RANDOM_BYTES, STACK_BYTES};
use rase_core::{Limit, guest::Transcript};
use wasmtime::{ResourceLimiter, Result};

/// The maximum size of a component. Compilation is not metered, so its input is limited.
pub const MAX_COMPONENT_BYTES: usize = 64 << 20;

/// The maximum size of a task that is Python source, which is loaded again for every call.
pub(crate) const MAX_SCRIPT_BYTES: usize = 1 << 20;

/// The limits on each evaluator call. They also apply separately to each program that it runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The maximum fuel. One unit is about one WebAssembly instruction.
    pub fuel: u64,
    /// The maximum size in bytes of all memories, tables and files together.
    pub memory: usize,
    /// The maximum wall-clock time. It catches what fuel does not count, such as sleeping.
    pub time: Duration,
    /// The maximum size in bytes of standard output, standard error and the log together.
    pub output: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 20_000_000_000,
            memory: 256 << 20,
            time: Duration::from_secs(10),
            output: 1 << 20,
        }
    }
}

impl Limits {
    pub(crate) fn for_transcript(self, transcript: Option<&Transcript>) -> Self {
        let factor = if transcript.is_some_and(|known| known.is_replay) { 10 } else { 1 };
        Self { time: self.time.saturating_mul(factor), ..self }
    }

    /// The maximum size in bytes of one value that a guest passes to the host.
    pub(crate) fn crossing(&self) -> usize {
        self.memory / 16
    }
}

/// Counts only the time that a guest is being called.
pub(crate) struct Stopwatch {
    pub limit: Duration,
    used: Duration,
}

impl Stopwatch {
    pub fn new(limit: Duration) -> Self {
        Self { limit, used: Duration::ZERO }
    }

    /// Makes the stopwatch of a guest. One that runs programs gets extra time, so that a sleeping
    /// program reaches its own limit first.
    pub fn of_caller(limits: Limits, runs_programs: bool) -> Self {
        Self::new(limits.time * (1 + if runs_programs { MAX_PROGRAMS } else { 0 }))
    }

    /// When the time runs out if a call starts now, with the limit that is then exceeded.
    pub fn deadline(&self) -> Option<(Instant, Limit)> {
        let deadline = Instant::now().checked_add(self.limit.saturating_sub(self.used))?;
        Some((deadline, Limit::Time(self.limit)))
    }

    /// Runs `call` within the remaining time. After a timeout, the call's store must not be used
    /// again.
    pub async fn time<T>(&mut self, call: impl Future<Output = Result<T>>) -> Result<T> {
        // A short call never yields, so a long series of them would starve signals and timers.
        tokio::task::coop::consume_budget().await;
        let started = Instant::now();
        let timed = tokio::time::timeout(self.limit.saturating_sub(self.used), call).await;
        self.used += started.elapsed();
        timed.ok().filter(|_| self.used <= self.limit).ok_or(Limit::Time(self.limit))?
    }
}

/// Limits the sum of a store's memories, tables and files. Wasmtime's own limiter bounds each
/// memory and table separately. Clones share one count.
#[derive(Clone)]
pub(crate) struct MemoryMeter {
    limit: usize,
    used: Arc<AtomicUsize>,
    is_paused: Arc<AtomicBool>,
}

impl MemoryMeter {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: Arc::default(), is_paused: Arc::default() }
    }

    pub fn set_counting(&self, is_counting: bool) {
        self.is_paused.store(!is_counting, Relaxed);
    }

    pub fn take(&self, bytes: usize) -> Result<(), Limit> {
        let within = |used: usize| used.checked_add(bytes).filter(|&sum| sum <= self.limit);
        if self.is_paused.load(Relaxed) || self.used.fetch_update(Relaxed, Relaxed, within).is_ok()
        {
            return Ok(());
        }
        Err(Limit::Memory(self.limit))
    }

    pub fn give_back(&self, bytes: usize) {
        self.used.store(self.used.load(Relaxed).saturating_sub(bytes), Relaxed);
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.take(desired.saturating_sub(current))?;
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.take(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))?;
        Ok(true)
    }

    fn instances(&self) -> usize {
        128
    }

    fn tables(&self) -> usize {
        32
    }

    fn memories(&self) -> usize {
        4
    }
}
