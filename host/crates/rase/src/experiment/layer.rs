//! The settings of one part of an experiment file, which are laid over those of the other parts.

use std::path::{Path, PathBuf};

use toml::Value;

use crate::spec::{Key, RunSpec};

/// Each is a way of making candidates, and a run has only one.
const PROPOSERS: [&str; 3] = ["strategy", "improver", "no-feedback"];

#[derive(Debug, Clone, Default)]
pub struct Layer {
    pub spec: RunSpec,
    /// The keys that were given as `false` or as an empty list, which unset those of lower layers.
    unset: Vec<&'static Key>,
}

impl Layer {
    pub fn new(fill: impl FnOnce(&mut RunSpec)) -> Self {
        let mut layer = Self::default();
        fill(&mut layer.spec);
        layer
    }

    /// Sets `key` to a value from a file in `folder`.
    pub fn set(&mut self, key: &'static Key, value: Value, folder: &Path) -> Result<(), String> {
        key.set(&mut self.spec, value, folder)?;
        self.unset.extend((!key.is_set(&self.spec)).then_some(key));
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        Key::named(name).is_set(&self.spec)
    }

    /// Returns the value of the first of `names` that is set.
    pub fn first_value(&self, names: &[&str]) -> Option<String> {
        let mut values = names.iter().flat_map(|name| Key::named(name).values(&self.spec));
        Some(values.next()?.to_string_lossy().into_owned())
    }

    pub fn take_skill(&mut self) -> Option<PathBuf> {
        self.spec.artifact.skill.pop()
    }

    /// Returns `lower` with this layer's settings in place of its own.
    pub fn over(&self, mut lower: RunSpec) -> RunSpec {
        if PROPOSERS.iter().any(|name| self.has(name)) {
            PROPOSERS.iter().for_each(|name| Key::named(name).clear(&mut lower));
            lower.search.improver_calls = None;
        }
        for key in self.spec.keys().chain(self.unset.iter().copied()) {
            key.copy(&self.spec, &mut lower);
        }
        lower
    }

    /// Returns one layer that has the effect of this one and then `upper`.
    pub fn under(self, upper: &Self) -> Self {
        Self { spec: upper.over(self.spec), unset: [&self.unset[..], &upper.unset].concat() }
    }
}
