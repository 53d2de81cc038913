//! The one meter that every model call passes.

use std::{
    collections::BTreeMap,
    fmt,
    time::{Duration, Instant},
};

use rase_core::{Cost, Request, Role};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Budget {
    pub calls: u64,
    pub tokens: Option<u64>,
    pub time: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Calls,
    Tokens,
    Time,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Calls => "--max-calls",
            Self::Tokens => "--max-tokens",
            Self::Time => "--max-time",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Granted,
    /// It depends on what the calls in flight turn out to cost.
    Wait,
    Refused(Resource),
}

/// A call is admitted if the true cost of all earlier calls, plus the most that it can cost,
/// fits the budget. So a budget is never exceeded, and where it bites does not depend on how many
/// calls are in flight.
#[derive(Debug)]
pub struct Ledger {
    budget: Budget,
    /// The part of the budget that the current stage may reach.
    ceiling: Budget,
    started: Instant,
    spent: BTreeMap<Role, Cost>,
    calls_in_flight: u64,
    tokens_in_flight: u64,
}

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            ceiling: budget,
            started: Instant::now(),
            spent: BTreeMap::new(),
            calls_in_flight: 0,
            tokens_in_flight: 0,
        }
    }

    /// Keeps `calls`, and a `share` of the tokens and the time, for later stages.
    pub fn hold_back(&mut self, calls: u64, share: f64) {
        let usable = 1.0 - share;
        self.ceiling = Budget {
            calls: self.budget.calls.saturating_sub(calls),
            tokens: self.budget.tokens.map(|tokens| tokens - (tokens as f64 * share) as u64),
            time: self.budget.time.map(|time| time.mul_f64(usable)),
        };
    }

    pub fn admit(&mut self, request: &Request) -> Admission {
        let left = self.left();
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

    /// Books an admitted call.
    pub fn settle(&mut self, role: Role, request: &Request, cost: Cost) {
        self.calls_in_flight -= 1;
        self.tokens_in_flight -= request.token_bound();
        *self.spent.entry(role).or_default() += cost;
    }

    pub fn total(&self) -> Cost {
        self.spent.values().copied().sum()
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// What the current stage may still spend.
    pub fn left(&self) -> Budget {
        let total = self.total();
        Budget {
            calls: self.ceiling.calls.saturating_sub(total.calls),
            tokens: self.ceiling.tokens.map(|tokens| tokens.saturating_sub(total.tokens())),
            time: self.ceiling.time.map(|time| time.saturating_sub(self.elapsed())),
        }
    }

    /// How long until the whole run must end.
    pub fn time_to_deadline(&self) -> Option<Duration> {
        self.budget.time.map(|time| time.saturating_sub(self.elapsed()))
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
        Request { messages, temperature: 0.0, max_reply_tokens, think: false }
    }

    /// Runs calls of these sizes, `width` at a time, until one is refused.
    fn spend(budget: Budget, sizes: &[u32], width: usize) -> Cost {
        let mut ledger = Ledger::new(budget);
        let mut flying: VecDeque<u32> = VecDeque::new();
        let land = |ledger: &mut Ledger, size: u32| {
            let cost = Cost { calls: 1, prompt_tokens: 9, reply_tokens: u64::from(size / 2) };
            ledger.settle(Role::Solver, &request(size), cost);
        };
        let mut waiting = sizes.iter().copied().peekable();
        while let Some(&size) = waiting.peek() {
            let admission =
                if flying.len() < width { ledger.admit(&request(size)) } else { Admission::Wait };
            match admission {
                Admission::Granted => flying.extend(waiting.next()),
                Admission::Wait => land(&mut ledger, flying.pop_back().unwrap()),
                Admission::Refused(_) => break,
            }
        }
        flying.into_iter().for_each(|size| land(&mut ledger, size));
        ledger.total()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn budgets_hold_and_bite_at_the_same_call_whatever_the_concurrency(
            sizes in prop::collection::vec(1u32..400, 0..60),
            calls in 0u64..60,
            tokens in 0u64..6000,
            width in 2usize..9,
        ) {
            let budget = Budget { calls, tokens: Some(tokens), time: None };
            let spent = spend(budget, &sizes, width);
            prop_assert!(spent.calls <= calls && spent.tokens() <= tokens);
            prop_assert_eq!(spent, spend(budget, &sizes, 1));
        }
    }

    #[test]
    fn what_is_held_back_is_there_for_the_next_stage() {
        let mut ledger = Ledger::new(Budget { calls: 3, tokens: None, time: None });
        ledger.hold_back(2, 0.5);
        assert_eq!(ledger.admit(&request(1)), Admission::Granted);
        assert_eq!(ledger.admit(&request(1)), Admission::Refused(Resource::Calls));
        ledger.hold_back(0, 0.0);
        assert_eq!(ledger.admit(&request(1)), Admission::Granted);
    }
}
