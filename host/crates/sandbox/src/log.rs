//! The `log` capability, which every guest has.

use rase_core::text::{clip, one_line, printable};

use crate::wit::rase::plugin::log::{Host, Severity};

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 1000;

#[derive(Default)]
pub(crate) struct Log {
    lines: usize,
    /// A panic's message arrives here just before its trap.
    pub last_error: Option<String>,
}

impl Host for Log {
    fn write(&mut self, severity: Severity, message: String) {
        let line = printable(&one_line(&clip(&message, LONGEST_LINE)));
        self.lines += 1;
        if self.lines <= MOST_LINES {
            tracing::info!(target: "guest", ?severity, "{line}");
        }
        if severity == Severity::Error {
            self.last_error = Some(line);
        }
    }
}
