//! The operator's limits, as a run records them.

use std::collections::BTreeMap;

use rase_core::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The operator's limits on a run. An absent list allows everything, and an empty list allows
/// nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    /// The hashes of the components that are allowed in addition to the built-in ones.
    pub components: Option<Vec<Digest>>,
    /// The allowed model servers, each as a scheme, a host and a port.
    pub endpoints: Option<Vec<String>>,
    pub capabilities: Option<Vec<String>>,
    pub offline: bool,
    /// The maximum value of each flag, keyed by its name. Sizes are in bytes and times in
    /// milliseconds.
    pub ceilings: BTreeMap<String, u64>,
}

impl Policy {
    /// Restricts this policy to what both policies allow.
    pub fn tighten(&mut self, other: Self) {
        fn narrow<T: PartialEq>(ours: &mut Option<Vec<T>>, theirs: Option<Vec<T>>) {
            match (ours.as_mut(), theirs) {
                (Some(ours), Some(theirs)) => ours.retain(|item| theirs.contains(item)),
                (None, theirs) => *ours = theirs,
                (Some(_), None) => {}
            }
        }
        let Self { components, endpoints, capabilities, offline, ceilings } = other;
        narrow(&mut self.components, components);
        narrow(&mut self.endpoints, endpoints);
        narrow(&mut self.capabilities, capabilities);
        self.offline |= offline;
        for (flag, max) in ceilings {
            self.ceilings.entry(flag).and_modify(|ours| *ours = max.min(*ours)).or_insert(max);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_policy_loosens_nothing() {
        let policy = |endpoints: Option<&[&str]>, offline, calls| Policy {
            endpoints: endpoints.map(|names| names.iter().map(|&name| name.to_owned()).collect()),
            offline,
            ceilings: BTreeMap::from([("max-calls".to_owned(), calls)]),
            ..Policy::default()
        };
        let mut both = policy(Some(&["a", "b"]), true, 10);
        both.tighten(policy(None, false, 20));
        assert_eq!(both, policy(Some(&["a", "b"]), true, 10));
        both.tighten(policy(Some(&["b", "c"]), false, 5));
        assert_eq!(both, policy(Some(&["b"]), true, 5));
    }
}
