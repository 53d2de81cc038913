//! The accounting that checks every model call against the budget.

use std::time::Duration;

use rase_core::{Budget, Cost, Request, Resource};

/// What a stage may still spend.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Left {
    pub calls: u64,
    pub tokens: Option<u64>,
    pub time: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Granted,
    /// The decision depends on what the calls in flight turn out to cost, so ask again later.
    Wait,
    Refused(Resource),
}

/// Tracks a run's spending. A call is admitted if the true cost of all earlier calls, plus its own
/// maximum cost, fits the budget. So a budget is never exceeded, and the first call to be refused
/// does not depend on how many calls are in flight.
///
/// The ledger has no clock: `now` is always the run's elapsed time, which continues after a resume.
#[derive(Debug)]
pub struct Ledger {
    pub budget: Budget,
    reserved_calls: u64,
    /// The reserved fraction of the tokens and the time that were left when the phase began.
    reserved_share: f64,
    spent_at_phase_start: Cost,
    time_at_phase_start: Duration,
    spent: Cost,
    calls_in_flight: u64,
    tokens_in_flight: u64,
}

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            reserved_calls: 0,
            reserved_share: 0.0,
            spent_at_phase_start: Cost::default(),
            time_at_phase_start: Duration::ZERO,
            spent: Cost::default(),
            calls_in_flight: 0,
            tokens_in_flight: 0,
        }
    }

    pub fn begin_phase(&mut self, now: Duration) {
        self.spent_at_phase_start = self.spent;
        self.time_at_phase_start = now;
    }

    /// Reserves `calls`, and a `share` of the tokens and the time, for later stages.
    pub fn hold_back(&mut self, calls: u64, share: f64) {
        (self.reserved_calls, self.reserved_share) = (calls, share);
    }

    pub fn admit(&mut self, request: &Request, now: Duration) -> Admission {
        let left = self.left(now);
        let bound = request.token_bound();
        if left.calls <= self.calls_in_flight {
            return Admission::Refused(Resource::Calls);
        }
        if left.time.is_some_and(|time| time.is_zero()) {
            return Admission::Refused(Resource::Time);
        }
        if left.tokens.is_some_and(|tokens| tokens < self.tokens_in_flight + bound) {
            let idle = self.calls_in_flight == 0;
            return if idle { Admission::Refused(Resource::Tokens) } else { Admission::Wait };
        }
        self.calls_in_flight += 1;
        self.tokens_in_flight += bound;
        Admission::Granted
    }

    /// Records that an admitted call is no longer in flight, however it ended.
    pub fn release(&mut self, request: &Request) {
        self.calls_in_flight -= 1;
        self.tokens_in_flight -= request.token_bound();
    }

    /// Records that every call in flight was dropped.
    pub fn release_all(&mut self) {
        (self.calls_in_flight, self.tokens_in_flight) = (0, 0);
    }

    pub fn book(&mut self, cost: Cost) {
        self.spent += cost;
    }

    pub fn spent(&self) -> Cost {
        self.spent
    }

    pub fn calls_left(&self) -> u64 {
        self.budget.calls.saturating_sub(self.reserved_calls).saturating_sub(self.spent.calls)
    }

    pub fn left(&self, now: Duration) -> Left {
        let (spent_before, time_before) = (self.spent_at_phase_start, self.time_at_phase_start);
        let tokens = self.budget.tokens.map(|tokens| {
            let reserved =
                tokens.saturating_sub(spent_before.tokens()) as f64 * self.reserved_share;
            tokens.saturating_sub(reserved as u64).saturating_sub(self.spent.tokens())
        });
        let time = self.budget.time().map(|time| {
            let reserved = time.saturating_sub(time_before).mul_f64(self.reserved_share);
            time.saturating_sub(reserved).saturating_sub(now)
        });
        Left { calls: self.calls_left(), tokens, time }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::{prelude::*, test_runner::RngSeed};
    use rase_core::Message;

    use super::*;

    fn request(max_reply_tokens: u32) -> Request {
        let messages = vec![Message::user("hello")];
        Request { messages, temperature: 0.0, max_reply_tokens, think: false, schema: None }
    }

    /// Runs calls of these sizes, `width` at a time, until one is refused.
    fn spend(budget: Budget, sizes: &[u32], concurrency: usize) -> Cost {
        let mut ledger = Ledger::new(budget);
        let mut in_flight: VecDeque<u32> = VecDeque::new();
        let complete = |ledger: &mut Ledger, size: u32| {
            let cost = Cost { calls: 1, prompt_tokens: 9, reply_tokens: u64::from(size / 2) };
            ledger.release(&request(size));
            ledger.book(cost);
        };
        let mut waiting = sizes.iter().copied().peekable();
        while let Some(&size) = waiting.peek() {
            let admission = if in_flight.len() < concurrency {
                ledger.admit(&request(size), Duration::ZERO)
            } else {
                Admission::Wait
            };
            match admission {
                Admission::Granted => in_flight.extend(waiting.next()),
                Admission::Wait => complete(&mut ledger, in_flight.pop_back().unwrap()),
                Admission::Refused(_) => break,
            }
        }
        in_flight.into_iter().for_each(|size| complete(&mut ledger, size));
        ledger.spent()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn budgets_hold_and_bite_at_the_same_call_whatever_the_concurrency(
            sizes in prop::collection::vec(1u32..400, 0..60),
            calls in 0u64..60,
            tokens in 0u64..6000,
            concurrency in 2usize..9,
        ) {
            let budget = Budget { calls, tokens: Some(tokens), seconds: None, generations: 1 };
            let spent = spend(budget, &sizes, concurrency);
            prop_assert!(spent.calls <= calls);
            prop_assert!(spent.tokens() <= tokens);
            prop_assert_eq!(spent, spend(budget, &sizes, 1));
        }
    }

    #[test]
    fn what_is_held_back_is_there_for_the_next_stage() {
        let mut ledger =
            Ledger::new(Budget { calls: 3, tokens: None, seconds: None, generations: 1 });
        ledger.hold_back(2, 0.5);
        assert_eq!(ledger.admit(&request(1), Duration::ZERO), Admission::Granted);
        assert_eq!(ledger.admit(&request(1), Duration::ZERO), Admission::Refused(Resource::Calls));
        ledger.hold_back(0, 0.0);
        assert_eq!(ledger.admit(&request(1), Duration::ZERO), Admission::Granted);
    }
}
