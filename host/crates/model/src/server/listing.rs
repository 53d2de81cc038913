//! What a server's `/models` says of its models.

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
pub(super) struct Listing {
    pub data: Vec<ListedModel>,
}

#[derive(Deserialize)]
pub(super) struct ListedModel {
    pub id: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub owned_by: Option<String>,
    /// llama-server's metadata about the weights.
    #[serde(default)]
    meta: Value,
    /// The model's state, if llama-server routes among several.
    #[serde(default)]
    status: Value,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl ListedModel {
    pub fn context(&self) -> Option<u32> {
        // These are the words of vLLM, Anthropic, OpenRouter, Groq and Mistral.
        let keys = [
            "max_model_len",
            "max_input_tokens",
            "context_length",
            "context_window",
            "max_context_length",
        ];
        let size =
            |key| u32::try_from(self.other.get(key)?.as_u64()?).ok().filter(|&size| size > 0);
        keys.into_iter().find_map(size)
    }

    /// A fingerprint of the weights. It distinguishes sizes and quantisations, but not fine-tunes.
    pub fn shape(&self) -> Option<String> {
        let (parameters, bytes) = (self.meta["n_params"].as_u64()?, self.meta["size"].as_u64()?);
        Some(format!("shape:{parameters}-{bytes}"))
    }

    /// Whether a llama-server in router mode lists this model.
    pub fn is_routed(&self) -> bool {
        self.status["value"].is_string()
    }

    pub fn has_failed(&self) -> bool {
        self.status["failed"] == true
    }

    pub fn is_loaded(&self) -> bool {
        matches!(self.status["value"].as_str(), None | Some("loaded" | "sleeping"))
    }
}
