//! Prompt engineering: a written prompt is scored by what it makes a model do.
//!
//! The run's judge model answers a few probe messages under the prompt, and code checks its replies.
//! What the replies must hold is drawn for each instance, so no stock prompt can supply it.

mod checks;
mod draft;
mod repair;
mod system_prompt;

rase_sdk::export_tasks!(repair::Repair, system_prompt::SystemPrompt);

const CATEGORY: &str = "prompt-engineering";
