//! How far a run has come: a bar on a terminal, and a plain line now and then elsewhere.

use indicatif::{ProgressBar, ProgressStyle};
use rase_record::{Entry, Event, Setup};
use rase_report::History;

use super::{narration::narrate, rough_time, status};

const PLAIN_LINE_EVERY_MS: u64 = 30_000;
/// The forecast counts for as much as this many timed calls.
const FORECAST_WEIGHT: f64 = 10.0;

pub struct Progress {
    bar: ProgressBar,
    expected_calls: u64,
    forecast_seconds: f64,
    last_line_ms: u64,
}

impl Progress {
    pub fn new(setup: &Setup) -> Self {
        let style =
            ProgressStyle::with_template("  {bar:24} {msg}").expect("the template is valid");
        let bar = ProgressBar::new(setup.plan.expected_calls).with_style(style);
        Self {
            bar,
            expected_calls: setup.plan.expected_calls,
            forecast_seconds: 0.0,
            last_line_ms: 0,
        }
    }

    pub fn show(&mut self, entry: &Entry, history: &History) {
        if let Some(line) = narrate(&entry.event, history) {
            self.bar.suspend(|| status(line));
        }
        let (calls, plan) = (history.total_cost().calls, &history.setup.plan);
        match entry.event {
            Event::Forecast { seconds } => self.forecast_seconds = seconds,
            Event::SearchEnded { .. } => {
                let proof = 2 * (plan.gate_pairs + plan.sealed_pairs) as u64;
                self.expected_calls = self.expected_calls.min(calls + proof);
            }
            Event::SealOpened { pairs, .. } => self.expected_calls = calls + 2 * pairs as u64,
            Event::Call { .. } | Event::SealedCall { .. } if !history.generations.is_empty() => {
                self.advance(calls, entry.elapsed_ms, history);
            }
            Event::Finished { .. } | Event::Aborted { .. } => self.bar.finish_and_clear(),
            _ => {}
        }
    }

    fn advance(&mut self, calls: u64, elapsed_ms: u64, history: &History) {
        let (total, elapsed) = (self.expected_calls.max(calls), elapsed_ms as f64 / 1000.0);
        let forecast_pace = self.forecast_seconds / history.setup.plan.expected_calls as f64;
        let pace = (elapsed + FORECAST_WEIGHT * forecast_pace) / (calls as f64 + FORECAST_WEIGHT);
        let allowed = history.setup.settings.max_seconds.map_or(f64::MAX, |most| most - elapsed);
        let left = rough_time((pace * (total - calls) as f64).min(allowed));
        let message = format!("{calls} of about {total} calls, roughly {left} left");
        if !self.bar.is_hidden() {
            self.bar.set_length(total);
            self.bar.set_position(calls);
            self.bar.set_message(message);
        } else if elapsed_ms >= self.last_line_ms + PLAIN_LINE_EVERY_MS {
            self.last_line_ms = elapsed_ms;
            status(format!("  … {message}"));
        }
    }
}
