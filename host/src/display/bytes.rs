//! The progress of a download or a conversion.

use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use rase_model::embedded::Progress;

use super::status;

const TEMPLATE: &str = "  {bar:24} {bytes} of {total_bytes}, {eta} left";
/// How many plain lines a step gets where there is no terminal.
const PLAIN_LINES: u64 = 5;

#[derive(Default)]
pub struct ByteProgress(Mutex<Option<ProgressBar>>);

impl ByteProgress {
    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for ByteProgress {
    fn begin(&self, step: &str, total_bytes: u64) {
        status(format!("{step} ({})", HumanBytes(total_bytes)));
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        *self.bar() = Some(ProgressBar::new(total_bytes).with_style(style));
    }

    fn advance(&self, bytes: u64) {
        let Some(bar) = &*self.bar() else { return };
        let part = || bar.position() * PLAIN_LINES / bar.length().unwrap_or(0).max(1);
        let before = part();
        bar.inc(bytes);
        if bar.is_hidden() && part() > before {
            status(format!("  … {}%", 100 * part() / PLAIN_LINES));
        }
    }

    fn end(&self) {
        self.bar().take().inspect(ProgressBar::finish_and_clear);
    }
}
