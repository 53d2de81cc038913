//! An ablation's plan, as the answer gives it.

use std::fmt;

use rase_answers::final_json;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub metric: String,
    pub data: String,
    #[serde(default = "one")]
    pub seeds: usize,
    /// The parts that each condition removes.
    pub conditions: Vec<Vec<String>>,
}

fn one() -> usize {
    1
}

impl Plan {
    /// An error is a sentence of feedback.
    pub fn find(reply: &str) -> Result<Self, String> {
        let json = final_json(reply, |value| value.get("conditions").is_some());
        let json = json.ok_or("The reply has no single JSON object with `conditions`.")?;
        serde_json::from_value(json).map_err(|error| format!("The plan cannot be read: {error}."))
    }

    pub fn run_count(&self) -> usize {
        self.seeds.saturating_mul(self.conditions.len())
    }

    pub fn leave_one_out(parts: &[String], has_pair: bool, metric: &str, seeds: usize) -> Self {
        let singles = parts.iter().map(|part| vec![part.clone()]);
        let pair = has_pair.then(|| parts[..2].to_vec());
        let conditions = [Vec::new()].into_iter().chain(singles).chain(pair).collect();
        Self { metric: metric.to_owned(), data: "test".to_owned(), seeds, conditions }
    }

    /// For seven parts: two full runs, and fourteen triples in which every two parts meet twice.
    pub fn in_triples(parts: &[String], metric: &str) -> Self {
        let shifted = |steps: [usize; 3]| {
            (0..parts.len()).map(move |shift| {
                steps.map(|step| parts[(shift + step) % parts.len()].clone()).to_vec()
            })
        };
        let triples = shifted([0, 1, 3]).chain(shifted([0, 2, 3]));
        let conditions = [Vec::new(), Vec::new()].into_iter().chain(triples).collect();
        Self { metric: metric.to_owned(), data: "test".to_owned(), seeds: 1, conditions }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
