//! The accounting that checks every model call against the budget.

use std::time::Duration;

use rase_core::{
    Budget, Call, Cost, ModelRole, Resource,
    price::{Price, Prices, from_picos, to_picos},
};

use crate::retry::max_check_cost;

/// What a stage may still spend.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Left {
    pub calls: u64,
    pub tokens: Option<u64>,
    pub money: Option<f64>,
    pub time: Option<Duration>,
}

/// What is set aside for a call in flight.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reservation {
    tokens: u128,
    money: u128,
    /// Whether it also pays for finding out if a failure is a refusal of this one prompt.
    pub covers_check: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Granted(Reservation),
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
    prices: Prices,
    reserved_calls: u64,
    /// The reserved fraction of the tokens, money and time that were left when the phase began.
    reserved_share: f64,
    time_at_phase_start: Duration,
    spent: Cost,
    calls_in_flight: u64,
    tokens: Meter,
    money: Meter,
}

/// Something of which a call's use is known only afterwards.
#[derive(Debug, Default)]
struct Meter {
    spent: u128,
    spent_at_phase_start: u128,
    /// The most that the calls in flight can use.
    in_flight: u128,
}

impl Meter {
    fn left(&self, limit: u128, reserved_share: f64) -> u128 {
        let reserved = limit.saturating_sub(self.spent_at_phase_start) as f64 * reserved_share;
        limit.saturating_sub(reserved as u128).saturating_sub(self.spent)
    }
}

impl Ledger {
    pub fn new(budget: Budget, prices: Prices) -> Self {
        Self {
            budget,
            prices,
            reserved_calls: 0,
            reserved_share: 0.0,
            time_at_phase_start: Duration::ZERO,
            spent: Cost::default(),
            calls_in_flight: 0,
            tokens: Meter::default(),
            money: Meter::default(),
        }
    }

    pub fn begin_phase(&mut self, now: Duration) {
        self.tokens.spent_at_phase_start = self.tokens.spent;
        self.money.spent_at_phase_start = self.money.spent;
        self.time_at_phase_start = now;
    }

    /// Reserves `calls`, and a `share` of the tokens, the money and the time, for later stages.
    pub fn hold_back(&mut self, calls: u64, share: f64) {
        (self.reserved_calls, self.reserved_share) = (calls, share);
    }

    pub fn admit(&mut self, call: &Call, now: Duration) -> Admission {
        if self.calls_left() <= self.calls_in_flight {
            return Admission::Refused(Resource::Calls);
        }
        if self.left(now).time.is_some_and(|time| time.is_zero()) {
            return Admission::Refused(Resource::Time);
        }
        let mut reservation = self.reservation(call, true);
        if self.shortfall(reservation).is_some() {
            if self.calls_in_flight > 0 {
                return Admission::Wait;
            }
            reservation = self.reservation(call, false);
        }
        if let Some(resource) = self.shortfall(reservation) {
            return Admission::Refused(resource);
        }
        self.calls_in_flight += 1;
        self.tokens.in_flight += reservation.tokens;
        self.money.in_flight += reservation.money;
        Admission::Granted(reservation)
    }

    /// The resource of which too little is left to pay `cost` to a role's model, if any.
    pub fn lack_for(&self, role: ModelRole, cost: Cost) -> Option<Resource> {
        let [tokens, money] = self.amounts(role, cost);
        let of_calls = (self.calls_left() < cost.calls).then_some(Resource::Calls);
        of_calls.or(self.shortfall(Reservation { tokens, money, covers_check: false }))
    }

    fn reservation(&self, call: &Call, covers_check: bool) -> Reservation {
        let mut cost = call.request.max_cost();
        if covers_check {
            cost += max_check_cost(&call.request);
        }
        let [tokens, money] = self.amounts(call.model_role(), cost);
        Reservation { tokens, money, covers_check }
    }

    /// The resource of which too little is left for `reservation`, if any.
    fn shortfall(&self, Reservation { tokens, money, .. }: Reservation) -> Option<Resource> {
        let needs = [
            (Resource::Tokens, self.tokens_left(), self.tokens.in_flight + tokens),
            (Resource::Cost, self.money_left(), self.money.in_flight + money),
        ];
        let mut short =
            needs.into_iter().filter(|(_, left, needed)| left.is_some_and(|left| left < *needed));
        short.next().map(|(resource, ..)| resource)
    }

    /// Records that an admitted call is no longer in flight, however it ended.
    pub fn release(&mut self, Reservation { tokens, money, .. }: Reservation) {
        self.calls_in_flight -= 1;
        self.tokens.in_flight -= tokens;
        self.money.in_flight -= money;
    }

    /// Records that every call in flight was dropped.
    pub fn release_all(&mut self) {
        (self.calls_in_flight, self.tokens.in_flight, self.money.in_flight) = (0, 0, 0);
    }

    pub fn book(&mut self, role: ModelRole, cost: Cost) {
        let [tokens, money] = self.amounts(role, cost);
        self.spent += cost;
        self.tokens.spent = self.tokens.spent.saturating_add(tokens);
        self.money.spent = self.money.spent.saturating_add(money);
    }

    pub fn spent(&self) -> Cost {
        self.spent
    }

    pub fn money_spent(&self) -> f64 {
        from_picos(self.money.spent)
    }

    pub fn calls_left(&self) -> u64 {
        self.budget.calls.saturating_sub(self.reserved_calls).saturating_sub(self.spent.calls)
    }

    pub fn left(&self, now: Duration) -> Left {
        let time = self.budget.time().map(|time| {
            let reserved =
                time.saturating_sub(self.time_at_phase_start).mul_f64(self.reserved_share);
            time.saturating_sub(reserved).saturating_sub(now)
        });
        Left {
            calls: self.calls_left(),
            tokens: self.tokens_left().map(|tokens| tokens as u64),
            money: self.money_left().map(from_picos),
            time,
        }
    }

    /// The tokens and the money that `cost` comes to.
    fn amounts(&self, role: ModelRole, cost: Cost) -> [u128; 2] {
        [cost.tokens().into(), self.prices.charge(role, cost)]
    }

    fn tokens_left(&self) -> Option<u128> {
        Some(self.tokens.left(self.budget.tokens?.into(), self.reserved_share))
    }

    fn money_left(&self) -> Option<u128> {
        // The later stages never call the improver, so they may need no money at all.
        let roles = [ModelRole::Solver, ModelRole::Judge];
        let are_free = roles.into_iter().all(|role| self.prices.of(role) == Price::default());
        let reserved_share = if are_free { 0.0 } else { self.reserved_share };
        Some(self.money.left(to_picos(self.budget.cost?), reserved_share))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::{prelude::*, test_runner::RngSeed};
    use rase_core::{Message, Request, Role};

    use super::*;

    const PRICE: Price = Price { input: 3.0, output: 15.0 };

    /// A call of an odd size goes to the improver.
    fn call(size: u32) -> Call {
        let role = if size.is_multiple_of(2) { Role::Solver } else { Role::Improver };
        Call::new(role, Request::plain(vec![Message::user("hello")], size))
    }

    /// Runs calls of these sizes, `concurrency` at a time, until one is refused.
    fn spend(budget: Budget, sizes: &[u32], concurrency: usize) -> (Cost, f64) {
        let mut ledger = Ledger::new(budget, Prices([(ModelRole::Improver, PRICE)].into()));
        let mut in_flight: VecDeque<(u32, Reservation)> = VecDeque::new();
        let complete = |ledger: &mut Ledger, (size, reservation): (u32, Reservation)| {
            let mut cost = Cost { calls: 1, prompt_tokens: 9, reply_tokens: u64::from(size / 2) };
            // Some calls fail, and are checked at the greatest cost.
            if reservation.covers_check && size.is_multiple_of(5) {
                cost += Cost { calls: 0, ..max_check_cost(&call(size).request) };
            }
            ledger.release(reservation);
            ledger.book(call(size).model_role(), cost);
        };
        let mut waiting = sizes.iter().copied().peekable();
        while let Some(&size) = waiting.peek() {
            let admission = if in_flight.len() < concurrency {
                ledger.admit(&call(size), Duration::ZERO)
            } else {
                Admission::Wait
            };
            match admission {
                Admission::Granted(held) => {
                    in_flight.extend(waiting.next().map(|size| (size, held)))
                }
                Admission::Wait => complete(&mut ledger, in_flight.pop_back().unwrap()),
                Admission::Refused(_) => break,
            }
        }
        in_flight.into_iter().for_each(|call| complete(&mut ledger, call));
        (ledger.spent(), ledger.money_spent())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn budgets_hold_and_bite_at_the_same_call_whatever_the_concurrency(
            sizes in prop::collection::vec(1u32..400, 0..60),
            calls in 0u64..60,
            tokens in 0u64..6000,
            cost in 0.0..0.04,
            concurrency in 2usize..9,
        ) {
            let budget = Budget { tokens: Some(tokens), cost: Some(cost), ..Budget::new(1, calls) };
            let (spent, money) = spend(budget, &sizes, concurrency);
            prop_assert!(spent.calls <= calls);
            prop_assert!(spent.tokens() <= tokens);
            prop_assert!(money <= cost);
            prop_assert_eq!((spent, money), spend(budget, &sizes, 1));
        }
    }

    #[test]
    fn what_is_held_back_is_there_for_the_next_stage() {
        let mut ledger = Ledger::new(Budget::new(1, 3), Prices::default());
        ledger.hold_back(2, 0.5);
        assert!(matches!(ledger.admit(&call(1), Duration::ZERO), Admission::Granted(_)));
        assert_eq!(ledger.admit(&call(1), Duration::ZERO), Admission::Refused(Resource::Calls));
        ledger.hold_back(0, 0.0);
        assert!(matches!(ledger.admit(&call(1), Duration::ZERO), Admission::Granted(_)));
    }

    #[test]
    fn money_is_held_back_only_for_a_proof_that_costs_some() {
        let left = |paid: ModelRole| {
            let budget = Budget { cost: Some(2.0), ..Budget::new(1, 3) };
            let mut ledger = Ledger::new(budget, Prices([(paid, PRICE)].into()));
            ledger.hold_back(1, 0.25);
            ledger.left(Duration::ZERO).money.unwrap()
        };
        assert_eq!(ModelRole::ALL.map(left), [1.5, 2.0, 1.5]);
    }
}
