//! Prompt engineering: writing prompts whose requirements code can check.
//!
//! A check reads one sentence for a subject and its polarity, so "never guess" and "guess" differ.

mod draft;
mod repair;
mod system_prompt;

rase_sdk::export_tasks!(repair::Repair, system_prompt::SystemPrompt);

const CATEGORY: &str = "prompt-engineering";
