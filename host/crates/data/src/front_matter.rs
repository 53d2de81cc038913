//! Reads the front matter of a `SKILL.md`, all of which an exported skill gets back.

use rase_record::SkillCard;
use serde_json::{Map, Value};

/// Splits a text into its front matter and its body. An opening `---` with no `name` or
/// `description` after it is not front matter.
pub(crate) fn split(text: &str) -> (Option<SkillCard>, &str) {
    let mut lines = text.split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return (None, text);
    };
    let matter: String = lines.by_ref().take_while(|line| line.trim_end() != "---").collect();
    let is_named = |line: &str| line.starts_with("name:") || line.starts_with("description:");
    if opening.len() + matter.len() == text.len() || !matter.lines().any(is_named) {
        return (None, text);
    }
    let mut card = SkillCard::default();
    entries(&matter).iter().for_each(|entry| add_entry(&mut card, entry));
    (Some(card), &text[text.len() - lines.map(str::len).sum::<usize>()..])
}

/// Each top-level key with its value. They are parsed apart, so that one bad entry spoils no other.
fn entries(matter: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in matter.split_inclusive('\n') {
        match entries.last_mut() {
            Some(entry) if !line.starts_with(|c: char| c.is_alphabetic() || c == '"') => {
                *entry += line
            }
            _ => entries.push(line.to_owned()),
        }
    }
    entries
}

fn add_entry(card: &mut SkillCard, entry: &str) {
    // Many files have invalid YAML, such as a bare colon in the description. That is taken as text.
    let as_text = || {
        let (key, value) = entry.split_once(':')?;
        Some((key.to_owned(), Value::from(value.trim())))
    };
    let parsed = serde_saphyr::from_str::<Map<String, Value>>(entry);
    let Some((key, value)) = parsed.map_or_else(|_| as_text(), |map| map.into_iter().next()) else {
        return;
    };
    // Parsing into strings keeps a version such as 1.10 as it was written.
    let typed = serde_saphyr::from_str::<SkillCard>(entry).ok();
    let text =
        |typed: Option<Option<String>>| typed.flatten().or(value.as_str().map(str::to_owned));
    match (key.as_str(), &value) {
        ("name", _) => card.name = text(typed.map(|typed| typed.name)),
        ("description", _) => card.description = text(typed.map(|typed| typed.description)),
        ("metadata", Value::Object(values)) => match typed {
            Some(typed) => card.metadata = typed.metadata,
            None => card.nested_metadata = values.clone().into_iter().collect(),
        },
        ("metadata", _) => {}
        ("license", Value::String(text)) => card.license = Some(text.clone()),
        ("compatibility", Value::String(text)) => card.compatibility = Some(text.clone()),
        ("allowed-tools", Value::String(text)) => card.allowed_tools = Some(text.clone()),
        _ => drop(card.other.insert(key, value)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_nesting_folded_text_and_unknown_keys_all_survive_a_bad_entry() {
        let text = "---\nname: echo\ndescription: >\n  Repeats\n  a code.\nlicense: See: LICENSE\n\
                    allowed-tools:\n- Read\n- Grep\nmetadata:\n  claw:\n    emoji: x\nhidden: true\n---\nGo.";
        let (card, body) = split(text);
        let card = card.unwrap();
        assert_eq!(body, "Go.");
        assert_eq!(card.description.unwrap().trim_end(), "Repeats a code.");
        assert_eq!(card.license.unwrap(), "See: LICENSE");
        assert_eq!(json!(card.other), json!({"allowed-tools": ["Read", "Grep"], "hidden": true}));
        assert_eq!(json!(card.nested_metadata), json!({"claw": {"emoji": "x"}}));
    }

    #[test]
    fn a_version_stays_as_it_was_written() {
        let card = split("---\nname: a\nmetadata:\n  version: 1.10\n---\nGo.").0.unwrap();
        assert_eq!(card.metadata["version"], "1.10");
    }
}
