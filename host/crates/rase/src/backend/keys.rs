//! Decides which API key, if any, goes to each model's server.

use rase_model::server::{anthropic, openai};

use super::variable;
use crate::{
    error::{Error, Result},
    spec::{BackendName, ModelSpec},
};

/// Reads the key of `model`, which is one of `all` the models of a job.
pub(super) fn read(model: &ModelSpec, all: &[ModelSpec]) -> Result<Option<String>> {
    let Some(name) = &model.key_env else {
        return Ok(default_variable(model, all).and_then(variable));
    };
    // The name is not shown, in case the user gave the key itself.
    variable(name).map(Some).ok_or_else(|| {
        Error::input("the variable that --key-env names is not set. Set it to the key")
    })
}

/// The backend's usual variable, if it is meant for this model's server. It goes to the service's own
/// address. If no role has that or names the variable, it goes to the first server of that backend.
fn default_variable(model: &ModelSpec, all: &[ModelSpec]) -> Option<&'static str> {
    let (name, service) = match model.backend? {
        BackendName::Openai => ("OPENAI_API_KEY", Some(openai::DEFAULT_ADDRESS)),
        BackendName::Anthropic => ("ANTHROPIC_API_KEY", Some(anthropic::DEFAULT_ADDRESS)),
        BackendName::Llamacpp => ("LLAMA_API_KEY", None),
        BackendName::Ollama | BackendName::Embedded | BackendName::DryRun => return None,
    };
    let origin = |model: &ModelSpec| model.endpoint.as_deref().or(service).map(rase_model::origin);
    let of_backend = || all.iter().filter(|other| other.backend == model.backend);
    let is_service = |model: &ModelSpec| origin(model) == service.map(rase_model::origin);
    let owner = (all.iter().find(|other| other.key_env.as_deref() == Some(name)))
        .or_else(|| of_backend().find(|other| is_service(other)))
        .or_else(|| of_backend().next())?;
    (is_service(model) || origin(owner) == origin(model)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(backend: BackendName, endpoint: &str) -> ModelSpec {
        let endpoint = Some(endpoint.to_owned()).filter(|endpoint| !endpoint.is_empty());
        ModelSpec { backend: Some(backend), endpoint, ..ModelSpec::default() }
    }

    fn get_default<const N: usize>(all: [ModelSpec; N]) -> [bool; N] {
        all.each_ref().map(|model| default_variable(model, &all).is_some())
    }

    #[test]
    fn a_backends_usual_key_goes_to_one_server() {
        use BackendName::{Ollama, Openai};
        let [a, b] = ["http://a:1/v1", "http://a:2/v1"].map(|url| at(Openai, url));
        assert_eq!(get_default([a.clone(), b.clone(), a.clone()]), [true, false, true]);
        assert_eq!(get_default([at(Ollama, ""), b.clone()]), [false, true]);
        assert_eq!(get_default([at(Openai, ""), b.clone()]), [true, false]);
        assert_eq!(
            get_default([a.clone(), at(Openai, "https://API.openai.com/v1/")]),
            [false, true]
        );
        let named = ModelSpec { key_env: Some("OPENAI_API_KEY".into()), ..b };
        assert_eq!(get_default([a, named]), [false, true]);
    }
}
