//! What each operator has cost and gained, which decides its share of the next candidates.
//!
//! The next candidate goes to the operator with the highest gain for its tokens. So each operator's
//! spending stays in proportion to its gain, plus an allowance that keeps all of them in use.

use std::collections::BTreeMap;

use rase_core::Cost;
use rase_record::{Operator, OperatorAccount};

use crate::search::population::Population;

/// The writer's steps are too small to be sure of one by one, so it is paid as if it had gained this
/// much ability. A small model seldom writes anything useful.
const WRITER_ALLOWANCE: f64 = 0.8;
const SMALL_WRITER_ALLOWANCE: f64 = 0.1;
/// Every other operator is paid as if it had gained this much, so that none is given up for good.
const MIN_ALLOWANCE: f64 = 0.015;
/// An operator without a writer gains most in its first few candidates, if it gains at all. So it
/// starts with this further allowance, and keeps only a share of it after each.
const FIRST_ALLOWANCE: f64 = 0.25;
const FIRST_ALLOWANCE_KEPT: f64 = 0.3;
/// Gains and costs keep this share of their weight with each later candidate, because an operator
/// that has found a gain seldom finds it again.
const WEIGHT_KEPT: f64 = 0.98;
/// A call costs this many tokens besides its own, since calls are what most budgets limit.
const TOKENS_PER_CALL: f64 = 500.0;

/// The costs of proposals. Those of trials are in the table.
#[derive(Default)]
pub(crate) struct Accounts {
    charges: Vec<Charge>,
}

struct Charge {
    operator: Operator,
    cost: Cost,
    /// The number of candidates in the table at that time.
    at: usize,
}

#[derive(Default, Clone, Copy)]
struct Balance {
    candidates: f64,
    calls: f64,
    tokens: f64,
    gain: f64,
}

impl Balance {
    fn add_cost(&mut self, cost: Cost, weight: f64) {
        self.calls += weight * cost.calls as f64;
        self.tokens += weight * cost.tokens() as f64;
    }

    fn price(&self) -> f64 {
        self.tokens + TOKENS_PER_CALL * self.calls
    }
}

/// The operators' recent returns, while one generation's candidates are shared out.
pub(crate) struct Returns {
    balances: BTreeMap<Operator, Balance>,
    /// The mean price of a candidate.
    typical_price: f64,
    writer_allowance: f64,
}

impl Returns {
    /// The operator that gets the next candidate. One that was never tried goes first.
    pub fn best(&self, offers: impl IntoIterator<Item = Operator>) -> Option<Operator> {
        let rate = |operator: &Operator| {
            let Some(balance) = self.balances.get(operator) else { return f64::INFINITY };
            (balance.gain + self.allowance(*operator, balance))
                / (balance.price() + self.typical_price)
        };
        offers.into_iter().max_by(|a, b| rate(a).total_cmp(&rate(b)).then(b.cmp(a)))
    }

    fn allowance(&self, operator: Operator, balance: &Balance) -> f64 {
        match operator {
            Operator::Writing => self.writer_allowance,
            Operator::Debate | Operator::Meta => MIN_ALLOWANCE,
            _ => {
                MIN_ALLOWANCE
                    + FIRST_ALLOWANCE * libm::pow(FIRST_ALLOWANCE_KEPT, balance.candidates)
            }
        }
    }

    pub fn has_tried(&self, operator: Operator) -> bool {
        self.balances.contains_key(&operator)
    }

    /// Counts a candidate that `operator` is about to make.
    pub fn grant(&mut self, operator: Operator) {
        let balance = self.balances.entry(operator).or_default();
        balance.tokens += (balance.price() + self.typical_price) / (balance.candidates + 1.0);
        balance.candidates += 1.0;
    }
}

impl Accounts {
    pub fn charge(&mut self, operator: Operator, cost: Cost, population: &Population) {
        self.charges.push(Charge { operator, cost, at: population.table.entries().len() });
    }

    pub fn returns(&self, population: &Population, has_small_writer: bool) -> Returns {
        let entries = population.table.entries();
        let weight = |at: usize| libm::pow(WEIGHT_KEPT, (entries.len() - at) as f64);
        let sure_gain = |index: usize| entries[index].step.sure_gain();
        let balances = self.balances(population, weight, sure_gain);
        let total = |part: fn(&Balance) -> f64| balances.values().map(part).sum::<f64>();
        let typical_price = (total(Balance::price) + 1.0) / total(|b| b.candidates).max(1.0);
        let writer_allowance =
            if has_small_writer { SMALL_WRITER_ALLOWANCE } else { WRITER_ALLOWANCE };
        Returns { balances, typical_price, writer_allowance }
    }

    /// The account of the whole search, for the report.
    pub fn statement(&self, population: &Population) -> Vec<OperatorAccount> {
        let table = &population.table;
        let gain = |index: usize| {
            let entry = &table.entries()[index];
            let score = |ability| table.expected_score(ability);
            score(entry.ability.mean) - score(entry.ability.mean - entry.step.mean)
        };
        let account = |(operator, balance): (Operator, Balance)| OperatorAccount {
            operator,
            candidates: table
                .entries()
                .iter()
                .filter(|e| e.origin.operator == Some(operator))
                .count(),
            calls: balance.calls.round() as u64,
            tokens: balance.tokens.round() as u64,
            gain: balance.gain,
        };
        self.balances(population, |_| 1.0, gain).into_iter().map(account).collect()
    }

    /// Sums each operator's costs, and the `gain` of its steps in the leader's lineage. Each term has
    /// the `weight` of its place in the table.
    fn balances(
        &self,
        population: &Population,
        weight: impl Fn(usize) -> f64,
        gain: impl Fn(usize) -> f64,
    ) -> BTreeMap<Operator, Balance> {
        let mut balances: BTreeMap<Operator, Balance> = BTreeMap::new();
        for &Charge { operator, cost, at } in &self.charges {
            balances.entry(operator).or_default().add_cost(cost, weight(at));
        }
        for (index, entry) in population.table.entries().iter().enumerate() {
            for (operator, share) in authors(population, index) {
                let (balance, weight) =
                    (balances.entry(operator).or_default(), share * weight(index));
                balance.add_cost(entry.cost, weight);
                balance.candidates += weight;
            }
        }
        for index in population.lineage(population.leader_index()) {
            for (operator, share) in authors(population, index) {
                balances.entry(operator).or_default().gain += share * weight(index) * gain(index);
            }
        }
        balances
    }
}

/// The operators behind a candidate, each with its share. A merge belongs to those of its donors.
fn authors(population: &Population, index: usize) -> Vec<(Operator, f64)> {
    let origin = &population.table.entries()[index].origin;
    let of_donors = origin.donors.iter().flat_map(|&donor| authors(population, donor));
    let shared = of_donors.map(|(operator, share)| (operator, share / origin.donors.len() as f64));
    origin.operator.map(|operator| (operator, 1.0)).into_iter().chain(shared).collect()
}
