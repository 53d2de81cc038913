//! All that the search needs to know about a kind of artifact.

use rase_core::{Artifact, Reply};
use rase_record::{Method, Rejection};

use super::evidence;
use crate::search::{
    population::Population,
    prompts::{DraftSize, PromptBuilder, Vocabulary},
};

pub(crate) trait ArtifactFormat {
    fn vocabulary(&self) -> Vocabulary;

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

/// The word limit of a draft. An amendment or an edit gets `base_words`. A rewrite may exceed its
/// parent by half of that.
pub(super) fn words_for(parent: &str, method: Method, base_words: usize) -> usize {
    match method {
        Method::Amendment | Method::Edit => base_words,
        _ => base_words.max(parent.split_whitespace().count() + base_words / 2),
    }
}
