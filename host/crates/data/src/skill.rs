//! Reads the files that `--skill` and `--system` name.

use std::{path::Path, sync::Arc};

use rase_core::{
    Artifact, Bank, Example, Message, Retrieval, SkillFolder, Speaker,
    template::{Template, placeholders},
};
use rase_record::SkillCard;
use serde_json::Value;

use crate::{ParseError, error::Result, front_matter, line_after, read_text, skill_folder};

const BASELINE: &str = include_str!("../builtin/baseline.md");
const LIMIT_MIB: usize = 1;
/// A file that may hold a bank can be larger.
const BANK_LIMIT_MIB: usize = 16;

pub struct Skill {
    pub artifact: Artifact,
    pub card: Option<SkillCard>,
    pub fixed: Vec<String>,
    /// The system message, if the file held chat messages whose last turn is the skill.
    pub system: Option<String>,
    /// The bank that the skill retrieves from.
    pub bank: Option<Arc<Bank>>,
    /// All the files, if the skill was given as a folder.
    pub folder: Option<Arc<SkillFolder>>,
}

impl Skill {
    pub fn of(artifact: Artifact) -> Self {
        Self { artifact, card: None, fixed: Vec::new(), system: None, bank: None, folder: None }
    }

    pub fn baseline() -> Self {
        Self::of(Artifact::new(BASELINE.trim()))
    }

    /// Reads a skill, which may be any text. A file from `evolved_skills/` or `export --format
    /// messages` keeps its worked examples. A folder's `SKILL.md` is the skill's text.
    pub fn read(path: &Path, flag: &str) -> Result<Self> {
        if !path.is_dir() {
            return Self::read_with_bank(path, flag);
        }
        let skill = Self::read_with_bank(&path.join(SkillFolder::MAIN_FILE), flag)?;
        Ok(Self { folder: Some(Arc::new(skill_folder::read(path, flag)?)), ..skill })
    }

    fn read_with_bank(path: &Path, flag: &str) -> Result<Self> {
        let mut skill = Self::read_file(path, flag)?;
        if skill.artifact.folder.is_some() {
            let fault = "is a skill without the files of its folder. Give the folder that \
                         `rase-host export RUN --format skill` writes";
            return Err(ParseError::whole(fault).in_file(path));
        }
        let Some(Retrieval { bank: id, .. }) = skill.artifact.retrieval else { return Ok(skill) };
        let name = Bank::file_name(id);
        let beside = path.with_file_name(&name);
        if skill.bank.is_none() && beside.exists() {
            skill.bank = serde_json::from_str(&read_text(&beside, BANK_LIMIT_MIB, flag)?).ok();
        }
        let fault = match skill.bank.as_ref().filter(|bank| bank.id() == id) {
            Some(bank) if bank.version() == Bank::VERSION => return Ok(skill),
            Some(_) => {
                "retrieves by a later method than this rase-host has. Update rase-host".into()
            }
            None => format!(
                "retrieves its examples from {name}, which is missing or changed. Copy that file \
                 beside it, from the run's evolved_skills/"
            ),
        };
        Err(ParseError::whole(fault).in_file(path))
    }

    fn read_file(path: &Path, flag: &str) -> Result<Self> {
        let is_json = path.extension().is_some_and(|extension| extension == "json");
        let text = read_instructions(path, if is_json { BANK_LIMIT_MIB } else { LIMIT_MIB }, flag)?;
        if let Some(skill) =
            serde_json::from_str(&text).map(Self::of).ok().or_else(|| Self::from_messages(&text))
        {
            return Ok(skill);
        }
        let (card, body) = front_matter::split(&text);
        let lines_above = line_after(&text[..text.len() - body.len()]) - 1;
        let (body, fixed) = strip_fixed_markers(body).map_err(|line| {
            let fault = "a fixed passage is marked at one end only. Put it between <!-- fixed --> and <!-- /fixed -->";
            ParseError::at(lines_above + line, fault).in_file(path)
        })?;
        if body.trim().is_empty() {
            return Err(ParseError::whole(
                "has no instructions. Write them under its front matter",
            )
            .in_file(path));
        }
        Ok(Self { card, fixed, ..Self::of(Artifact::from_text(body.trim())) })
    }

    fn from_messages(text: &str) -> Option<Self> {
        let mut value: Value = serde_json::from_str(text).ok()?;
        let schema =
            value.get("schema").filter(|schema| schema["title"] == Artifact::SCHEMA_TITLE).cloned();
        let bank = serde_json::from_value::<Arc<Bank>>(value["retrieval"]["bank"].clone()).ok();
        let retrieval = bank.as_ref().zip(value["retrieval"]["nearest"].as_u64());
        let retrieval =
            retrieval.map(|(bank, count)| Retrieval { nearest: count as usize, bank: bank.id() });
        let turns = value.get_mut("messages").map(Value::take).unwrap_or(value);
        let mut turns: Vec<Message> = serde_json::from_value(turns).ok()?;
        let last = turns.pop_if(|turn| turn.role == Speaker::User).map(|turn| turn.content);
        let system = turns
            .first()
            .filter(|turn| turn.role == Speaker::System)
            .map(|turn| turn.content.clone());
        let example = |pair: &[Message]| match pair {
            [
                Message { role: Speaker::User, content: prompt, .. },
                Message { role: Speaker::Assistant, content: answer, .. },
            ] => Some(Example {
                task: "given".to_owned(),
                prompt: prompt.clone(),
                answer: answer.clone(),
            }),
            _ => None,
        };
        let examples =
            turns[usize::from(system.is_some())..].chunks(2).map(example).collect::<Option<_>>()?;
        let (text, system) = match last {
            Some(last) => (last, system.filter(|text| text != Template::PLAIN_SYSTEM)),
            None => (system?, None),
        };
        Some(Self {
            system,
            bank,
            ..Self::of(Artifact { examples, retrieval, schema, ..Artifact::new(text) })
        })
    }

    /// The names of the skills' placeholders, in order. Unless `takes_code`, the braces in the code of a
    /// skill with front matter are text, as they are to an agent.
    pub fn placeholders(skills: &[Self], takes_code: bool) -> Vec<String> {
        let mut names = Vec::new();
        for Self { artifact: Artifact { text, .. }, card, .. } in skills {
            let prose =
                if card.is_some() && !takes_code { without_code(text) } else { text.clone() };
            for found in placeholders(&prose) {
                names.extend((!names.contains(&found.name)).then_some(found.name));
            }
        }
        names
    }
}

/// Markdown without its fenced blocks and its inline code.
fn without_code(text: &str) -> String {
    let mut open_fence: Option<&str> = None;
    let prose = text.lines().filter(|line| {
        let line = line.trim();
        let fence = &line[..line.len() - line.trim_start_matches(['`', '~']).len()];
        match open_fence {
            Some(open) => {
                open_fence = open_fence.filter(|_| line != fence || !fence.starts_with(open))
            }
            None if fence.len() >= 3 && !line[fence.len()..].contains('`') => {
                open_fence = Some(fence)
            }
            None => return true,
        }
        false
    });
    Vec::from_iter(prose.flat_map(|line| line.split('`').step_by(2))).join("\n")
}

/// Returns the text without its fixed-passage markers, and the passages between them. The error is
/// the line number of an unpaired marker.
fn strip_fixed_markers(text: &str) -> Result<(String, Vec<String>), usize> {
    let (mut plain, mut passages, mut copied, mut opened) = (String::new(), Vec::new(), 0, None);
    for (start, _) in text.match_indices('<') {
        let Some(length) = text[start..].bytes().take(30).position(|byte| byte == b'>') else {
            continue;
        };
        let tag = text[start..start + length].to_lowercase().replace(['<', '!', '-', ' ', ':'], "");
        let between = text.get(copied..start).unwrap_or_default();
        match (tag.as_str(), opened) {
            ("fixed" | "beginfixed" | "fixedstart", None) => {
                plain += between;
                opened = Some(start);
            }
            ("/fixed" | "endfixed" | "fixedend", Some(_)) => {
                plain += between.trim_matches('\n');
                passages
                    .extend(Some(between.trim().to_owned()).filter(|passage| !passage.is_empty()));
                opened = None;
            }
            ("fixed" | "beginfixed" | "fixedstart" | "/fixed" | "endfixed" | "fixedend", _) => {
                return Err(line_after(&text[..opened.unwrap_or(start)]));
            }
            _ => continue,
        }
        copied = start + length + 1;
    }
    opened.map_or_else(
        || Ok((plain + &text[copied..], passages)),
        |start| Err(line_after(&text[..start])),
    )
}

pub fn read_improver_text(path: &Path) -> Result<String> {
    read_instructions(path, LIMIT_MIB, "--improver-text")
}

pub fn read_fixed_system(path: Option<&Path>) -> Result<Option<String>> {
    path.map(|path| read_instructions(path, LIMIT_MIB, "--system")).transpose()
}

fn read_instructions(path: &Path, limit_mib: usize, flag: &str) -> Result<String> {
    let text = read_text(path, limit_mib, flag)?.trim().to_owned();
    if text.is_empty() {
        return Err(
            ParseError::whole(format!("is empty. Write in it, or leave out {flag}")).in_file(path)
        );
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        let description = |text| front_matter::split(text).0.and_then(|card| card.description);
        assert_eq!(
            description("---\ndescription: >-\n  Sorts\n  mail.\n---\nGo.").unwrap(),
            "Sorts mail."
        );
        assert_eq!(
            description("---\ndescription: Use when: sorting\n---\nGo.").unwrap(),
            "Use when: sorting"
        );
        assert_eq!(front_matter::split("---\nname: a\n--- \nGo.\n---\nOn.").1, "Go.\n---\nOn.");
        for text in ["---\nBe brief.\n---\nGo.", "---\nname: unclosed"] {
            assert_eq!(front_matter::split(text), (None, text));
        }
    }

    #[test]
    fn marks_go_and_their_passages_stay() {
        let marked = "A\n<!-- fixed -->\nB\n<!--END FIXED-->\nC <fixed>D</fixed>.";
        assert_eq!(
            strip_fixed_markers(marked),
            Ok(("A\nB\nC D.".into(), vec!["B".into(), "D".into()]))
        );
        assert_eq!(
            [strip_fixed_markers("A\n<fixed>B"), strip_fixed_markers("A\n\nB</fixed>")],
            [Err(2), Err(3)]
        );
    }
}
