//! `--jsonl`: all that a command would show, as JSON Lines on standard output.
//! `docs/applications.md` describes them.

use std::{
    io::{self, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use rase::{PARENT_APPLICATION, RunSpec};
use serde::Serialize;
use serde_json::{Value, json};

static ARE_ENABLED: AtomicBool = AtomicBool::new(false);

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event<'e> {
    Message {
        kind: Kind,
        text: String,
    },
    Started {
        folder: &'e str,
    },
    /// The run in `folder` ended early, and can be resumed.
    Stopped {
        folder: &'e str,
    },
    Progress {
        calls: u64,
        expected_calls: u64,
        generation: u32,
    },
    Result {
        summary: &'e Value,
        text: String,
        baseline: &'e Value,
        prompts: &'e Value,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A line of the plan or of the progress.
    Log,
    /// Something that the user should see, even behind a progress bar.
    Notice,
    /// Why the command failed.
    Error,
}

/// An application that is the parent reads its requests from standard output, so it needs events too.
pub fn enable_if(are_asked_for: bool, spec: &RunSpec) {
    let has_parent = spec.artifact.app.as_deref() == Some(PARENT_APPLICATION);
    ARE_ENABLED.store(are_asked_for || has_parent, Ordering::Relaxed);
}

pub fn are_enabled() -> bool {
    ARE_ENABLED.load(Ordering::Relaxed)
}

/// Does nothing unless events are enabled. A failure is ignored, as the journal has the run.
pub fn emit(event: &Event) {
    if are_enabled() {
        // One write keeps the line whole beside the requests that another thread writes.
        let _ = io::stdout().write_all(format!("{}\n", json!(event)).as_bytes());
    }
}
