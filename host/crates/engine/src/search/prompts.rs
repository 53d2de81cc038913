//! Turns the templates in `prompts/` into calls.

use std::collections::BTreeSet;

use minijinja::{Value, context};
use rase_core::{Call, Message, Request, Role, program, template::Template};
use rase_record::{DebateTurn, Method, Setup};
use serde::Serialize;

use super::templates::{self, Agent, TEMPLATES};
use crate::calls::THINKING_TOKENS;

pub(crate) const TEMPERATURE: f64 = 0.7;
/// The maximum number of edits that a request for small edits allows.
pub(crate) const MAX_SMALL_EDITS: usize = 3;
/// Under this many bytes, code is as cheap to write again as to edit.
const SHORT_CODE_BYTES: usize = 600;

/// Builds the requests to the improver's model, and sets how much it may read and write. They share
/// a prefix (the system text and the evidence), so that a server processes it once.
pub(crate) struct PromptBuilder {
    brief: bool,
    think: bool,
    context: usize,
    vocabulary: Vocabulary,
    /// The names of the templates that the run's hash of its prompts covers.
    hashed: BTreeSet<String>,
}

/// The words in which every template speaks of what evolves.
#[derive(Serialize)]
pub(crate) struct Vocabulary {
    pub code: bool,
    pub noun: &'static str,
    /// The maximum number of model calls in one trial.
    pub calls: u32,
    pub it: String,
    pub subject: String,
}

/// How long a draft may be.
#[derive(Clone, Copy)]
pub(crate) struct DraftSize {
    /// The word limit that the request states.
    pub words: usize,
    /// The maximum length of the reply, in tokens.
    pub tokens: usize,
}

impl PromptBuilder {
    pub fn new(setup: &Setup, vocabulary: Vocabulary) -> Self {
        let settings = &setup.settings;
        let context = setup.improver_model.context as usize;
        let hashed = templates::used_by(settings).into_keys().collect();
        Self { brief: settings.brief, think: settings.think, context, vocabulary, hashed }
    }

    pub fn render(&self, template: &str, values: Value) -> String {
        debug_assert!(
            self.hashed.is_empty() || self.hashed.contains(template),
            "`templates::used_by` must list {template}"
        );
        let values = context! { ..Value::from_serialize(&self.vocabulary), ..values };
        let rendered =
            TEMPLATES.get_template(template).and_then(|template| template.render(values));
        rendered.expect("the shipped templates render").trim_end().to_owned()
    }

    /// The length of a draft, in words, before its kind of artifact adjusts it.
    pub fn base_words(&self) -> usize {
        if self.brief { 70 } else { 200 }
    }

    pub fn first_improver(&self) -> String {
        self.render("improver", context! {})
    }

    pub fn thinks(&self) -> bool {
        self.think
    }

    /// The maximum bytes of trajectories in one request. At three bytes per token, they take under
    /// a third of the context.
    pub fn evidence_bytes(&self, skill_bytes: usize) -> usize {
        let wanted = if self.brief { 1100 } else { 7000 };
        self.context.saturating_sub(skill_bytes / 2).clamp(400, wanted)
    }

    /// The maximum bytes of one agent's turn that the others get to read.
    pub fn turn_bytes(&self, agents: usize) -> usize {
        (self.context / 2 / agents.max(1)).min(1000)
    }

    pub fn max_improver_bytes(&self) -> usize {
        (self.context / 4).clamp(400, 2000)
    }

    /// Builds an agent's debate call: a critique if there are no `critiques` yet, or else a
    /// rebuttal.
    pub fn debate(
        &self,
        evidence: &str,
        agent: &Agent,
        critiques: &[DebateTurn],
        sample: u32,
    ) -> Call {
        let template = if critiques.is_empty() { "critique" } else { "rebuttal" };
        self.reflection(template, context! { evidence, agent, critiques }, sample)
    }

    pub fn reflection(&self, template: &str, values: Value, sample: u32) -> Call {
        let (length, tokens) =
            if self.brief { ("one short sentence", 64) } else { ("at most four sentences", 200) };
        self.call(
            Role::Debate,
            self.render(template, context! { length, ..values }),
            tokens,
            sample,
        )
    }

    pub fn proposal(&self, request: &ProposalRequest, sample: u32) -> Call {
        let ProposalRequest {
            evidence,
            advice,
            guidance,
            improver,
            template,
            method,
            parent,
            size,
        } = *request;
        let rules = if self.brief { 4 } else { 6 };
        let has_region = self.vocabulary.code && program::frame(parent).len() > 1;
        let is_long = program::editable(parent).len() > SHORT_CODE_BYTES;
        let values = context! {
            evidence, advice, guidance, improver, template, method, rules, has_region, is_long,
            words => size.words, edits => MAX_SMALL_EDITS,
        };
        self.call(Role::Improver, self.render("proposal", values), size.tokens as u32, sample)
    }

    pub fn meta(&self, template: &str, improver: &str, history: &[String], sample: u32) -> Call {
        let words = if self.brief { 60 } else { 120 };
        let text = self.render(template, context! { improver, history, words });
        self.call(Role::Meta, text, 3 * words, sample)
    }

    fn call(&self, role: Role, text: String, tokens: u32, sample: u32) -> Call {
        let request = Request {
            messages: vec![
                Message::system(self.render("system", context! {})),
                Message::user(text),
            ],
            temperature: TEMPERATURE,
            max_reply_tokens: tokens + if self.think { THINKING_TOKENS } else { 0 },
            think: self.think,
            schema: None,
        };
        Call { sample, ..Call::new(role, request) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ProposalRequest<'a> {
    pub evidence: &'a str,
    pub advice: &'a [String],
    pub guidance: &'a str,
    pub improver: &'a str,
    pub template: &'a Template,
    pub method: Method,
    pub parent: &'a str,
    pub size: DraftSize,
}
