//! An operator's limits on what a host may load, reach and spend.
//!
//! A [`Policy`] is a plain value, so one process can hold several. It is consulted wherever a
//! component is loaded, Python is started, a limit is set or a connection is made. Policies can be
//! combined, and the result allows only what all of them allow.
//!
//! ```
//! use rase_policy::Policy;
//!
//! let site = Policy::from_toml("the site's rules", r#"capabilities = ["exec", "log"]"#)?;
//! let team = Policy::from_toml("the team's rules", r#"capabilities = ["exec", "judge"]"#)?;
//! let both = site.and(team);
//! assert!(both.grants("exec"));
//! assert!(!both.grants("judge"));
//! # Ok::<(), rase_data::InputError>(())
//! ```

mod ceilings;
mod file;

use std::{fmt::Display, path::Path};

pub use ceilings::{BudgetRequest, LimitRequest};
use rase_core::{Digest, text::counted};
use rase_data::InputError;
use rase_model::AllowedEndpoints;
use rase_record::Policy as Rules;

/// The machine's own policy. No flag or variable moves it.
const SYSTEM_FILE: &str = "/etc/rase-host/policy.toml";
const ASK_OPERATOR: &str = "Ask whoever set it";

/// A request that the policy does not allow. The message names the rule and where it was set.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

/// A set of rules, with the names of their sources. The default allows everything.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    rules: Rules,
    sources: Vec<String>,
}

impl Policy {
    pub fn from_file(path: &Path) -> Result<Self, InputError> {
        Ok(Self { rules: file::read(path)?, sources: vec![path.display().to_string()] })
    }

    /// Parses the text of a policy file. Errors and refusals call it `name`.
    pub fn from_toml(name: &str, text: &str) -> Result<Self, InputError> {
        let rules = file::parse(text).map_err(|error| error.in_file(Path::new(name)))?;
        Ok(Self { rules, sources: vec![name.to_owned()] })
    }

    /// Reads `/etc/rase-host/policy.toml`. Where there is none, everything is allowed.
    pub fn system() -> Result<Self, InputError> {
        let path = Path::new(SYSTEM_FILE);
        if rase_data::is_absent(path) { Ok(Self::default()) } else { Self::from_file(path) }
    }

    /// Returns the policy that allows only what both allow.
    pub fn and(mut self, other: Self) -> Self {
        self.rules.tighten(other.rules);
        self.sources.extend(other.sources);
        self
    }

    /// The rules as a run records them, or `None` if no policy was set.
    pub fn rules(&self) -> Option<&Rules> {
        (!self.sources.is_empty()).then_some(&self.rules)
    }

    /// The names of the files that the rules come from.
    pub fn sources(&self) -> String {
        self.sources.join(" and ")
    }

    pub fn forbids_downloads(&self) -> bool {
        forbids_downloads(&self.rules)
    }

    pub fn allowed_endpoints(&self) -> AllowedEndpoints {
        self.rules.endpoints.clone().map(AllowedEndpoints::only).unwrap_or_default()
    }

    /// Checks a connection to something other than a model server.
    pub fn check_may_connect(&self, to: &str) -> Result<(), Refusal> {
        if self.forbids_downloads() {
            return Err(self.refusal(format!("{to} may not be reached"), ASK_OPERATOR));
        }
        Ok(())
    }

    /// Checks a component that is not built in.
    pub fn check_component(&self, name: impl Display, digest: Digest) -> Result<(), Refusal> {
        if self.rules.components.as_ref().is_some_and(|allowed| !allowed.contains(&digest)) {
            let remedy = format!("{ASK_OPERATOR} to add sha256:{digest}");
            return Err(self.refusal(format!("{name} is not allowed"), &remedy));
        }
        Ok(())
    }

    pub fn grants(&self, capability: &str) -> bool {
        let granted = self.rules.capabilities.as_ref();
        granted.is_none_or(|granted| granted.iter().any(|name| name == capability))
    }

    /// `user` names what needs the capability.
    pub fn check_capability(&self, capability: &str, user: &str) -> Result<(), Refusal> {
        if self.grants(capability) {
            return Ok(());
        }
        Err(self
            .refusal(format!("{user} needs `{capability}`, which is not granted"), ASK_OPERATOR))
    }

    fn refusal(&self, rule: impl Display, remedy: &str) -> Refusal {
        Refusal(format!("{rule}, by the policy in {}. {remedy}", self.sources()))
    }
}

/// Returns a phrase for each rule.
pub fn describe(rules: &Rules) -> Vec<String> {
    let Rules { components, endpoints, capabilities, offline: _, ceilings } = rules;
    let list = |names: &[String]| if names.is_empty() { "none".into() } else { names.join(", ") };
    let mut phrases = Vec::from_iter(forbids_downloads(rules).then(|| "no downloads".into()));
    if let Some(allowed) = components {
        phrases.push(format!("{} besides the built-in", counted(allowed.len(), "component")));
    }
    phrases.extend(endpoints.as_ref().map(|allowed| format!("endpoints {}", list(allowed))));
    phrases.extend(capabilities.as_ref().map(|names| format!("capabilities {}", list(names))));
    for (setting, max) in ceilings {
        phrases.push(format!("--{setting} at most {}", ceilings::format(setting, *max)));
    }
    phrases
}

/// A download follows redirects, so a list of endpoints forbids downloads too.
fn forbids_downloads(rules: &Rules) -> bool {
    rules.offline || rules.endpoints.is_some()
}
