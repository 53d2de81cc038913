//! A number, with its uncertainty where that is known.

use rase_core::stats::{Estimate, SealedResult};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Figure {
    pub value: f64,
    /// The 95% confidence interval, as `[low, high]`.
    pub interval: Option<[f64; 2]>,
    /// The number of instances, pairs or proposals behind the value.
    pub n: Option<usize>,
}

impl Figure {
    /// The difference of two figures that were measured on different instances. On each side, the
    /// margins add in quadrature, as in Newcombe's interval for a difference.
    pub(super) fn minus(self, other: Self) -> Self {
        let value = self.value - other.value;
        let interval =
            self.interval.zip(other.interval).map(|([low, high], [other_low, other_high])| {
                let below = (self.value - low).hypot(other_high - other.value);
                [value - below, value + (high - self.value).hypot(other.value - other_low)]
            });
        Self { value, interval, n: None }
    }

    pub(super) fn per_10k(self, tokens: u64) -> Option<Self> {
        let scale = |value: f64| value * 10_000.0 / tokens as f64;
        let interval = self.interval.map(|ends| ends.map(scale));
        (tokens > 0).then(|| Self { value: scale(self.value), interval, n: self.n })
    }
}

impl From<f64> for Figure {
    fn from(value: f64) -> Self {
        Self { value, interval: None, n: None }
    }
}

impl From<Estimate> for Figure {
    fn from(Estimate { mean, low, high, n }: Estimate) -> Self {
        Self { value: mean, interval: Some([low, high]), n: Some(n) }
    }
}

impl From<SealedResult> for Figure {
    fn from(SealedResult { gain, low, high, n, .. }: SealedResult) -> Self {
        Estimate { mean: gain, low, high, n }.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_add_in_squares_on_each_side() {
        let figure = |value, ends| Figure { value, interval: Some(ends), n: None };
        let gap = figure(20.0, [17.0, 25.0]).minus(figure(15.0, [3.0, 19.0]));
        assert_eq!(gap, figure(5.0, [0.0, 18.0]));
        assert_eq!(gap.per_10k(20_000), Some(figure(2.5, [0.0, 9.0])));
        assert_eq!(gap.per_10k(0), None);
        assert_eq!(gap.minus(1.0.into()), 4.0.into());
    }
}
