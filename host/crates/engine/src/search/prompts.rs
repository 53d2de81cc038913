//! Turns the templates in `prompts/` into calls.

use std::collections::BTreeSet;

use minijinja::{Value, context};
use rase_core::{Call, Message, Request, Role, program, template::Template};
use rase_record::{DebateTurn, Method, RoleSettings, Setup};
use serde::Serialize;

use super::{
    artifact::ArtifactFormat,
    templates::{self, Agent, TEMPLATES},
};
use crate::{calls::reply_cap, plan::cost::usable_context};

pub(crate) const TEMPERATURE: f64 = 0.7;
/// The maximum number of edits that a request for small edits allows.
pub(crate) const MAX_SMALL_EDITS: usize = 3;
/// Under this many bytes, code is as cheap to write again as to edit.
const SHORT_CODE_BYTES: usize = 600;

const SMALL_MODEL_WORDS: usize = 70;
/// Many servers refuse to write more than this.
const MAX_REPLY_TOKENS: usize = 8192;
/// However large the context is, more evidence than this costs more than it teaches.
const MAX_EVIDENCE_BYTES: usize = 120_000;

/// Builds the requests to the improver's model, and sets how much it may read and write. They share
/// a prefix (the system text and the evidence), so that a server processes it once.
pub(crate) struct PromptBuilder {
    /// Whether the improver is a small model, which gets little evidence and short replies.
    is_small: bool,
    think: bool,
    fixed_reply_tokens: Option<u32>,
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
        let context = usable_context(settings, setup.improver_model.context);
        let hashed = templates::used_by(settings).into_keys().collect();
        let is_small = setup.improver_model.is_small();
        let RoleSettings { think, reply_tokens: fixed_reply_tokens } = settings.improver_requests;
        Self {
            is_small,
            think: think.unwrap_or(settings.think),
            fixed_reply_tokens,
            context,
            vocabulary,
            hashed,
        }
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

    pub fn is_for_small_model(&self) -> bool {
        self.is_small
    }

    /// How long a draft may be. A model that is not small gets a third of its context to reply in,
    /// whatever the draft is expected to need.
    pub fn draft_size(
        &self,
        format: &dyn ArtifactFormat,
        parent: &str,
        method: Method,
    ) -> DraftSize {
        if self.is_small {
            return format.draft_size(parent, method, SMALL_MODEL_WORDS);
        }
        let base_words = (self.reply_tokens() / 8).clamp(200, 800);
        let size = format.draft_size(parent, method, base_words);
        DraftSize { tokens: size.tokens.max(self.reply_tokens()), ..size }
    }

    fn reply_tokens(&self) -> usize {
        let default = (self.context / 3).min(MAX_REPLY_TOKENS);
        self.fixed_reply_tokens.map_or(default, |tokens| tokens as usize)
    }

    pub fn notebook_bytes(&self) -> usize {
        if self.is_small { 0 } else { (self.context / 8).min(MAX_EVIDENCE_BYTES / 8) }
    }

    pub fn first_improver(&self) -> String {
        self.render("improver", context! {})
    }

    pub fn thinks(&self) -> bool {
        self.think
    }

    pub fn fixed_reply_tokens(&self) -> Option<u32> {
        self.fixed_reply_tokens
    }

    /// The maximum bytes of trajectories in one request. At three bytes per token, they take under
    /// a third of the context.
    pub fn evidence_bytes(&self, skill_bytes: usize) -> usize {
        let wanted = if self.is_small { 1100 } else { MAX_EVIDENCE_BYTES };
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
        let (length, tokens) = if self.is_small {
            ("one short sentence", 64)
        } else {
            ("at most four sentences", 200)
        };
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
            notebook,
            guidance,
            improver,
            template,
            method,
            parent,
            size,
        } = *request;
        let has_region = self.vocabulary.code && program::frame(parent).len() > 1;
        let is_long = program::editable(parent).len() > SHORT_CODE_BYTES;
        let values = context! {
            evidence, advice, notebook, guidance, improver, template, method, has_region, is_long,
            is_small => self.is_small,
            words => size.words, edits => MAX_SMALL_EDITS,
        };
        self.call(Role::Improver, self.render("proposal", values), size.tokens as u32, sample)
    }

    pub fn meta(&self, template: &str, improver: &str, history: &[String], sample: u32) -> Call {
        let words = if self.is_small { 60 } else { 120 };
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
            max_reply_tokens: reply_cap(self.fixed_reply_tokens, tokens, self.think),
            think: self.think,
            schema: None,
            tools: Vec::new(),
        };
        Call { sample, ..Call::new(role, request) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ProposalRequest<'a> {
    pub evidence: &'a str,
    pub advice: &'a [String],
    pub notebook: &'a [String],
    pub guidance: &'a str,
    pub improver: &'a str,
    pub template: &'a Template,
    pub method: Method,
    pub parent: &'a str,
    pub size: DraftSize,
}
