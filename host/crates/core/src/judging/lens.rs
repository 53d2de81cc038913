//! A critic's viewpoint and a judge's rubric.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::loose_name;

pub(super) const ECONOMY: &str = "economy";
pub(super) const FIDELITY: &str = "fidelity";
pub(super) const GAMING: &str = "gaming";
pub(super) const REMARKS: &str = "remarks";
const DIMENSIONS: usize = 4;
const MAX_NAME_LEN: usize = 60;

/// A viewpoint for the critic, and a rubric of four dimensions for the judge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lens {
    /// The name of the lens. The default is the name of its file.
    #[serde(default)]
    pub id: String,
    /// A one-line summary of the idea behind the lens, with its origin.
    #[serde(default)]
    pub idea: String,
    /// The kinds of text that the lens suits.
    #[serde(default)]
    pub suits: Vec<String>,
    /// The instructions for the critic and the writer. The judge never reads them.
    pub viewpoint: String,
    pub dimensions: Vec<Criterion>,
}

/// One dimension, and what a low, a middle and a high mark on it look like.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    pub name: String,
    pub low: String,
    pub middle: String,
    pub high: String,
}

/// Normalises a name to the key that it has in the judge's reply.
pub(super) fn key_of(name: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || c.is_whitespace() || "_-".contains(*c);
    loose_name(&String::from_iter(name.chars().filter(is_kept)))
}

impl Criterion {
    pub fn key(&self) -> String {
        key_of(&self.name)
    }
}

impl Lens {
    /// The names of everything that is marked from 0 to 10: the lens's four dimensions, economy and
    /// fidelity.
    pub fn names(&self) -> Vec<&str> {
        self.dimensions
            .iter()
            .map(|criterion| criterion.name.as_str())
            .chain([ECONOMY, FIDELITY])
            .collect()
    }

    /// Validates the lens. The error continues a sentence that starts with the file's name.
    pub fn check(&self) -> Result<(), String> {
        let count = self.dimensions.len();
        if count != DIMENSIONS {
            return Err(format!("has {count} [[dimensions]]. Give {DIMENSIONS}"));
        }
        if self.viewpoint.trim().is_empty() {
            return Err("has an empty `viewpoint`. Say how its critic reads".to_owned());
        }
        let mut taken = Vec::from([ECONOMY, FIDELITY, GAMING, REMARKS].map(str::to_owned));
        for criterion @ Criterion { name, low, middle, high } in &self.dimensions {
            if criterion.key().is_empty() || name.len() > MAX_NAME_LEN || name.contains('\n') {
                return Err("has a dimension without a short name. Give it a few words".to_owned());
            }
            if taken.contains(&criterion.key()) {
                return Err(format!("has a dimension `{name}`, and that name is taken. Rename it"));
            }
            if [low, middle, high].iter().any(|level| level.trim().is_empty()) {
                return Err(format!("leaves a level of `{name}` empty. Say what it looks like"));
            }
            taken.push(criterion.key());
        }
        Ok(())
    }
}

#[cfg(test)]
pub(super) fn test_lens() -> Lens {
    let criterion = |name: &str| {
        let [name, low, middle, high] = [name, "low", "middle", "high"].map(str::to_owned);
        Criterion { name, low, middle, high }
    };
    let dimensions = ["a", "b", "c", "the buyer's so-what"].map(criterion).into();
    let (id, idea, viewpoint) = (String::new(), String::new(), "Look.".to_owned());
    Lens { id, idea, suits: Vec::new(), viewpoint, dimensions }
}
