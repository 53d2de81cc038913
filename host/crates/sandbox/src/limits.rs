//! What one guest call may use.

use std::time::Duration;

use wasmtime::{ResourceLimiter, Result, bail};

/// Compilation has no bound of its own, so its input has one.
pub const MAX_COMPONENT_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// About one for each instruction.
    pub fuel: u64,
    /// In bytes, over all memories and tables together.
    pub memory: usize,
    /// Catches what fuel does not count, such as sleep.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { fuel: 5_000_000_000, memory: 256 << 20, time: Duration::from_secs(30) }
    }
}

/// Sums a store's memories and tables. Wasmtime's own limiter bounds each one apart.
pub(crate) struct MemoryMeter {
    left: usize,
    pub exceeded: bool,
}

impl MemoryMeter {
    pub fn new(limit: usize) -> Self {
        Self { left: limit, exceeded: false }
    }

    fn take(&mut self, bytes: usize) -> Result<bool> {
        let Some(left) = self.left.checked_sub(bytes) else {
            self.exceeded = true;
            bail!("memory limit");
        };
        self.left = left;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.take(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.take(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        128
    }

    fn tables(&self) -> usize {
        32
    }

    fn memories(&self) -> usize {
        8
    }
}
