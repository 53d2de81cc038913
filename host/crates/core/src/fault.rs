//! Why a call into a guest gave no result, and the fixed limits that such a fault can name.

use std::time::Duration;

/// A guest's stack size. Python's default recursion depth needs megabytes when the recursion passes
/// through C, as in `lru_cache`.
pub const STACK_BYTES: usize = 64 << 20;
pub const MAX_HANDLES: usize = 1024;
pub const MAX_RANDOM_BYTES: usize = 1 << 20;
/// An evaluator may hold this many programs at once, and spend this many programs' fuel and time.
pub const MAX_PROGRAMS: u32 = 4;

/// A guest call that gave no usable result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Limit(#[from] Limit),
    /// The guest exited instead of returning. This is a fault even with status 0.
    #[error("it exited with status {0}")]
    Exited(i32),
    #[error("it trapped: {0}")]
    Trap(String),
    /// The guest returned an error of its own.
    #[error("{0}")]
    Declined(String),
    /// The guest returned something that the contract forbids.
    #[error("it returned {0}")]
    Invalid(String),
}

/// The limit that a guest exceeded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("it ran out of fuel (the limit is {0}; --fuel raises it)")]
    Fuel(u64),
    #[error("it ran out of memory (the limit is {}; --memory raises it)", size(*.0))]
    Memory(usize),
    #[error("{OUT_OF_TIME} (the limit is {0:?}; --timeout raises it)")]
    Time(Duration),
    #[error("it wrote too much (the limit is {}; --max-output raises it)", size(*.0))]
    Output(usize),
    #[error("it handed over too large a value (the limit is {}, a 16th of --memory)", size(*.0))]
    Crossing(usize),
    #[error("its programs ran out of fuel (the limit is {0} in all, {MAX_PROGRAMS} times --fuel)")]
    Allowance(u64),
    #[error("it held too many programs (the limit is {MAX_PROGRAMS}, and is fixed)")]
    Programs,
    #[error("it recursed too deeply (the limit is {} of stack, and is fixed)", size(STACK_BYTES))]
    Stack,
    #[error("it held too many handles (the limit is {MAX_HANDLES}, and is fixed)")]
    Handles,
    #[error("it made too many memories, tables or instances (the limits are fixed)")]
    Parts,
    #[error(
        "it asked for too many random bytes (the limit is {} at once, and is fixed)",
        size(MAX_RANDOM_BYTES)
    )]
    Random,
}

const OUT_OF_TIME: &str = "it ran out of time";

impl Limit {
    /// Whether a recorded message reports a timeout, the only limit that is not deterministic.
    pub fn is_timeout_in(message: &str) -> bool {
        message.contains(OUT_OF_TIME)
    }
}

fn size(bytes: usize) -> String {
    match bytes.trailing_zeros() {
        20.. => format!("{} MiB", bytes >> 20),
        10.. => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} bytes"),
    }
}
