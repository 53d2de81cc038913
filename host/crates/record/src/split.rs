//! How the user's rows are shared among the splits.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The percentages of the rows for training, for the gate and for the sealed test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RowShares {
    pub training: u8,
    pub held_out: u8,
    pub sealed: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RowSplit {
    /// The shares depend on the number of rows.
    Auto,
    Given(RowShares),
}

impl FromStr for RowShares {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = |part: &str| part.trim().trim_end_matches('%').parse::<u8>().ok();
        match text.split('/').map(share).collect::<Option<Vec<u8>>>().as_deref() {
            Some([0, _, _]) => {
                Err("the search needs training rows. Give it a share, as in 60/0/40")
            }
            Some(shares @ &[training, held_out, sealed])
                if shares.iter().map(|&share| u32::from(share)).sum::<u32>() == 100 =>
            {
                Ok(Self { training, held_out, sealed })
            }
            _ => {
                Err("give the percentages of training, held-out and sealed rows, which add up to \
                      100, as in 60/0/40")
            }
        }
    }
}

impl fmt::Display for RowShares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.training, self.held_out, self.sealed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_split_of_100_reads_back_and_nothing_else_is_read() {
        for (training, held_out) in (1..=100).flat_map(|a| (0..=100 - a).map(move |b| (a, b))) {
            let shares = RowShares { training, held_out, sealed: 100 - training - held_out };
            assert_eq!(shares.to_string().parse(), Ok(shares));
        }
        assert_eq!("60% / 0 / 40%".parse::<RowShares>().unwrap().to_string(), "60/0/40");
        for text in ["", "60/40", "0/50/50", "60/10/40", "200/100/56", "0.6/0/0.4", "50/0/40/10"] {
            assert!(text.parse::<RowShares>().is_err(), "{text}");
        }
    }
}
