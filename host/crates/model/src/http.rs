//! JSON over HTTP, and what each failure means for a retry.

use std::{error::Error, time::Duration};

use rase_core::text::{clip, one_line, printable};
use reqwest::{ClientBuilder, RequestBuilder, Url, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    ModelError,
    confinement::{AllowedEndpoints, is_loopback},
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
        url: Url,
        key: Option<String>,
        deadline: Duration,
        allowed: &AllowedEndpoints,
    ) -> Result<Self, ModelError> {
        // A redirect could send prompts to a host that the user never named.
        let client = client_for(&url, allowed).redirect(redirect::Policy::none()).build();
        let client = client.map_err(|error| ModelError::Fatal(root_cause(&error)))?;
        let base = url.as_str().trim_end_matches('/').to_owned();
        let display_url = without_credentials(&base);
        Ok(Self { client, base, display_url, key, is_anthropic: false, deadline })
    }

    /// Sends the key and the version in the headers that Anthropic's API wants.
    pub fn for_anthropic(self) -> Self {
        Self { is_anthropic: true, ..self }
    }

    pub async fn get(&self, path: &str) -> Result<Response, ModelError> {
        self.send(self.client.get(format!("{}{path}", self.base)), LOOKUP_TIMEOUT).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Response, ModelError> {
        self.send(self.client.post(format!("{}{path}", self.base)).json(body), self.deadline).await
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
        let retry_after = response.headers().get("retry-after").and_then(|v| v.to_str().ok());
        let retry_after = retry_after.and_then(|s| s.parse().ok()).map(Duration::from_secs);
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

pub(crate) struct Response {
    from: String,
    key: Option<String>,
    pub status: u16,
    retry_after: Option<Duration>,
    pub body: String,
}

impl Response {
    /// Parses the body of a successful response, or returns the error that the status stands for.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        let Self { from, status, retry_after, body, .. } = self;
        let message = || format!("{from} answered {status}: {}", self.error_message());
        match status {
            200..=299 => serde_json::from_str(body).map_err(|_| {
                ModelError::transient(format!(
                    "{from} sent an unreadable reply: {}",
                    self.error_message()
                ))
            }),
            300..=399 => Err(ModelError::Setup(format!(
                "{from} redirects elsewhere. Give the final address with --endpoint"
            ))),
            401 | 403 => Err(ModelError::Setup(format!(
                "{}. Set the backend's key: OPENAI_API_KEY, ANTHROPIC_API_KEY or LLAMA_API_KEY",
                message()
            ))),
            404 => Err(ModelError::Setup(format!("{}. Check --model and --endpoint", message()))),
            429 if body.contains("insufficient_quota") => Err(ModelError::Fatal(message())),
            408 | 429 | 502..=599 => {
                Err(ModelError::Transient { message: message(), retry_after: *retry_after })
            }
            500 => Err(ModelError::Doubtful(message())),
            _ => Err(ModelError::Fatal(message())),
        }
    }

    /// Whether the server refused a prompt as too long, in the wording of any known server.
    pub fn is_overflow(&self) -> bool {
        const PHRASES: [&str; 8] = [
            "prompt is too long",
            "exceed context limit",
            "request_too_large",
            "exceed_context_size",
            "context_length_exceeded",
            "exceeds the context length",
            "maximum context length",
            "maximum model length",
        ];
        matches!(self.status, 400 | 413 | 500)
            && PHRASES.iter().any(|phrase| self.body.contains(phrase))
    }

    /// Whether the server refused a request for holding `parameter`.
    pub fn refuses(&self, parameter: &str) -> bool {
        const PHRASES: [&str; 5] =
            ["unsupported", "not support", "unknown", "unrecognized", "deprecated"];
        let mentions = |word: &str| self.body.to_lowercase().contains(word);
        self.status == 400 && mentions(parameter) && PHRASES.into_iter().any(mentions)
    }

    /// Whether the server refused the reply's schema. The match is loose, because servers word this
    /// in many ways and the prompt asks for the same format anyway.
    pub fn refuses_schema(&self) -> bool {
        let mentions = |word: &str| self.body.to_lowercase().contains(word);
        matches!(self.status, 400 | 422)
            && ["schema", "format", "output_config"].into_iter().any(mentions)
    }

    fn error_message(&self) -> String {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let pointers = ["/error/message", "/error", "/message", "/detail"];
        let text = pointers.iter().find_map(|pointer| json.pointer(pointer)?.as_str());
        let text = text.unwrap_or(&self.body);
        let text = self.key.as_ref().map_or(text.to_owned(), |key| text.replace(key, "[key]"));
        printable(one_line(&clip(&text, 300)).trim_end_matches('.'))
    }
}
