//! What the models' tokens cost. The user gives the prices, in any one currency.

use std::{collections::BTreeMap, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cost, ModelRole};

const MAX_PRICE: f64 = 1e9;
const TOKENS_PER_PRICE: f64 = 1e6;

/// An amount of money in whole trillionths, so that a sum does not depend on its order.
pub type Picos = u128;
const PICOS_PER_UNIT: f64 = 1e12;

pub fn to_picos(amount: f64) -> Picos {
    (amount * PICOS_PER_UNIT).round() as Picos
}

pub fn from_picos(picos: Picos) -> f64 {
    picos as f64 / PICOS_PER_UNIT
}

/// Writes an amount with two decimals, or with two significant digits if it is small.
pub fn format_amount(amount: f64) -> String {
    let leading_zeros = if amount > 0.0 { -amount.log10().floor() - 1.0 } else { 0.0 };
    format!("{amount:.*}", 2 + leading_zeros.max(0.0) as usize)
}

/// Writes an amount that is a little over `amount`, so that a user who gives it has enough.
pub fn format_at_least(amount: f64) -> String {
    const MORE_THAN_ROUNDING: f64 = 1.06;
    format_amount(amount * MORE_THAN_ROUNDING)
}

/// The prices of a million prompt tokens, and of a million reply tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    /// The price of numbers of tokens that need not be whole, such as means.
    pub fn of(self, prompt_tokens: f64, reply_tokens: f64) -> f64 {
        (self.input * prompt_tokens + self.output * reply_tokens) / TOKENS_PER_PRICE
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.input, self.output)
    }
}

/// One `--price`, written as `improver=3/15`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RolePrice {
    pub role: ModelRole,
    pub price: Price,
}

impl FromStr for RolePrice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let amount =
            |text: &str| text.trim().parse().ok().filter(|n| (0.0..=MAX_PRICE).contains(n));
        let parsed = text.split_once('=').and_then(|(role, prices)| {
            let role = ModelRole::ALL.into_iter().find(|known| known.to_string() == role.trim())?;
            let (input, output) = prices.split_once('/')?;
            Some(Self { role, price: Price { input: amount(input)?, output: amount(output)? } })
        });
        parsed.ok_or(
            "give solver, improver or judge, and the prices of a million prompt and reply tokens, \
             as in improver=3/15",
        )
    }
}

impl fmt::Display for RolePrice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.role, self.price)
    }
}

/// The price of each role's model. A role without one is free.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prices(pub BTreeMap<ModelRole, Price>);

impl Prices {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, role: ModelRole) -> Price {
        self.0.get(&role).copied().unwrap_or_default()
    }

    pub fn charge(&self, role: ModelRole, cost: Cost) -> Picos {
        let price = self.of(role);
        let charge = |price: f64, tokens: u64| {
            to_picos(price / TOKENS_PER_PRICE).saturating_mul(tokens.into())
        };
        charge(price.input, cost.prompt_tokens)
            .saturating_add(charge(price.output, cost.reply_tokens))
    }

    /// The amount that these costs come to, or `None` if no role has a price.
    pub fn total(&self, costs: &BTreeMap<ModelRole, Cost>) -> Option<f64> {
        let charges = costs.iter().map(|(role, cost)| self.charge(*role, *cost));
        (!self.is_empty()).then(|| from_picos(charges.fold(0, Picos::saturating_add)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn each_role_pays_its_own_price() {
        let given = ["solver=0.15/0.6", "improver = 3/15"].map(|text| text.parse().unwrap());
        let prices = Prices(given.map(|RolePrice { role, price }| (role, price)).into());
        let cost = Cost { calls: 1, prompt_tokens: 2000, reply_tokens: 100 };
        assert_eq!(prices.total(&ModelRole::ALL.map(|role| (role, cost)).into()), Some(0.00786));
        assert_eq!(Prices::default().total(&[(ModelRole::Solver, cost)].into()), None);
    }

    #[test]
    fn a_price_needs_a_role_and_two_amounts() {
        for text in ["3/15", "meta=3/15", "judge=3", "judge=-1/2", "judge=NaN/1", "judge=inf/1"] {
            assert!(text.parse::<RolePrice>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_small_amount_keeps_its_digits() {
        let amounts = [0.0, 0.00786, 0.05, 0.5, 12.345].map(format_amount);
        assert_eq!(amounts, ["0.00", "0.0079", "0.050", "0.50", "12.35"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_price_is_read_back_as_written(role in 0usize..3, input in 0.0..1e4, output in 0.0..1e4) {
            let price = RolePrice { role: ModelRole::ALL[role], price: Price { input, output } };
            prop_assert_eq!(price.to_string().parse(), Ok(price));
        }
    }
}
