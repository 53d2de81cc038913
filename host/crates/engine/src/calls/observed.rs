//! What a run has seen of its models. It follows from the journal, so a resumed run knows it too.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use rase_core::{Call, ModelRole, Request, text::printable};
use rase_model::ModelError;

/// The tokens added to a reply's maximum length when the model may think first.
pub(crate) const THINKING_TOKENS: u32 = 2048;

/// The call that checks that a role's model answers, and shows whether it thinks unasked.
pub(crate) fn first_probe(role: ModelRole) -> Call {
    Call::probe(role, Request::plain(rase_model::harmless_prompt(), 16))
}

/// A reply's maximum length: the `fixed` one that the user set, or else `default` with room to think.
pub(crate) fn reply_cap(fixed: Option<u32>, default: u32, think: bool) -> u32 {
    fixed.unwrap_or(default.saturating_add(if think { THINKING_TOKENS } else { 0 }))
}

/// Both collections are keyed by the first role that has the model.
#[derive(Default)]
pub(crate) struct ObservedModels {
    served_names: HashMap<ModelRole, String>,
    thinkers: HashSet<ModelRole>,
}

impl ObservedModels {
    /// Notes that a model thinks unasked. Returns `false` if that was known.
    pub fn add_thinker(&mut self, model: ModelRole) -> bool {
        self.thinkers.insert(model)
    }

    /// The call as it is sent. A model that thinks unasked gets room for that.
    pub fn with_room<'c>(&self, model: ModelRole, call: &'c Call) -> Cow<'c, Call> {
        let mut call = Cow::Borrowed(call);
        if !call.request.think && self.thinkers.contains(&model) {
            let cap = &mut call.to_mut().request.max_reply_tokens;
            *cap = cap.saturating_add(THINKING_TOKENS);
        }
        call
    }

    /// Checks that a reply names the same model as the earlier ones. Returns the name if it is the first.
    pub fn check_served_name(
        &mut self,
        model: ModelRole,
        name: Option<String>,
    ) -> Result<Option<String>, ModelError> {
        let Some(name) = name else { return Ok(None) };
        match self.served_names.get(&model) {
            Some(first) if *first == name => Ok(None),
            Some(first) => Err(ModelError::Fatal(printable(&format!(
                "the server changed its model from `{first}` to `{name}`, so scores would no \
                 longer compare. Serve `{first}` again"
            )))),
            None => {
                self.served_names.insert(model, name.clone());
                Ok(Some(name))
            }
        }
    }
}
