//! What Ollama, llama-server and OpenAI really send, replayed by a mock.

mod faults;
mod tools;

use std::{sync::Arc, time::Duration};

use rase_core::{Artifact, Call, Finish, Request, Role};
use rase_model::{
    AllowedEndpoints, Answer, Backend, ModelError, RetryPolicy, ask,
    server::{Options, anthropic, llamacpp, ollama::Ollama, openai},
};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};

const OLLAMA_CHAT: &str = "/api/chat";
const COMPLETIONS: &str = "/v1/chat/completions";

struct Server(MockServer);

fn reply(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(body)
}

fn completion(message: Value, finish: &str) -> ResponseTemplate {
    let usage = json!({"prompt_tokens": 11, "completion_tokens": 3});
    reply(200, json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}))
}

fn ollama_four() -> ResponseTemplate {
    reply(200, json!({"message": {"content": "4"}, "done": true, "done_reason": "stop"}))
}

impl Server {
    async fn start() -> Self {
        Self(MockServer::start().await)
    }

    /// Mocks `route`. Each response is sent once, and the last one repeats.
    async fn answers(&self, route: &str, responses: impl IntoIterator<Item = ResponseTemplate>) {
        let mut responses = responses.into_iter().peekable();
        while let Some(response) = responses.next() {
            let times = if responses.peek().is_some() { 1 } else { u64::MAX };
            Mock::given(path(route))
                .respond_with(response)
                .up_to_n_times(times)
                .mount(&self.0)
                .await;
        }
    }

    async fn sent(&self, route: &str) -> Vec<Value> {
        let requests = self.0.received_requests().await.unwrap();
        requests.iter().filter(|r| r.url.path() == route).map(|r| r.body_json().unwrap()).collect()
    }

    fn options(&self, suffix: &str) -> Options {
        let endpoint = Some(self.0.uri() + suffix);
        Options { endpoint, model: Some("tiny".into()), ..Options::default() }
    }

    async fn ollama(&self, capabilities: &[&str], options: Options) -> Ollama {
        let tags = json!({"models": [{"name": "tiny:latest", "digest": "abc"}]});
        self.answers("/api/tags", [reply(200, tags)]).await;
        let details =
            json!({"capabilities": capabilities, "model_info": {"llama.context_length": 2048}});
        self.answers("/api/show", [reply(200, details)]).await;
        Ollama::connect(&options).await.unwrap()
    }

    async fn openai(&self) -> Arc<dyn Backend> {
        self.answers("/v1/models", [reply(200, json!({"data": [{"id": "tiny"}]}))]).await;
        openai::connect(&Options { api_key: Some("sk-secret".into()), ..self.options("/v1") })
            .await
            .unwrap()
    }
}

async fn ask_sum(backend: &dyn Backend) -> Result<Answer, ModelError> {
    let messages = Artifact::new("Add.").conversation(None, "2 + 2?");
    let request = Request {
        messages,
        temperature: 0.0,
        max_reply_tokens: 9,
        think: false,
        schema: None,
        tools: Vec::new(),
    };
    let retry_policy = RetryPolicy { retries: 6, first_wait: Duration::from_millis(1) };
    ask(backend, &Call::new(Role::Solver, request), 7, retry_policy).await
}

async fn from_ollama(responses: Vec<ResponseTemplate>) -> (Result<Answer, ModelError>, Vec<Value>) {
    let server = Server::start().await;
    server.answers(OLLAMA_CHAT, responses).await;
    (ask_sum(&server.ollama(&[], server.options("")).await).await, server.sent(OLLAMA_CHAT).await)
}

async fn from_openai(responses: Vec<ResponseTemplate>) -> (Result<Answer, ModelError>, Vec<Value>) {
    let server = Server::start().await;
    server.answers(COMPLETIONS, responses).await;
    (ask_sum(server.openai().await.as_ref()).await, server.sent(COMPLETIONS).await)
}

#[tokio::test]
async fn ollama_is_told_never_to_cut_or_shift() {
    let (answer, sent) = from_ollama(vec![ollama_four()]).await;
    assert_eq!(answer.unwrap().reply.text, "4");
    let expected = json!({
        "model": "tiny",
        "messages": [{"role": "system", "content": "Add."}, {"role": "user", "content": "2 + 2?"}],
        "stream": false, "truncate": false, "shift": false,
        "options": {"num_ctx": 2048, "num_predict": 9, "temperature": 0.0, "seed": 7, "repeat_penalty": 1.0},
    });
    assert_eq!(sent, [expected]);
}

#[tokio::test]
async fn a_thinking_model_is_told_whether_to_think_and_its_reasoning_is_kept_apart() {
    let server = Server::start().await;
    let body = json!({"message": {"content": "4", "thinking": "5? No."}, "done": true});
    server.answers(OLLAMA_CHAT, [reply(200, body)]).await;
    let model =
        server.ollama(&["thinking"], Options { gpu_layers: Some(0), ..server.options("") }).await;
    let reply = ask_sum(&model).await.unwrap().reply;
    assert_eq!([reply.text, reply.reasoning], ["4", "5? No."]);
    let sent = server.sent(OLLAMA_CHAT).await.remove(0);
    assert_eq!((&sent["think"], &sent["options"]["num_gpu"]), (&json!(false), &json!(0)));
    assert_eq!(model.identity().digest.as_deref(), Some("abc"));
}

#[tokio::test]
async fn a_cut_reply_says_so() {
    for body in [
        json!({"message": {"content": "4 4 4"}, "done": false}),
        json!({"message": {}, "done": true, "done_reason": "length"}),
    ] {
        let reply = from_ollama(vec![reply(200, body)]).await.0.unwrap().reply;
        assert_eq!(reply.finish, Finish::Truncated);
        assert!(reply.prompt_tokens > 0);
    }
    let message = json!({"content": null, "reasoning_content": "Let me see"});
    let reply = from_openai(vec![completion(message, "length")]).await.0.unwrap().reply;
    assert_eq!(
        (reply.finish, &*reply.text, &*reply.reasoning),
        (Finish::Truncated, "", "Let me see")
    );
    assert_eq!(reply.cost().tokens(), 14);
}

#[tokio::test]
async fn parameters_that_a_reasoning_model_refuses_are_dropped() {
    let refuse = |message: &str| reply(400, json!({"error": {"message": message}}));
    let (answer, sent) = from_openai(vec![
        refuse("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        refuse("Unsupported value: 'temperature' does not support 0 with this model."),
        completion(json!({"content": [{"type": "text", "text": "<think>5?</think>4"}]}), "stop"),
    ])
    .await;
    assert_eq!(answer.unwrap().reply.text, "4");
    let keys: Vec<&String> = sent[2].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["model", "messages", "max_completion_tokens", "seed"]);
}

#[tokio::test]
async fn llama_server_is_waited_for_and_asked_for_its_size() {
    let server = Server::start().await;
    server.answers("/health", [503, 503, 200].map(ResponseTemplate::new)).await;
    server
        .answers("/v1/models", [reply(200, json!({"data": [{"id": "/models/tiny.gguf"}]}))])
        .await;
    let properties = json!({"total_slots": 3, "default_generation_settings": {"n_ctx": 1024}});
    server.answers("/props", [reply(200, properties)]).await;
    let model = llamacpp::connect(&server.options("")).await.unwrap();
    assert_eq!((model.identity().context, model.concurrency()), (1024, 3));
    let requests = server.0.received_requests().await.unwrap();
    assert_eq!(requests.iter().filter(|request| request.url.path() == "/health").count(), 3);
}

async fn from_anthropic(responses: Vec<ResponseTemplate>) -> (Result<Answer, ModelError>, Server) {
    let server = Server::start().await;
    server.answers("/v1/messages", responses).await;
    let options = Options { api_key: Some("sk-secret".into()), ..server.options("/v1") };
    (ask_sum(anthropic::connect(&options).await.unwrap().as_ref()).await, server)
}

fn anthropic_four(stop_reason: &str) -> ResponseTemplate {
    let content =
        json!([{"type": "thinking", "thinking": "5? No."}, {"type": "text", "text": "4"}]);
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 3});
    reply(200, json!({"content": content, "stop_reason": stop_reason, "usage": usage}))
}

#[tokio::test]
async fn anthropic_gets_its_own_shape_and_cached_tokens_are_counted() {
    let overloaded = ResponseTemplate::new(529);
    let (answer, server) = from_anthropic(vec![overloaded, anthropic_four("end_turn")]).await;
    let Answer { reply, retries, .. } = answer.unwrap();
    assert_eq!((&*reply.text, &*reply.reasoning, reply.finish), ("4", "5? No.", Finish::Complete));
    assert_eq!((reply.prompt_tokens, reply.reply_tokens, retries), (25, 3, 1));
    let expected = json!({
        "model": "tiny", "messages": [{"role": "user", "content": "2 + 2?"}],
        "system": [{"type": "text", "text": "Add.", "cache_control": {"type": "ephemeral"}}],
        "max_tokens": 9, "temperature": 0.0,
    });
    assert_eq!(server.sent("/v1/messages").await[1], expected);
    let headers = server.0.received_requests().await.unwrap().pop().unwrap().headers;
    assert_eq!([&headers["x-api-key"], &headers["anthropic-version"]], ["sk-secret", "2023-06-01"]);
    assert!(!headers.contains_key("authorization"));
}

#[tokio::test]
async fn anthropics_cuts_overflows_and_refused_temperature_are_understood() {
    let refusal = |message: &str| reply(400, json!({"error": {"message": message}}));
    for (responses, finish) in [
        (vec![anthropic_four("max_tokens")], Finish::Truncated),
        (vec![refusal("prompt is too long: 250000 tokens > 200000 maximum")], Finish::Overflow),
        (
            vec![refusal("`temperature` is deprecated"), anthropic_four("end_turn")],
            Finish::Complete,
        ),
    ] {
        let (answer, server) = from_anthropic(responses).await;
        assert_eq!(answer.unwrap().reply.finish, finish);
        let last = server.sent("/v1/messages").await.pop().unwrap();
        assert_eq!(last.get("temperature").is_none(), finish == Finish::Complete);
    }
}

#[tokio::test]
async fn a_schema_is_asked_for_in_each_servers_way_and_dropped_where_it_is_refused() {
    let server = Server::start().await;
    let refusal = reply(400, json!({"error": {"message": "'json_schema' is not supported"}}));
    server
        .answers(COMPLETIONS, [refusal.clone(), completion(json!({"content": "4"}), "stop")])
        .await;
    server.answers("/v1/messages", [refusal, anthropic_four("end_turn")]).await;
    let schema = json!({"properties": {"a": {"type": "string", "maxLength": 9}}});
    let messages = Artifact::new("Add.").conversation(None, "2 + 2?");
    let request = Request {
        messages,
        temperature: 0.0,
        max_reply_tokens: 9,
        think: false,
        schema: Some(schema.clone()),
        tools: Vec::new(),
    };
    for (backend, route, place, wanted) in [
        (server.openai().await, COMPLETIONS, "/response_format/json_schema/schema", schema),
        (
            anthropic::connect(&server.options("")).await.unwrap(),
            "/v1/messages",
            "/output_config/format/schema",
            json!({"properties": {"a": {"type": "string"}}}),
        ),
    ] {
        assert_eq!(
            backend.complete(&Call::new(Role::Judge, request.clone()), 7).await.unwrap().reply.text,
            "4"
        );
        let sent = server.sent(route).await;
        assert_eq!([sent[0].pointer(place), sent[1].pointer(place)], [Some(&wanted), None]);
    }
}

fn four() -> ResponseTemplate {
    completion(json!({"content": "4"}), "stop")
}

#[tokio::test]
async fn what_is_changed_to_suit_a_server_is_reported() {
    let forbidden = json!([{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]);
    let (answer, sent) = from_openai(vec![
        reply(422, json!({ "detail": forbidden })),
        reply(400, json!({"message": "System role not supported"})),
        four(),
    ])
    .await;
    assert_eq!(answer.unwrap().adaptations, ["the system text is in the first turn", "no `seed`"]);
    assert_eq!(sent[2]["messages"], json!([{"role": "user", "content": "Add.\n\n2 + 2?"}]));
    assert_eq!(sent[2].get("seed"), None);
}

#[tokio::test]
async fn a_model_that_thinks_unasked_is_told_to_think_as_little_as_it_can() {
    let refuse = |message: &str| reply(400, json!({"error": {"message": message}}));
    let server = Server::start().await;
    let spent = refuse("Could not finish, because max_tokens or model output limit was reached.");
    let lacks_none = refuse("Unsupported value: 'reasoning_effort' does not support 'none'.");
    server.answers(COMPLETIONS, [spent, lacks_none, four()]).await;
    server.answers("/v1/messages", [anthropic_four("end_turn")]).await;

    let model = server.openai().await;
    assert!(ask_sum(model.as_ref()).await.unwrap().reply.shows_thinking());
    assert_eq!(
        ask_sum(model.as_ref()).await.unwrap().adaptations,
        ["`reasoning_effort` is minimal"]
    );
    let efforts =
        server.sent(COMPLETIONS).await.into_iter().map(|mut body| body["reasoning_effort"].take());
    assert_eq!(Value::from_iter(efforts), json!([null, "none", "minimal"]));

    let model = anthropic::connect(&server.options("")).await.unwrap();
    for _ in 0..2 {
        ask_sum(model.as_ref()).await.unwrap();
    }
    assert_eq!(server.sent("/v1/messages").await[1]["thinking"], json!({"type": "disabled"}));
}

#[tokio::test]
async fn a_deployment_that_is_not_listed_is_reached_with_the_addresss_query() {
    let server = Server::start().await;
    server.answers("/v1/models", [reply(200, json!({"data": [{"id": "a"}, {"id": "b"}]}))]).await;
    server.answers(COMPLETIONS, [four()]).await;
    let model = openai::connect(&server.options("/v1?api-version=1")).await.unwrap();
    assert_eq!(ask_sum(model.as_ref()).await.unwrap().reply.text, "4");
    let last = server.0.received_requests().await.unwrap().pop().unwrap();
    assert_eq!(last.url.query(), Some("api-version=1"));
}

#[tokio::test]
async fn ollama_is_known_behind_v1_and_its_cloud_is_held_to_the_policy() {
    let server = Server::start().await;
    let tags = json!({"models": [{"name": "tiny", "remote_host": "https://cloud.invalid:443"}]});
    server.answers("/api/tags", [reply(200, tags)]).await;
    let listing = json!({"data": [{"id": "tiny", "owned_by": "someone"}]});
    server.answers("/v1/models", [reply(200, listing)]).await;
    server.answers(OLLAMA_CHAT, [ollama_four()]).await;
    let model = openai::connect(&server.options("/v1")).await.unwrap();
    let answer = ask_sum(model.as_ref()).await.unwrap();
    assert_eq!(answer.adaptations, ["forwarded to https://cloud.invalid:443"]);

    let allowed = AllowedEndpoints::only(vec![server.0.uri()]);
    for options in
        [Options { allowed, ..server.options("") }, Options { offline: true, ..server.options("") }]
    {
        let refusal = Ollama::connect(&options).await.err().unwrap().to_string();
        assert!(
            refusal.contains("cloud.invalid:443, which --offline or the policy forbids"),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn the_context_is_what_the_service_lists_unless_less_is_asked_for() {
    let server = Server::start().await;
    let listed = json!({"data": [{"id": "tiny", "context_length": 64_000}, {"id": "other"}]});
    server.answers("/v1/models", [reply(200, listed)]).await;
    let alias = json!({"id": "dated", "max_input_tokens": 200_000});
    server.answers("/v1/models/alias", [reply(200, alias)]).await;
    let with = |model: &str, context| Options {
        model: Some(model.into()),
        context,
        ..server.options("/v1")
    };
    let contexts = [
        openai::connect(&with("tiny", None)).await,
        openai::connect(&with("tiny", Some(999))).await,
        openai::connect(&with("other", None)).await,
        anthropic::connect(&with("alias", None)).await,
    ];
    assert_eq!(
        contexts.map(|model| model.unwrap().identity().context),
        [64_000, 999, 8192, 200_000]
    );
}

#[tokio::test]
async fn an_anthropic_model_behind_a_router_is_asked_to_cache_until_that_is_refused() {
    let server = Server::start().await;
    let refusal = reply(400, json!({"error": {"message": "Unknown field cache_control"}}));
    server.answers(COMPLETIONS, [refusal, completion(json!({"content": "4"}), "stop")]).await;
    let options = Options { model: Some("anthropic/claude".into()), ..server.options("/v1") };
    ask_sum(openai::connect(&options).await.unwrap().as_ref()).await.unwrap();
    let sent = server.sent(COMPLETIONS).await;
    assert_eq!(sent[0]["messages"][0]["content"][0]["cache_control"]["type"], "ephemeral");
    assert_eq!(sent[1]["messages"][0]["content"], "Add.");
}

#[tokio::test]
async fn thinking_that_only_the_total_shows_is_counted() {
    let server = Server::start().await;
    let usage = json!({"prompt_tokens": 11, "completion_tokens": 3, "total_tokens": 114});
    let body = json!({"choices": [{"message": {"content": "4"}}], "usage": usage});
    server.answers(COMPLETIONS, [reply(200, body)]).await;
    assert_eq!(ask_sum(server.openai().await.as_ref()).await.unwrap().reply.reply_tokens, 103);
}

#[tokio::test]
async fn a_router_gives_its_loaded_model_and_loads_one_that_is_named() {
    let server = Server::start().await;
    let listing = |first: &str| {
        let model = |id, state| json!({"id": id, "status": {"value": state}});
        reply(200, json!({"data": [model("tiny", first), model("warm", "loaded")]}))
    };
    server.answers("/v1/models", ["unloaded", "unloaded", "loading", "loaded"].map(listing)).await;
    let unnamed = Options { model: None, ..server.options("") };
    assert_eq!(llamacpp::connect(&unnamed).await.unwrap().identity().name, "warm");
    assert_eq!(llamacpp::connect(&server.options("")).await.unwrap().identity().name, "tiny");
    assert_eq!(server.sent("/models/load").await, [json!({"model": "tiny"})]);
    let ambiguous = llamacpp::connect(&unnamed).await.err().unwrap().to_string();
    assert!(ambiguous.ends_with("offers tiny, warm. Name one with --model"), "{ambiguous}");
}
