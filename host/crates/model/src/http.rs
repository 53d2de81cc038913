//! JSON over HTTP, and what each failure means for a retry.

use std::{error::Error, time::Duration};

use rase_core::text::printable;
use reqwest::{ClientBuilder, RequestBuilder, Url, redirect};
use serde_json::Value;

use crate::{
    ModelError,
    confinement::{AllowedEndpoints, is_loopback},
    response::Response,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The timeout of requests that ask a server about itself.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 16 << 20;
/// The minimum length of an API key that is redacted from every response. A shorter key, such as
/// `none`, may be an ordinary word of a reply.
const MIN_REDACTED_KEY_BYTES: usize = 16;
const ANTHROPIC_VERSION: &str = "2023-06-01";

/// An address without its user, password and query, any of which may hold a key.
pub fn without_credentials(address: &str) -> String {
    let address = address.split('?').next().unwrap_or_default();
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    format!("{scheme}{}", rest.rsplit('@').next().unwrap_or_default())
}

/// Installs the TLS provider. Call it before making any HTTP client.
pub fn install_tls() {
    // Ring is deprecated for its lack of post-quantum key exchange, but it builds in seconds with
    // a C compiler alone. An error only says that an earlier client installed it.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn client_for(url: &Url, allowed: &AllowedEndpoints) -> ClientBuilder {
    install_tls();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("rase-host/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);
    // Plain HTTP needs no certificates, and a machine may have none.
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    if is_loopback(url) || allowed.is_restricted() { builder.no_proxy() } else { builder }
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

pub(crate) struct Endpoint {
    client: reqwest::Client,
    base: String,
    /// The query of the address with its `?`, such as Azure's `api-version`, or nothing.
    query: String,
    /// The base URL without credentials, for messages.
    pub display_url: String,
    key: Option<String>,
    is_anthropic: bool,
    deadline: Duration,
}

impl Endpoint {
    pub fn new(
        base: &str,
        key: Option<String>,
        deadline: Duration,
        allowed: &AllowedEndpoints,
    ) -> Result<Self, ModelError> {
        let parsed = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = parsed.ok_or_else(|| {
            ModelError::Setup(format!(
                "`{}` is not an http or https address. Give one such as \
                 `--endpoint http://127.0.0.1:8080`",
                printable(&without_credentials(base))
            ))
        })?;
        allowed.check(&url)?;
        Self::at(url, key, deadline, allowed)
    }

    /// Makes the endpoint of a server that this process started. Every policy allows it.
    pub fn spawned(port: u16, key: String, deadline: Duration) -> Result<Self, ModelError> {
        Self::at(
            Url::parse(&format!("http://127.0.0.1:{port}")).expect("it is an address"),
            Some(key),
            deadline,
            &AllowedEndpoints::default(),
        )
    }

    fn at(
        mut url: Url,
        key: Option<String>,
        deadline: Duration,
        allowed: &AllowedEndpoints,
    ) -> Result<Self, ModelError> {
        // A redirect could send prompts to a host that the user never named.
        let client = client_for(&url, allowed).redirect(redirect::Policy::none()).build();
        let client = client.map_err(|error| ModelError::Fatal(root_cause(&error)))?;
        let query = url.query().map_or(String::new(), |query| format!("?{query}"));
        url.set_query(None);
        let base = url.as_str().trim_end_matches('/').to_owned();
        let display_url = without_credentials(&base);
        Ok(Self { client, base, query, display_url, key, is_anthropic: false, deadline })
    }

    /// Sends the key and the version in the headers that Anthropic's API wants.
    pub fn for_anthropic(self) -> Self {
        Self { is_anthropic: true, ..self }
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}{}", self.base, self.query)
    }

    pub async fn get(&self, path: &str) -> Result<Response, ModelError> {
        self.get_with(path, &[]).await
    }

    pub async fn get_with(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<Response, ModelError> {
        let mut url = Url::parse(&self.url(path)).expect("a path extends an address");
        query.iter().for_each(|(name, value)| _ = url.query_pairs_mut().append_pair(name, value));
        self.send(self.client.get(url), LOOKUP_TIMEOUT).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Response, ModelError> {
        self.send(self.client.post(self.url(path)).json(body), self.deadline).await
    }

    async fn send(&self, request: RequestBuilder, time: Duration) -> Result<Response, ModelError> {
        let failed = |error: reqwest::Error| {
            ModelError::transient(if error.is_timeout() && !error.is_connect() {
                format!("{} gave no answer within {time:?}", self.display_url)
            } else {
                format!("cannot reach {} ({})", self.display_url, root_cause(&error))
            })
        };
        let request = match self.is_anthropic {
            true => request.header("anthropic-version", ANTHROPIC_VERSION),
            false => request,
        };
        let request = match &self.key {
            Some(key) if self.is_anthropic => request.header("x-api-key", key),
            Some(key) => request.bearer_auth(key),
            None => request,
        };
        let mut response = request.timeout(time).send().await.map_err(failed)?;
        let wait = |header: &str, unit_seconds: f64| {
            let count: f64 = response.headers().get(header)?.to_str().ok()?.parse().ok()?;
            Duration::try_from_secs_f64(count * unit_seconds).ok()
        };
        let retry_after = wait("retry-after-ms", 0.001).or_else(|| wait("retry-after", 1.0));
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BODY_BYTES {
                let limit = MAX_BODY_BYTES >> 20;
                return Err(ModelError::Doubtful(format!(
                    "{} sent over {limit} MiB",
                    self.display_url
                )));
            }
        }
        let mut body = String::from_utf8_lossy(&body).into_owned();
        let status = response.status().as_u16();
        if let Some(key) = self.key.as_deref().filter(|key| key.len() >= MIN_REDACTED_KEY_BYTES) {
            body = body.replace(key, "[key]");
        }
        Ok(Response {
            from: self.display_url.clone(),
            key: self.key.clone(),
            status,
            retry_after,
            body,
        })
    }
}
