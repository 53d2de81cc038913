//! An agent's skill. The improver reads whole episodes, and changes the body or one reference.

use std::{collections::BTreeMap, sync::Arc};

use minijinja::context;
use rase_core::{Artifact, Reply, SkillFolder, environment::READ_REFERENCE, episode, text::clip};
use rase_record::{Method, ProposerKind, Rejection, Settings};

use super::{evidence, format::ArtifactFormat, skill::Skill, text_reply, traces::Detail};
use crate::search::{
    population::Population,
    prompts::{DraftSize, PromptBuilder, Vocabulary},
};

pub(super) struct AgentSkill {
    body: Skill,
    /// It is present if the search may change a reference.
    folder: Option<Arc<SkillFolder>>,
    /// The path of the reference that this generation's drafts change, in place of the body.
    reference: Option<String>,
    /// The number of generations that each reference has had.
    turns: BTreeMap<String, usize>,
}

impl AgentSkill {
    pub fn new(settings: &Settings, baseline: &Artifact, max_bytes: usize) -> Self {
        // Other strategies, and custom improvers, know an artifact as one text.
        let knows_references =
            settings.machinery.proposing == ProposerKind::Debate && settings.feedback;
        let folder = settings.folder_of(baseline).filter(|_| knows_references).cloned();
        Self {
            body: Skill::new(settings, max_bytes),
            folder,
            reference: None,
            turns: BTreeMap::new(),
        }
    }

    fn text_of<'a>(&'a self, skill: &'a Artifact, path: &str) -> Option<&'a str> {
        let changed = skill.references.get(path).map(String::as_str);
        changed.or_else(|| Some(self.folder.as_ref()?.reference(path)?.1))
    }

    /// How often each reference was read in the leader's failed episodes. A change to any other
    /// could not have helped them.
    fn reads_in_failures(&self, population: &Population) -> BTreeMap<String, usize> {
        let trials = population.trajectories_of(population.leader());
        let failed = trials.into_iter().filter(|trial| !trial.succeeded());
        let mut reads = BTreeMap::new();
        for turn in failed.filter_map(|trial| episode::read(&trial.answer)).flatten() {
            if let Some(call) = turn.call().filter(|call| call.name == READ_REFERENCE)
                && let Some(asked) = call.arguments.get("path").and_then(|path| path.as_str())
                && let Some((path, _)) = self.folder.as_ref().and_then(|it| it.reference(asked))
            {
                *reads.entry(path.to_owned()).or_default() += 1;
            }
        }
        reads
    }
}

impl ArtifactFormat for AgentSkill {
    fn vocabulary(&self) -> Vocabulary {
        self.body.vocabulary()
    }

    /// The body and the references take turns. Among the references, turns follow reads.
    fn choose_part(&mut self, population: &Population) {
        if self.reference.take().is_some() {
            return;
        }
        let mut reads = self.reads_in_failures(population);
        let fits = |text: &str| text.len() < self.max_bytes();
        reads.retain(|path, _| self.text_of(population.leader(), path).is_some_and(fits));
        let claim =
            |path: &String| reads[path] as f64 / (1 + self.turns.get(path).unwrap_or(&0)) as f64;
        self.reference = reads.keys().max_by(|a, b| claim(a).total_cmp(&claim(b))).cloned();
        self.reference.iter().for_each(|path| *self.turns.entry(path.clone()).or_default() += 1);
    }

    fn open_reference(&self) -> Option<&str> {
        self.reference.as_deref()
    }

    fn drafted_text<'a>(&'a self, skill: &'a Artifact) -> &'a str {
        self.open_reference().and_then(|path| self.text_of(skill, path)).unwrap_or(&skill.text)
    }

    fn with_draft(&self, parent: &Artifact, text: String) -> Result<Artifact, Rejection> {
        let Some(path) = self.reference.clone() else { return Ok(parent.with_text(text)) };
        if text_reply::says_the_same(&text, self.drafted_text(parent)) {
            return Err(Rejection::Unchanged);
        } else if text.len() > self.max_bytes() {
            return Err(Rejection::TooLong);
        }
        let mut child = parent.clone();
        child.references.insert(path, format!("{}\n", text.trim_end()));
        Ok(child)
    }

    fn parse(&self, reply: &Reply, parent: &str, method: Method) -> Result<String, Rejection> {
        self.body.parse(reply, parent.trim_end(), method)
    }

    fn accepts_amendments(&self) -> bool {
        true
    }

    fn is_same(&self, a: &str, b: &str) -> bool {
        self.body.is_same(a, b)
    }

    fn max_bytes(&self) -> usize {
        self.body.max_bytes()
    }

    fn draft_size(&self, parent: &str, method: Method, base_words: usize) -> DraftSize {
        self.body.draft_size(parent, method, base_words)
    }

    fn evidence(
        &self,
        skill: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        let instructions = self.drafted_text(skill).trim_end();
        let results = evidence::results(skill, population, prompts, Detail::Episodes);
        let body = clip(&skill.text, prompts.evidence_bytes(instructions.len()));
        prompts.render(
            "episodes",
            context! { instructions, body, reference => self.reference, ..results },
        )
    }
}
