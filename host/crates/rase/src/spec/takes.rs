//! Whether each job that starts no run takes a setting. A job refuses any other, and the command
//! makes its flags from the same functions.

use super::Key;

/// Takes larger budgets, and the places that things have moved to.
pub fn resume(key: &Key) -> bool {
    const BUDGETS: [&str; 4] = ["generations", "max-calls", "max-tokens", "max-time"];
    const FILES: [&str; 5] = ["data", "held-out-data", "sealed-data", "plugins", "compile-timeout"];
    const SERVER: [&str; 5] = ["endpoint", "concurrency", "request-timeout", "retries", "offline"];
    [&BUDGETS[..], &FILES, &SERVER].iter().any(|names| names.contains(&key.name.as_str()))
}

pub fn score(key: &Key) -> bool {
    key.name == "data" || ["rows", "judge", "model", "components", "limits"].contains(&key.group)
}

pub fn verify(key: &Key) -> bool {
    ["offline", "compile-timeout"].contains(&key.name.as_str())
}

pub fn exec(key: &Key) -> bool {
    key.name == "offline" || key.group == "limits"
}

pub fn doctor(key: &Key) -> bool {
    key.group == "model"
}
