//! The settings that all of the hub's clients take from the environment.

use std::{fs, path::PathBuf};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

#[derive(Clone, Default)]
pub struct HubSettings {
    pub endpoint: String,
    pub token: Option<String>,
    /// The cache that other clients download into. It is only read.
    pub cache: Option<PathBuf>,
    pub offline: bool,
}

impl HubSettings {
    /// Follows `huggingface_hub`. `variable` reads the environment.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let path = |name: &str| variable(name).map(PathBuf::from);
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let in_home = |name: &str| Some(home.as_ref()?.join(name));
        let saved_token =
            || fs::read_to_string(path("HF_TOKEN_PATH").or_else(|| in_home("token"))?).ok();
        let token = variable("HF_TOKEN").or_else(saved_token).map(|token| token.trim().to_owned());
        let is_true = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned()),
            token: token.filter(|token| !token.is_empty()),
            cache: path("HF_HUB_CACHE").or_else(|| in_home("hub")),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(variables: &[(&str, &str)]) -> HubSettings {
        HubSettings::from_variables(|name| {
            variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
        })
    }

    #[test]
    fn the_more_specific_variable_names_the_cache() {
        let all =
            [("HOME", "/a"), ("XDG_CACHE_HOME", "/b"), ("HF_HOME", "/c"), ("HF_HUB_CACHE", "/d")];
        let caches = [1, 2, 3, 4].map(|count| settings(&all[..count]).cache.unwrap());
        let expected = ["/a/.cache/huggingface/hub", "/b/huggingface/hub", "/c/hub", "/d"];
        assert_eq!(caches, expected.map(PathBuf::from));
    }

    #[test]
    fn a_saved_token_is_used_unless_a_variable_gives_one() {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("token"), "saved\n").unwrap();
        let all = [("HF_HOME", home.path().to_str().unwrap()), ("HF_TOKEN", "given")];
        assert_eq!([1, 2].map(|count| settings(&all[..count]).token.unwrap()), ["saved", "given"]);
    }

    #[test]
    fn offline_mode_takes_the_hubs_words_for_true() {
        let is_offline = |value| settings(&[("HF_HUB_OFFLINE", value)]).offline;
        assert_eq!(["1", "TRUE", "0"].map(is_offline), [true, true, false]);
    }
}
