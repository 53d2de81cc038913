//! The manual's command for each service, against a mock with that service's paths, key and listing.

use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use crate::support::{Desktop, server::addend, sums};

const MANUAL: &str = include_str!("../../../docs/backends.md");
const KEY: &str = "the-key";

struct Service {
    name: &'static str,
    /// The paths of its listing and of its chat.
    paths: [&'static str; 2],
    key_header: Option<&'static str>,
    listing: Value,
    context: u32,
}

fn services() -> [Service; 8] {
    let (bearer, v1) = (Some("authorization"), ["/v1/models", "/v1/chat/completions"]);
    let listing = |model: Value| json!({"data": [model, {"id": "another"}]});
    let service = |name, paths, key_header, listing, context| Service {
        name,
        paths,
        key_header,
        listing,
        context,
    };
    [
        service(
            "Ollama",
            ["/api/tags", "/api/chat"],
            None,
            json!({"models": [{"name": "qwen2.5:7b"}]}),
            8192,
        ),
        service(
            "llama-server",
            v1,
            None,
            json!({"data": [{"id": "m.gguf", "owned_by": "llamacpp"}]}),
            8192,
        ),
        service(
            "vLLM",
            v1,
            None,
            json!({"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 4000}]}),
            4000,
        ),
        service(
            "OpenAI",
            v1,
            bearer,
            listing(json!({"id": "gpt-5-mini", "owned_by": "system"})),
            128_000,
        ),
        service(
            "Azure",
            ["/openai/v1/models", "/openai/v1/chat/completions"],
            bearer,
            listing(json!({"id": "gpt-5"})),
            128_000,
        ),
        service(
            "OpenRouter",
            ["/api/v1/models", "/api/v1/chat/completions"],
            bearer,
            listing(json!({"id": "qwen/qwen3-32b", "context_length": 40_960})),
            40_960,
        ),
        service(
            "Gemini",
            ["/v1beta/openai/models", "/v1beta/openai/chat/completions"],
            bearer,
            listing(json!({"id": "models/gemini-2.5-flash", "owned_by": "google"})),
            128_000,
        ),
        service(
            "Anthropic",
            ["/v1/models", "/v1/messages"],
            Some("x-api-key"),
            listing(json!({"id": "claude-sonnet-5", "max_input_tokens": 1_000_000})),
            1_000_000,
        ),
    ]
}

impl Service {
    fn respond(&self, request: &Request) -> ResponseTemplate {
        let has_key = |name| {
            request.headers.get(name).is_some_and(|key| key.as_bytes().ends_with(KEY.as_bytes()))
        };
        if !self.key_header.is_none_or(has_key) {
            return ResponseTemplate::new(401);
        }
        let body = match self.paths.iter().position(|path| *path == request.url.path()) {
            None => return ResponseTemplate::new(404),
            Some(0) => self.listing.clone(),
            Some(_) => {
                let mut asked: Value = request.body_json().unwrap();
                asked["messages"] = json!([asked["messages"].as_array().unwrap().last()]);
                let text = addend(&asked).map_or("OK".to_owned(), |n| (n + 7).to_string());
                match self.name {
                    "Ollama" => {
                        json!({"message": {"content": text}, "done": true, "done_reason": "stop"})
                    }
                    "Anthropic" => {
                        json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})
                    }
                    _ => {
                        json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
                    }
                }
            }
        };
        ResponseTemplate::new(200).set_body_json(body)
    }

    /// The manual's flags, with the mock's origin in place of the service's.
    fn flags(&self, origin: &str) -> Vec<String> {
        let row = MANUAL
            .lines()
            .find_map(|line| line.strip_prefix(&format!("| {} | `--backend", self.name)));
        let words = row.unwrap().split('`').next().unwrap().split_whitespace();
        let local = |word: &str| match word.split_once("://") {
            Some((_, rest)) => format!("{origin}{}", &rest[rest.find('/').unwrap_or(rest.len())..]),
            None => word.to_owned(),
        };
        ["--backend"].into_iter().chain(words).map(local).collect()
    }
}

#[tokio::test]
async fn each_services_command_reaches_its_model_with_its_key_and_its_context() {
    for service in services() {
        let (server, desktop) = (MockServer::start().await, Desktop::new());
        let (flags, name, context) = (service.flags(&server.uri()), service.name, service.context);
        Mock::given(any())
            .respond_with(move |request: &Request| service.respond(request))
            .mount(&server)
            .await;
        let mut command = desktop.write("rows", sums(10)).command("eval --data rows");
        let variable = flags.iter().skip_while(|flag| *flag != "--key-env").nth(1);
        command
            .args(&flags)
            .env("OLLAMA_HOST", server.uri())
            .envs(variable.map(|name| (name, KEY)));
        let summary = desktop.finish(command).summary();
        assert_eq!(summary["scores"]["baseline"]["mean"], 1.0, "{name}");
        assert_eq!(summary["model"]["context"], context, "{name}");
    }
}
