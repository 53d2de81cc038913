//! Several named texts in one artifact, such as an application's prompts.
//!
//! They are kept as one text with a heading line for each. So ids, sizes, differences and custom
//! improvers treat them like any other artifact.

const HEADING_START: &str = "=== prompt: ";
const HEADING_END: &str = " ===";
const MAX_NAME_LEN: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub text: String,
}

/// Whether `name` can name a part. Every such name is also a safe name for a file.
pub fn is_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || " _-.[]'".contains(c);
    name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.len() <= MAX_NAME_LEN
        && name.chars().all(is_allowed)
}

/// Whether a line of `text` would be taken for the start of another part.
pub fn has_heading(text: &str) -> bool {
    text.split('\n').any(|line| name_in(line).is_some())
}

fn name_in(line: &str) -> Option<&str> {
    line.strip_prefix(HEADING_START)?.strip_suffix(HEADING_END).filter(|name| is_name(name))
}

pub fn join(parts: &[Part]) -> String {
    let section =
        |Part { name, text }: &Part| format!("{HEADING_START}{name}{HEADING_END}\n{text}");
    Vec::from_iter(parts.iter().map(section)).join("\n")
}

/// Reverses [`join`] exactly. A text that does not start with a heading has no parts.
pub fn split(joined: &str) -> Vec<Part> {
    let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in joined.split('\n') {
        match (name_in(line), sections.last_mut()) {
            (Some(name), _) => sections.push((name, Vec::new())),
            (None, Some((_, lines))) => lines.push(line),
            (None, None) => break,
        }
    }
    let part =
        |(name, lines): (&str, Vec<&str>)| Part { name: name.into(), text: lines.join("\n") };
    sections.into_iter().map(part).collect()
}

/// The parts as a JSON object of texts by name.
pub fn to_json(joined: &str) -> serde_json::Value {
    split(joined).into_iter().map(|Part { name, text }| (name, text)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn splitting_gives_back_every_byte(
            named in prop::collection::vec(("[a-z][a-z .]{0,5}", "(=== prompt: |===|[a \r\n]){0,12}"), 1..4)
        ) {
            let parts = Vec::from_iter(named.into_iter().map(|(name, text)| Part { name, text }));
            prop_assume!(!parts.iter().any(|part| has_heading(&part.text)));
            prop_assert_eq!(split(&join(&parts)), parts);
        }
    }

    #[test]
    fn a_name_cannot_leave_a_folder() {
        for name in ["", "..", "../a", "a/b", ".hidden", "a\nb", "-flag"] {
            assert!(!is_name(name), "{name}");
        }
        assert!(is_name("layers[0].predict"));
    }
}
