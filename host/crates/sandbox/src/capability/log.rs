//! `log`: lines for `-v`. Every component has it.

use rase_core::text::{clip, one_line, printable};

use crate::{
    streams::{Channel, Output},
    wit::rase::plugin::log::{Host, Severity},
};

const MAX_LINES_SHOWN: usize = 200;
const MAX_LINE_LEN: usize = 1000;

pub(crate) struct Log {
    output: Output,
    lines: usize,
    /// Whether the policy lets a guest's lines reach the host's log.
    is_shown: bool,
    /// A panic's message arrives here just before its trap.
    pub last_error: Option<String>,
    /// Whether the guest is repeating work whose lines an earlier pass has logged.
    pub is_muted: bool,
}

impl Log {
    pub fn new(output: Output, is_shown: bool, is_muted: bool) -> Self {
        Self { output, lines: 0, is_shown, last_error: None, is_muted }
    }

    /// Logs what the guest printed to standard output and standard error.
    pub fn show_prints(&self) {
        if self.is_shown && tracing::enabled!(target: "guest", tracing::Level::INFO) {
            let printed = self.output.text(Channel::Out) + &self.output.text(Channel::Error);
            for line in printed.lines().take(MAX_LINES_SHOWN) {
                tracing::info!(target: "guest", "{}", printable(&clip(line, MAX_LINE_LEN)));
            }
        }
    }
}

impl Host for Log {
    fn write(&mut self, severity: Severity, message: String) -> wasmtime::Result<()> {
        self.output.write(Channel::Log, format!("{message}\n").as_bytes())?;
        let line = printable(&one_line(&clip(&message, MAX_LINE_LEN)));
        self.lines += 1;
        if self.is_shown && self.lines <= MAX_LINES_SHOWN && !self.is_muted {
            tracing::info!(target: "guest", ?severity, "{line}");
        }
        if severity == Severity::Error {
            self.last_error = Some(line);
        }
        Ok(())
    }
}
