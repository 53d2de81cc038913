//! All that the search needs to know about a kind of artifact.

use std::collections::HashSet;

use rase_core::{Artifact, Reply, template::Template};
use rase_record::{Method, Rejection};

use super::evidence;
use crate::search::{
    population::Population,
    prompts::{DraftSize, PromptBuilder, Vocabulary},
};

pub(crate) trait ArtifactFormat {
    fn vocabulary(&self) -> Vocabulary;

    /// Chooses the part that the next generation changes, if the artifact has parts.
    fn choose_part(&mut self, _population: &Population) {}

    /// The name of that part.
    fn open_part(&self) -> Option<&str> {
        None
    }

    /// The path of the reference that this generation's drafts change, if they leave the text alone.
    fn open_reference(&self) -> Option<&str> {
        None
    }

    /// The text that a draft replaces.
    fn drafted_text<'a>(&'a self, artifact: &'a Artifact) -> &'a str {
        &artifact.text
    }

    /// Makes the child that has `text` in that place.
    fn with_draft(&self, parent: &Artifact, text: String) -> Result<Artifact, Rejection> {
        Ok(parent.with_text(text))
    }

    /// Finds the new text in a reply that was asked for by `method`.
    fn parse(&self, reply: &Reply, parent: &str, method: Method) -> Result<String, Rejection>;

    /// Whether a reply may hold edits even though a whole text was asked for.
    fn accepts_edits(&self) -> bool {
        false
    }

    /// Whether rules can be added to the end of the text.
    fn accepts_amendments(&self) -> bool {
        false
    }

    /// Adds `line` to the instructions in `text`, unless they have it already.
    fn with_line(&self, text: &str, line: &str, template: &Template) -> String {
        with_line(text, line, template)
    }

    /// Adds `line` after everything else, if that is another place than [`Self::with_line`] takes
    /// and nothing else can constrain a reply.
    fn with_last_line(&self, _text: &str, _line: &str) -> Option<String> {
        None
    }

    /// Applies to the first of `texts` the change from the second to the third.
    fn merge(&self, texts: [&str; 3], template: &Template) -> Option<String> {
        merge_lines(texts, template)
    }

    /// Puts a new text in the form in which it is stored and compared.
    fn normalise(&self, text: String, _parent: &str) -> Result<String, Rejection> {
        Ok(text)
    }

    /// Whether two texts differ only in ways that cannot change a score.
    fn is_same(&self, a: &str, b: &str) -> bool;

    /// The maximum size of a candidate, in bytes.
    fn max_bytes(&self) -> usize;

    fn draft_size(&self, parent: &str, method: Method, base_words: usize) -> DraftSize;

    /// Shows the improver's model the artifact and how it did.
    fn evidence(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        evidence::of_answers(artifact, population, prompts)
    }

    /// Shows the artifact and nothing of how it did.
    fn evidence_without_results(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        evidence::without_results("evidence", artifact, population, prompts)
    }

    /// Shows what is asked for, and of the artifact only the frame that a new one must fit.
    fn evidence_without_text(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        evidence::without_text("evidence", evidence::FEW, artifact, population, prompts)
    }

    /// The only material that a new text may take its claims from, or `None` if there is no limit.
    fn sources(&self, _prompts: &PromptBuilder) -> Option<String> {
        None
    }
}

pub(super) fn with_line(text: &str, line: &str, template: &Template) -> String {
    let (instructions, rest) = template.split(text);
    if text.contains(line) { text.to_owned() } else { format!("{instructions}\n{line}{rest}") }
}

/// Returns `None` if the donor rewrote its parent, since two rewrites cannot be joined line by line.
pub(super) fn merge_lines([base, parent, donor]: [&str; 3], template: &Template) -> Option<String> {
    fn only_in<'t>(one: &'t str, other: &str) -> Vec<&'t str> {
        let known: HashSet<&str> = other.lines().collect();
        one.lines().filter(|line| !known.contains(line)).collect()
    }
    let (added, removed) = (only_in(donor, parent), only_in(parent, donor));
    if !added.is_empty() && !removed.is_empty() {
        return None;
    }
    let kept = Vec::from_iter(base.lines().filter(|line| !removed.contains(line)));
    Some(added.iter().fold(kept.join("\n"), |text, line| with_line(&text, line, template)))
}

/// The word limit of a draft. An amendment or an edit gets `base_words`. A rewrite may exceed its
/// parent by half of that.
pub(super) fn words_for(parent: &str, method: Method, base_words: usize) -> usize {
    match method {
        Method::Amendment | Method::Edit => base_words,
        _ => base_words.max(parent.split_whitespace().count() + base_words / 2),
    }
}
