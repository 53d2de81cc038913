//! Specs as TOML, or as any other map whose keys are the flags' names.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use rase_data::{ParseError, line_after, parse_toml, read_text};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser, ser::SerializeMap};
use toml::{Spanned, Value};

use super::{Arity, Key, Mode, RawValue, RunSpec};
use crate::error::Result;

/// The contents of a `--config` file.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Config {
    pub spec: RunSpec,
    /// Whether the command prints JSON.
    pub json: bool,
    /// A policy file to apply.
    pub policy: Option<PathBuf>,
}

impl Config {
    /// Reads a file, whose relative paths start from its own folder. One file can serve every mode,
    /// so the keys that `mode` does not take are skipped.
    pub fn read(path: &Path, mode: Mode) -> Result<Self> {
        let text = read_text(path, 1, "--config")?;
        let entries: BTreeMap<Spanned<String>, Value> =
            parse_toml(&text).map_err(|error| error.in_file(path))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut config = Self::default();
        config.spec.source = Some(path.to_owned());
        for (name, value) in entries {
            let line = line_after(&text[..name.span().start]);
            let result = config.set(name.get_ref(), value, folder, mode);
            result.map_err(|message| ParseError::at(line, message).in_file(path))?;
        }
        Ok(config)
    }

    fn set(&mut self, name: &str, value: Value, folder: &Path, mode: Mode) -> Result<(), String> {
        if value.is_table() {
            return Err(format!(
                "[{name}] is a section, and the file has none. Put each key at the top"
            ));
        }
        match (name, Key::find(name)) {
            ("json", _) => self.json = read_switch(name, &value)?,
            ("policy", _) => self.policy = Some(folder.join(read_scalar(name, value)?)),
            (_, Some(key)) if key.applies_to(mode) => key.set(&mut self.spec, value, folder)?,
            (_, Some(_)) => {}
            (_, None) => return Err(unknown_key(name, Key::all(), &["json", "policy"], mode)),
        }
        Ok(())
    }
}

impl Key {
    /// Sets the setting to a value from a file in `folder`.
    pub(crate) fn set(
        &self,
        spec: &mut RunSpec,
        value: Value,
        folder: &Path,
    ) -> Result<(), String> {
        let name = &self.name;
        let texts = match (self.arity, value) {
            (Arity::Switch, value) => vec![read_switch(name, &value)?.to_string()],
            (Arity::Many, Value::Array(values)) => values
                .into_iter()
                .map(|value| read_scalar(name, value))
                .collect::<Result<_, _>>()?,
            (_, value) => vec![read_scalar(name, value)?],
        };
        self.clear(spec);
        texts.iter().try_for_each(|text| {
            self.push_or_explain(spec, RawValue { text: text.as_ref(), folder })
        })
    }
}

fn read_switch(name: &str, value: &Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| format!("`{name}` is true or false, without quotes"))
}

fn read_scalar(name: &str, value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(_) | Value::Float(_) => Ok(value.to_string()),
        _ => Err(format!("`{name}` takes one text or number, not {value}")),
    }
}

/// Describes a key that is neither one of `keys` nor one of the file's `own_keys`.
pub(crate) fn unknown_key(
    name: &str,
    keys: impl Iterator<Item = &'static Key>,
    own_keys: &[&str],
    mode: Mode,
) -> String {
    const MIN_SIMILARITY: f64 = 0.8;
    let typed = name.replace('_', "-").to_lowercase();
    let known = keys.map(|key| key.name.as_str()).chain(own_keys.iter().copied());
    let scored = known.map(|known| (strsim::jaro_winkler(known, &typed), known));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > MIN_SIMILARITY) {
        Some((_, nearest)) => format!("there is no key `{name}`. Did you mean `{nearest}`?"),
        None => {
            format!("there is no key `{name}`. The keys are the flags in `rase-host {mode} --help`")
        }
    }
}

/// Numbers are written as text, since a TOML integer cannot hold every seed.
impl Serialize for RunSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.keys().count()))?;
        for key in self.keys() {
            let texts: Option<Vec<String>> =
                key.values(self).into_iter().map(|value| value.into_string().ok()).collect();
            let texts =
                texts.ok_or_else(|| ser::Error::custom(format!("--{} is not UTF-8", key.name)))?;
            match key.arity {
                Arity::Switch => map.serialize_entry(&key.name, &true)?,
                Arity::One => map.serialize_entry(&key.name, &texts[0])?,
                Arity::Many => map.serialize_entry(&key.name, &texts)?,
            }
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for RunSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut spec = Self::default();
        for (name, value) in BTreeMap::<String, Value>::deserialize(deserializer)? {
            let key =
                Key::find(&name).ok_or_else(|| unknown_key(&name, Key::all(), &[], Mode::Run));
            key.and_then(|key| key.set(&mut spec, value, Path::new("")))
                .map_err(de::Error::custom)?;
        }
        Ok(spec)
    }
}
