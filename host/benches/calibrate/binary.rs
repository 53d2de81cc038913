//! Runs the binary against a simulated model over HTTP.

use std::{fs, path::Path, process::Command};

use rase_calibration::{INSTRUCTIONS, World};
use rase_core::{Digest, Instance, Message};
use serde_json::{Value, json};

pub const BASELINE: &str = "Answer.";
const FENCES: [&str; 2] = ["```\n", "\n```"];

pub fn messages_of(request: &Value) -> Vec<Message> {
    serde_json::from_value(request["messages"].clone()).unwrap()
}

/// What the model of `world` says, as a solver or as an improver.
pub fn reply(world: World, messages: &[Message], request: &Value) -> String {
    let seed = Digest::of(&request["options"]["seed"]).as_u64() as u32;
    let asked = &messages[messages.len() - 1].content;
    let written =
        || [INSTRUCTIONS, FENCES].into_iter().find_map(|marks| world.rewrite(asked, marks, seed));
    match world.attempt(messages) {
        Some((instance, Some(1.0))) => instance.key,
        Some(_) => "unknown".to_owned(),
        None if asked.contains("\nYou are the ") => "Go on.".to_owned(),
        None => written().unwrap_or_else(|| "OK".to_owned()),
    }
}

/// Makes a folder with `rows.jsonl` and `skill.md`.
pub fn folder_with(rows: impl Iterator<Item = Instance>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let lines = rows.map(|row| format!("{}\n", json!({ "input": row.prompt, "target": row.key })));
    fs::write(folder.path().join("rows.jsonl"), String::from_iter(lines)).unwrap();
    fs::write(folder.path().join("skill.md"), BASELINE).unwrap();
    folder
}

/// Runs the search in such a folder, and returns its summary.
pub fn run(folder: &Path, url: &str, flags: &str) -> Value {
    let all = format!(
        "run --data rows.jsonl --skill skill.md --json --backend ollama --endpoint {url} {flags}"
    );
    let mut host = Command::new(env!("CARGO_BIN_EXE_rase-host"));
    host.env("RASE_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    serde_json::from_str(&succeed(host.args(all.split(' ')).current_dir(folder))).unwrap()
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
