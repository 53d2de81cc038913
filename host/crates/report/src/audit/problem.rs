//! Checks that a single problem's outcome follows from its programs' values.

use rase_core::stats::Outcome;
use rase_record::{Event, Setup};

use super::{CheckResult, require};
use crate::Programs;

#[derive(Default)]
pub(super) struct ProblemAudit(Programs);

impl ProblemAudit {
    pub fn check(&mut self, event: &Event, setup: &Setup) -> CheckResult {
        if setup.settings.problem.is_some() {
            self.0.apply(event, 0);
        }
        let Event::Rechecked { result, outcome } = event else { return Ok(()) };
        let recheck = self.0.recheck.take().filter(|program| program.id == *result);
        let [baseline, best] = [setup.baseline.id(), *result].map(|id| self.0.value(id));
        let follows =
            Outcome::of_values(baseline, best, recheck.and_then(|program| program.value()));
        require(*outcome == follows, "has an outcome that its programs' values do not give")
    }
}
