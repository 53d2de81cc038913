//! Which settings go together, and how two specs are merged.

use std::{collections::BTreeSet, iter};

use super::{Key, Mode, RawValue, RunSpec};
use crate::error::{Error, Result};

/// Pairs of settings that exclude each other.
const CONFLICTS: &[(&str, &str)] = &[
    ("harness", "skill"),
    ("harness", "skill-module"),
    ("harness", "system"),
    ("app", "harness"),
    ("app", "protect"),
    ("app", "transfer"),
    ("prompts", "challenger"),
    ("prompts", "skill"),
    ("prompts", "skill-module"),
    ("prompts", "system"),
    ("suite", "data"),
    ("task", "data"),
    ("unseen-by", "sealed-data"),
    ("prompt", "input-field"),
    ("gguf-path", "endpoint"),
    ("strategy", "improver"),
    ("improver-text", "improver"),
    ("no-feedback", "strategy"),
    ("no-feedback", "improver"),
];

/// The setting without which `key` means nothing.
fn requirement(key: &Key) -> Option<&'static Key> {
    Some(Key::named(match key.name.as_str() {
        "sealed-data" | "unseen-by" | "split" | "app" => "data",
        "prompts" => "app",
        "evaluator" => "program",
        "held-out-data" => "sealed-data",
        "improver-calls" => "improver",
        "max-cost" => "price",
        _ if key.group == "rows" => "data",
        _ => return None,
    }))
}

fn are_in_conflict(one: &Key, other: &Key) -> bool {
    let (one, other) = (one.name.as_str(), other.name.as_str());
    CONFLICTS.contains(&(one, other)) || CONFLICTS.contains(&(other, one))
}

impl RunSpec {
    /// The keys of the settings that are set.
    pub fn keys(&self) -> impl Iterator<Item = &'static Key> {
        Key::all().filter(|key| key.is_set(self))
    }

    /// This spec without the settings that `mode` does not take.
    pub fn only(self, mode: Mode) -> Self {
        self.retaining(|key| key.applies_to(mode))
    }

    pub(crate) fn retaining(mut self, keep: impl Fn(&Key) -> bool) -> Self {
        Key::all().filter(|key| !keep(key)).for_each(|key| key.clear(&mut self));
        self
    }

    /// Lays `upper` over this spec, as flags lie over a `--config` file. A setting of `upper`
    /// replaces the same one here, and drops any that could not be used with it.
    pub fn merge(mut self, upper: &Self) -> Self {
        for key in Key::all() {
            let is_excluded = iter::successors(Some(key), |key| requirement(key))
                .any(|needed| upper.keys().any(|given| are_in_conflict(given, needed)));
            if is_excluded || key.is_set(upper) {
                key.copy(upper, &mut self);
            }
        }
        if upper.model.backend.is_some() {
            self.model.dry_run = upper.model.dry_run;
        }
        self.source = upper.source.clone().or(self.source);
        self
    }

    /// Checks that every value is in its range, and that the settings go together. A host does this
    /// before any job.
    pub fn check(&self) -> Result<()> {
        self.check_values()?;
        let is_set = |name| Key::named(name).is_set(self);
        if let Some((one, other)) = CONFLICTS.iter().find(|(a, b)| is_set(a) && is_set(b)) {
            return Err(Error::input(format!(
                "--{one} cannot be used with --{other}. Leave one out"
            )));
        }
        let priced = BTreeSet::from_iter(self.budget.price.iter().map(|given| given.role));
        if priced.len() < self.budget.price.len() {
            return Err(Error::input("--price gives one role two prices. Leave one out"));
        }
        for key in self.keys() {
            if let Some(needed) = requirement(key).filter(|needed| !needed.is_set(self)) {
                let (name, needed) = (&key.name, &needed.name);
                return Err(Error::input(format!(
                    "--{name} needs --{needed}. Add it, or leave out --{name}"
                )));
            }
        }
        Ok(())
    }

    /// A program sets fields directly, so its values have passed no parser yet.
    pub(crate) fn check_values(&self) -> Result<()> {
        let mut parsed = Self::default();
        for key in Key::all() {
            for value in key.values(self) {
                key.push_or_explain(&mut parsed, RawValue::new(&value)).map_err(Error::Input)?;
            }
        }
        Ok(())
    }

    /// Refuses a setting that `command` would ignore.
    pub(crate) fn check_keys(&self, command: &str, takes: impl Fn(&Key) -> bool) -> Result<()> {
        match self.keys().find(|key| !takes(key)) {
            Some(Key { name, .. }) => {
                Err(Error::input(format!("`{command}` does not take --{name}. Leave it out")))
            }
            None => Ok(()),
        }
    }
}
