//! Python: a program that is itself the answer, or a harness that calls the model for one.

use rase_core::{Artifact, Reply, program::reframed};
use rase_record::{Executor, Method, Rejection};

use super::{
    code_reply, evidence,
    format::{ArtifactFormat, words_for},
};
use crate::search::{
    population::Population,
    prompts::{DraftSize, PromptBuilder, Vocabulary},
};

pub(crate) struct Code {
    executor: Executor,
    max_bytes: usize,
}

impl Code {
    pub fn new(executor: Executor, max_bytes: usize) -> Self {
        Self { executor, max_bytes }
    }

    /// Whether the code is a program. A harness's trials have answers, so they are shown like a
    /// skill's.
    fn is_program(&self) -> bool {
        self.executor == Executor::Program
    }
}

impl ArtifactFormat for Code {
    fn vocabulary(&self) -> Vocabulary {
        let (noun, calls) = (self.executor.noun(), self.executor.calls());
        Vocabulary {
            code: true,
            noun,
            calls,
            it: format!("the {noun}"),
            subject: format!("a Python {noun}"),
        }
    }

    fn parse(&self, reply: &Reply, parent: &str, _: Method) -> Result<String, Rejection> {
        code_reply::fit(parent, &code_reply::read(reply)?)
    }

    fn accepts_edits(&self) -> bool {
        true
    }

    fn normalise(&self, text: String, parent: &str) -> Result<String, Rejection> {
        Ok(reframed(parent, &text).ok_or(Rejection::OutsideRegion)?.trim_end().to_owned())
    }

    fn is_same(&self, a: &str, b: &str) -> bool {
        code_reply::says_the_same(a, b)
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    fn draft_size(&self, parent: &str, method: Method, base_words: usize) -> DraftSize {
        // Code takes about three bytes a token, and may grow far beyond a weak baseline.
        DraftSize {
            words: words_for(parent, method, base_words),
            tokens: parent.len() / 3 + 4 * base_words,
        }
    }

    fn evidence(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        let show = if self.is_program() { evidence::of_program } else { evidence::of_answers };
        show(artifact, population, prompts)
    }

    fn evidence_without_results(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        let template = if self.is_program() { "program" } else { "evidence" };
        evidence::without_results(template, artifact, population, prompts)
    }

    fn evidence_without_text(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        let (template, problems) =
            if self.is_program() { ("program", 0) } else { ("evidence", evidence::FEW) };
        evidence::without_text(template, problems, artifact, population, prompts)
    }
}
