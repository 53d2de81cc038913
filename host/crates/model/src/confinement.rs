//! The addresses that a backend may reach.

use std::net::IpAddr;

use reqwest::Url;

use crate::ModelError;

/// The servers that a backend may reach. By default, it may reach any.
#[derive(Debug, Clone, Default)]
pub struct AllowedEndpoints(Option<Vec<String>>);

impl AllowedEndpoints {
    /// Allows only these [origins](origin_of), and never through a proxy.
    pub fn only(origins: Vec<String>) -> Self {
        Self(Some(origins))
    }

    pub fn allows(&self, address: &str) -> bool {
        !self.is_restricted() || Url::parse(address).is_ok_and(|url| self.check(&url).is_ok())
    }

    pub(crate) fn is_restricted(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn check(&self, url: &Url) -> Result<(), ModelError> {
        let origin = url.origin().ascii_serialization();
        match &self.0 {
            Some(allowed) if !allowed.contains(&origin) => {
                let remedy = match allowed.as_slice() {
                    [] => "It allows none, so use `--backend embedded`".to_owned(),
                    _ => format!("Give one of [{}] with --endpoint", allowed.join(", ")),
                };
                Err(ModelError::Setup(format!(
                    "the policy does not allow the endpoint {origin}. {remedy}"
                )))
            }
            _ => Ok(()),
        }
    }
}

/// Returns the origin (scheme, host and port) of an HTTP address, or `None` if the address has
/// anything more than a trailing `/v1`.
pub fn origin_of(address: &str) -> Option<String> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let origin = url.origin().ascii_serialization();
    let rest = url.as_str().strip_prefix(&origin)?.trim_end_matches('/');
    (["", "/v1"].contains(&rest) && !origin.contains('*')).then_some(origin)
}

/// The scheme, host and port of any address. One that is no URL is returned as it is.
pub fn origin(address: &str) -> String {
    Url::parse(address).map_or(address.to_owned(), |url| url.origin().ascii_serialization())
}

pub fn is_on_this_machine(address: &str) -> bool {
    Url::parse(address).is_ok_and(|url| is_loopback(&url))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Whether a host, given with or without a port, is a loopback address.
pub fn is_loopback_address(address: &str) -> bool {
    is_on_this_machine(&format!("http://{address}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_has_one_spelling_and_promises_no_more_than_it_checks() {
        for address in ["https://LLM.example:443", "https://llm.example/v1/"] {
            assert_eq!(origin_of(address).unwrap(), "https://llm.example");
        }
        for address in ["llm.example:80", "ftp://a", "http://a/team", "http://u@a", "http://*.a"] {
            assert_eq!(origin_of(address), None, "{address}");
        }
    }
}
