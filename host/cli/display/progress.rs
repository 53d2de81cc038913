//! How far a run has come: a bar on a terminal, and a plain line now and then elsewhere.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rase::{
    core::Budget,
    max_generation_calls,
    record::{Entry, Event},
    report::{History, narration::narrate},
};

use super::{
    events::{self, Kind},
    message, rough_time, status,
};

const PLAIN_LINE_EVERY_MS: u64 = 30_000;
/// The forecast counts for as much as this many timed calls.
const FORECAST_WEIGHT: f64 = 10.0;

pub struct RunProgress {
    bar: ProgressBar,
    expected_calls: u64,
    forecast_seconds: f64,
    last_line_ms: u64,
}

impl RunProgress {
    pub fn new(history: &History, budget: Budget) -> Self {
        let style =
            ProgressStyle::with_template("  {bar:24} {msg}").expect("the template is valid");
        let setup = &history.setup;
        let expected_calls = match budget == setup.settings.budget {
            true => setup.plan.expected_calls,
            false => {
                let generations = budget.generations.saturating_sub(history.phase.last_generation);
                let search = u64::from(generations) * max_generation_calls(&setup.plan);
                budget.calls.min(history.total_cost().calls + search + setup.plan.proof_calls())
            }
        };
        let bar = ProgressBar::new(expected_calls)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        Self { bar, expected_calls, forecast_seconds: 0.0, last_line_ms: history.elapsed_ms }
    }

    pub fn show(&mut self, entry: &Entry, history: &History) {
        if let Some(line) = narrate(&entry.event, history) {
            let kind = if let Event::Noted { .. } = entry.event { Kind::Notice } else { Kind::Log };
            self.bar.suspend(|| message(kind, line));
        }
        let (calls, plan) = (history.total_cost().calls, &history.setup.plan);
        match entry.event {
            Event::Forecast { seconds } => self.forecast_seconds = seconds,
            Event::SearchEnded { .. } => {
                self.expected_calls = self.expected_calls.min(calls + plan.proof_calls());
            }
            Event::SealOpened { pairs, .. } => {
                let sealed = plan.calls_for(2 * (pairs + plan.control_pairs));
                self.expected_calls = self.expected_calls.min(calls + sealed);
            }
            Event::Call { .. } | Event::SealedCall { .. } if self.has_pace(history) => {
                self.advance(calls, entry.elapsed_ms, history);
            }
            _ => {}
        }
        if let Event::Call { .. } | Event::SealedCall { .. } = entry.event {
            let (expected_calls, generation) =
                (self.expected_calls.max(calls), history.phase.last_generation);
            events::emit(&events::Event::Progress { calls, expected_calls, generation });
        }
    }

    /// Whether the time left can be estimated. A resumed run has no forecast, but has its past.
    fn has_pace(&self, history: &History) -> bool {
        let is_evaluation = history.setup.settings.is_evaluation();
        is_evaluation
            || self.forecast_seconds > 0.0
            || history.finished_generations().next().is_some()
    }

    fn advance(&mut self, calls: u64, elapsed_ms: u64, history: &History) {
        let (total, elapsed) = (self.expected_calls.max(calls), elapsed_ms as f64 / 1000.0);
        let forecast_pace = self.forecast_seconds / history.setup.plan.expected_calls as f64;
        let pace = (elapsed + FORECAST_WEIGHT * forecast_pace) / (calls as f64 + FORECAST_WEIGHT);
        let allowed = history.budget.seconds.map_or(f64::MAX, |most| most - elapsed);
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
