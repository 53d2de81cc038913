//! The skill as plain text, chat messages and an Agent Skill.

use std::fmt::Write;

use rase_core::{
    Artifact,
    template::{Placeholder, placeholders},
    text::{is_obeyed, one_line},
};
use serde_json::{Value, json};

use super::{Claim, Layout, retrieval};
use crate::{History, Summary, narration::gate_finding};

const MAX_NAME_LEN: usize = 64;
const MAX_DESCRIPTION_LEN: usize = 1024;
const MAX_COMPATIBILITY_LEN: usize = 500;

/// The fixed system text, the skill and its worked examples, as one text.
pub fn text(history: &History) -> String {
    let (skill, settings) = (history.best(), &history.setup.settings);
    let (instructions, rest) = settings.template.split(&skill.text);
    let mut text: String = settings.fixed_system.iter().map(|text| format!("{text}\n\n")).collect();
    text += instructions;
    if !skill.examples.is_empty() {
        text += "\n\n## Examples";
    }
    for example in &skill.examples {
        let label = if example.is_episode() { "" } else { "Answer: " };
        let _ = write!(text, "\n\nInput: {}\n{label}{}", example.prompt, example.answer);
    }
    let gap = if skill.examples.is_empty() || rest.is_empty() || rest.starts_with("\n\n") {
        ""
    } else {
        "\n"
    };
    format!("{text}{gap}{rest}\n")
}

/// The prompts of a skill's worked examples. This includes examples that [`text`] has flattened
/// into the skill, and prompts that [`messages`] has wrapped in the skill's template.
pub fn example_prompts(skill: &Artifact) -> impl Iterator<Item = &str> {
    let blocks = skill.text.split("\n\nInput: ").skip(1);
    let flattened = blocks.filter_map(|block| Some(block.split_once("\nAnswer: ")?.0));
    let prompts = || skill.examples.iter().map(|example| example.prompt.as_str());
    let unwrapped =
        placeholders(&skill.text).into_iter().flat_map(move |Placeholder { span, .. }| {
            let (before, after) = (&skill.text[..span.start], &skill.text[span.end..]);
            prompts().filter_map(move |prompt| prompt.strip_prefix(before)?.strip_suffix(after))
        });
    prompts().chain(unwrapped).chain(flattened)
}

/// The skill as chat messages. If the skill contains the input's placeholder, the last message is
/// the user's, and the caller must fill it in. Otherwise the caller adds that message.
pub fn messages(history: &History) -> Value {
    let (skill, settings) = (history.best(), &history.setup.settings);
    let (template, system) = (&settings.template, settings.fixed_system.as_deref());
    let mut turns = template.frame(skill, skill.text.clone(), system, "");
    turns.pop_if(|_| !template.is_user_turn(&skill.text));
    let (claim, summary) = (Claim::of(history, Layout::Turns), Summary::of(history));
    let mut exported = json!({
        "messages": turns,
        "placeholders": template.placeholders,
        "confirmed": claim.confirmed,
        "notice": claim.notice(),
        "provenance": {
            "model": summary.model,
            "temperature": settings.temperature,
            "simulated": summary.simulated,
            "outcome": summary.latest.outcome,
            "gate_confirmed": summary.latest.gate_confirmed,
            "validation": gate_finding(history, &summary.latest),
            "sealed": summary.latest.sealed,
            "journal_hash": summary.journal_hash,
        },
    });
    if let Some(schema) = &skill.schema {
        exported["schema"] = schema.clone();
    }
    if let Some(retrieval) = retrieval::describe(history) {
        exported["retrieval"] = retrieval;
    }
    exported
}

pub fn is_skill_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    name.len() <= MAX_NAME_LEN && name.split('-').all(is_word)
}

/// The starting skill's name, or else a name derived from the data file, the document or the suite.
pub fn skill_name(history: &History) -> String {
    let setup = &history.setup;
    let files = setup
        .data
        .iter()
        .map(|data| &data.file_name)
        .chain(setup.settings.document.iter().map(|document| &document.file_name));
    let stem = files.filter_map(|name| name.split('.').next());
    let card_name = setup.skill_card.iter().filter_map(|card| card.name.as_deref());
    let slug = |name: &str| {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        Vec::from_iter(words).join("-").to_ascii_lowercase()
    };
    let folder_name = history.skill_folder().map(|folder| folder.name.as_str());
    let mut names =
        card_name.chain(folder_name).chain(stem).chain(setup.suite.as_deref()).map(slug);
    names.find(|name| is_skill_name(name)).unwrap_or_else(|| "evolved-skill".to_owned())
}

/// The skill as a `SKILL.md` file. The notice goes in the front matter, so that the body is the
/// text that was tested.
pub(super) fn skill_md(history: &History, name: &str) -> String {
    let card = history.setup.skill_card.clone().unwrap_or_default();
    let claim = Claim::of(history, Layout::Folder);
    let truncate = |text: String, count| text.chars().take(count).collect::<String>();
    let fields = [
        ("name", Some(name.to_owned())),
        ("description", Some(truncate(description(history), MAX_DESCRIPTION_LEN))),
        ("license", card.license),
        ("allowed-tools", card.allowed_tools),
        ("compatibility", card.compatibility.map(|text| truncate(text, MAX_COMPATIBILITY_LEN))),
    ];
    let line = |(key, value): (&str, Option<String>)| Some(format!("{key}: {}\n", yaml(&value?)));
    let metadata = [
        ("  generated-by", producer(history)),
        ("  confirmed", claim.confirmed.to_string()),
        ("  notice", claim.notice()),
        ("  journal-hash", history.head.to_string()),
    ];
    let is_user_key = |key: &String| metadata.iter().all(|(ours, _)| ours.trim() != key);
    let texts = card.metadata.into_iter().map(|(key, text)| (key, yaml(&text)));
    // JSON is also YAML.
    let nested = card.nested_metadata.into_iter().map(|(key, value)| (key, value.to_string()));
    let kept = texts.chain(nested).filter(|(key, _)| is_user_key(key));
    let kept = String::from_iter(kept.map(|(key, value)| format!("  {}: {value}\n", yaml(&key))));
    let other = String::from_iter(
        card.other.iter().map(|(key, value)| format!("{}: {value}\n", yaml(key))),
    );
    format!(
        "---\n{}{other}metadata:\n{kept}{}---\n\n{}",
        String::from_iter(fields.into_iter().filter_map(line)),
        String::from_iter(metadata.into_iter().filter_map(|(key, text)| line((key, Some(text))))),
        text(history)
    )
}

pub(super) fn producer(history: &History) -> String {
    format!("rase-host/{}", history.setup.host_version)
}

pub(super) fn description(history: &History) -> String {
    let given = history.setup.skill_card.as_ref().and_then(|card| card.description.clone());
    let given =
        given.or(history.setup.settings.document.as_ref().map(|document| document.intent.clone()));
    given
        .filter(|text| !text.trim().is_empty())
        .unwrap_or_else(|| format!("Answers problems like those of {}.", subject(history)))
}

pub(crate) fn subject(history: &History) -> String {
    let tasks = || Vec::from_iter(history.setup.tasks.iter().map(|task| &*task.id)).join(", ");
    history.setup.data.as_ref().map_or_else(tasks, |data| data.file_name.clone())
}

/// Quotes text for YAML, in which any JSON string is valid. Three hyphens in a row are escaped,
/// because some parsers end the front matter wherever they occur.
pub(super) fn yaml(text: &str) -> String {
    let text: String = one_line(text).chars().filter(|c| !is_obeyed(*c)).collect();
    json!(text).to_string().replace("---", r"-\u002d\u002d")
}
