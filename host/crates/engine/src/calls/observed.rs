//! What a run has seen of its models. It follows from the journal, so a resumed run knows it too.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use rase_core::{Call, ModelIdentity, text::printable};
use rase_model::ModelError;

/// The tokens added to a reply's maximum length when the model may think first.
pub(crate) const THINKING_TOKENS: u32 = 2048;

/// Both collections are keyed by the model's identity, as it is displayed.
#[derive(Default)]
pub(crate) struct ObservedModels {
    served_names: HashMap<String, String>,
    thinkers: HashSet<String>,
}

impl ObservedModels {
    /// Notes that a model thinks unasked. Returns `false` if that was known.
    pub fn add_thinker(&mut self, model: &ModelIdentity) -> bool {
        self.thinkers.insert(model.to_string())
    }

    /// The call as it is sent. A model that thinks unasked gets room for that.
    pub fn with_room<'c>(&self, model: &ModelIdentity, call: &'c Call) -> Cow<'c, Call> {
        let mut call = Cow::Borrowed(call);
        if !call.request.think && self.thinkers.contains(&model.to_string()) {
            let cap = &mut call.to_mut().request.max_reply_tokens;
            *cap = cap.saturating_add(THINKING_TOKENS);
        }
        call
    }

    /// Checks that a reply names the same model as the earlier ones. Returns the name if it is the first.
    pub fn check_served_name(
        &mut self,
        model: &ModelIdentity,
        name: Option<String>,
    ) -> Result<Option<String>, ModelError> {
        let Some(name) = name else { return Ok(None) };
        match self.served_names.get(&model.to_string()) {
            Some(first) if *first == name => Ok(None),
            Some(first) => Err(ModelError::Fatal(printable(&format!(
                "the server changed its model from `{first}` to `{name}`, so scores would no \
                 longer compare. Serve `{first}` again"
            )))),
            None => {
                self.served_names.insert(model.to_string(), name.clone());
                Ok(Some(name))
            }
        }
    }
}
