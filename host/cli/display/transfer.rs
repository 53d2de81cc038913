//! The progress of a download or a conversion.

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

use super::status;

const TEMPLATE: &str = "  {bar:24} {bytes} of {total_bytes}, {eta} left";
/// How many plain lines a transfer gets where there is no terminal.
const PLAIN_LINES: u64 = 5;

pub struct TransferProgress(ProgressBar);

impl TransferProgress {
    pub fn begin(description: &str, total_bytes: u64) -> Self {
        status(format!("{description} ({})", HumanBytes(total_bytes)));
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        Self(ProgressBar::new(total_bytes).with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn advance(&self, bytes: u64) {
        let Self(bar) = self;
        let part = || bar.position() * PLAIN_LINES / bar.length().unwrap_or(0).max(1);
        let before = part();
        bar.inc(bytes);
        if bar.is_hidden() && part() > before {
            status(format!("  … {}%", 100 * part() / PLAIN_LINES));
        }
    }
}
