//! Checks that `summary.json`, and the skill that it names, agree with the journal.

use rase_core::Digest;
use rase_record::{Chain, RunFolder};
use rase_report::{History, Summary};
use serde_json::{Value, json};

use crate::flaw::Flaw;

const FILE: &str = "summary.json";
const MAX_BYTES: usize = 64 << 20;

pub(super) struct StoredSummary {
    stored: Value,
    /// The entry after which it was written. A run that was killed has later ones.
    written_at: Digest,
    was_reached: bool,
}

impl StoredSummary {
    pub fn read(folder: &RunFolder) -> Result<Option<Self>, Flaw> {
        let Ok(bytes) = folder.read(FILE, MAX_BYTES) else { return Ok(None) };
        let stored: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let hash = stored["journal_hash"].as_str().and_then(|hash| hash.parse().ok());
        let written_at = hash.ok_or_else(|| Flaw::of(FILE, "is unreadable"))?;
        Ok(Some(Self { stored, written_at, was_reached: false }))
    }

    pub fn check_at(&mut self, history: &History, folder: &RunFolder) -> Result<(), Flaw> {
        if history.head != self.written_at {
            return Ok(());
        }
        self.was_reached = true;
        let derived = Summary::of(history);
        if let Some(key) = first_difference(&self.stored, &json!(derived)) {
            return Err(Flaw::of(
                FILE,
                format!("has a `{}` that the journal does not give", &key[1..]),
            ));
        }
        let name = &derived.latest.best_artifact;
        match folder.read(name, MAX_BYTES) {
            Ok(skill) if skill != history.best().to_string().as_bytes() => {
                Err(Flaw::of(name, "is not the skill that the journal has"))
            }
            _ => Ok(()),
        }
    }

    pub fn check_was_reached(&self) -> Result<(), Flaw> {
        let fault =
            format!("lacks the entry that {FILE} was written at, so it was cut or rewritten");
        if self.was_reached { Ok(()) } else { Err(Flaw::of(Chain::Main.file(), fault)) }
    }
}

/// Returns the path of a stored value that differs. A later host may derive more keys than were stored.
fn first_difference(stored: &Value, derived: &Value) -> Option<String> {
    let within = |step: &dyn std::fmt::Display, stored, derived| {
        first_difference(stored, derived).map(|rest| format!(".{step}{rest}"))
    };
    match (stored, derived) {
        (Value::Object(stored), Value::Object(_)) => {
            stored.iter().find_map(|(key, value)| within(key, value, &derived[key]))
        }
        (Value::Array(stored), Value::Array(derived)) if stored.len() == derived.len() => {
            stored.iter().zip(derived).enumerate().find_map(|(at, (a, b))| within(&at, a, b))
        }
        _ => match stored.as_f64().zip(derived.as_f64()) {
            Some((a, b)) => ((a - b).abs() > 1e-9).then(String::new),
            None => (stored != derived).then(String::new),
        },
    }
}
