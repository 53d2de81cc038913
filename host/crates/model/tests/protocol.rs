//! What Ollama, llama-server and OpenAI really send, replayed by a mock.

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
    let request =
        Request { messages, temperature: 0.0, max_reply_tokens: 9, think: false, schema: None };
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
async fn a_prompt_that_does_not_fit_is_an_overflow_and_is_not_retried() {
    let ollama = reply(400, json!({"error": "the input length exceeds the context length"}));
    let mut results = vec![from_ollama(vec![ollama]).await];
    for error in [
        json!({"type": "exceed_context_size_error"}),
        json!({"code": "context_length_exceeded"}),
        json!("The input (5000 tokens) is longer than the model's context length (4096 tokens)."),
        json!("The number of tokens to keep is greater than the context length."),
    ] {
        results.push(from_openai(vec![reply(400, json!({ "error": error }))]).await);
    }
    for (answer, sent) in results {
        assert_eq!((answer.unwrap().reply.finish, sent.len()), (Finish::Overflow, 1));
    }
}

#[tokio::test]
async fn only_what_may_pass_is_retried() {
    let busy = || ResponseTemplate::new(503);
    let garbled = ResponseTemplate::new(200).set_body_string("<html>");
    assert_eq!(
        from_ollama(vec![garbled, busy(), busy(), ollama_four()]).await.0.unwrap().retries,
        3
    );
    for (status, error, attempts) in [
        (503, "busy", 7),
        (429, "rate limit", 13),
        // These two end with a harmless prompt, which fails too.
        (500, "invalid options", 5),
        (400, "bad request", 2),
        (429, "insufficient_quota", 1),
        (404, "no such model", 1),
        (401, "wrong key sk-secret", 1),
    ] {
        let (answer, sent) =
            from_openai(vec![reply(status, json!({"error": {"message": error}}))]).await;
        assert_eq!(sent.len(), attempts, "{status} {error}");
        assert!(answer.unwrap_err().to_string().contains(&error.replace("sk-secret", "[key]")));
    }
}

#[tokio::test]
async fn a_request_that_never_returns_is_sent_again() {
    let server = Server::start().await;
    server
        .answers(OLLAMA_CHAT, [ollama_four().set_delay(Duration::from_secs(3600)), ollama_four()])
        .await;
    let options = Options { deadline: Duration::from_millis(500), ..server.options("") };
    assert!(ask_sum(&server.ollama(&[], options).await).await.unwrap().retries >= 1);
}

#[tokio::test]
async fn a_prompt_never_follows_a_redirect() {
    let elsewhere = MockServer::start().await;
    let (answer, _) =
        from_openai(vec![ResponseTemplate::new(307).insert_header("location", elsewhere.uri())])
            .await;
    assert!(matches!(answer, Err(ModelError::Setup(_))));
    assert!(elsewhere.received_requests().await.unwrap().is_empty());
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
async fn a_failure_inside_a_200_is_retried() {
    let partial = |reason| completion(json!({"content": "5"}), reason);
    let error = json!({"message": "Provider disconnected"});
    for failure in [
        partial("error"),
        partial("abort"),
        partial("insufficient_system_resource"),
        completion(json!({"content": null}), "a_word_of_its_own"),
        reply(200, json!({ "error": error })),
        reply(
            200,
            json!({"choices": [{"message": {"content": "5"}, "finish_reason": "stop", "error": error}]}),
        ),
    ] {
        let answer = from_openai(vec![failure, four()]).await.0.unwrap();
        assert_eq!((&*answer.reply.text, answer.retries), ("4", 1));
    }
    let unloaded = reply(200, json!({"message": {}, "done": true, "done_reason": "unload"}));
    assert_eq!(from_ollama(vec![unloaded, ollama_four()]).await.0.unwrap().retries, 1);
    let cut_off = reply(200, json!({"content": [], "stop_reason": null}));
    assert_eq!(
        from_anthropic(vec![cut_off, anthropic_four("end_turn")]).await.0.unwrap().retries,
        1
    );
}

#[tokio::test]
async fn a_filtered_prompt_is_a_refusal_and_is_not_retried() {
    for refusal in [
        reply(400, json!({"error": {"code": "content_filter"}})),
        reply(403, json!({"error": {"message": "Your input was flagged"}})),
        reply(200, json!({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]})),
        completion(json!({"content": null, "refusal": "I cannot help."}), "stop"),
    ] {
        let (answer, sent) = from_openai(vec![refusal]).await;
        assert_eq!((answer.unwrap().reply.finish, sent.len()), (Finish::Refused, 1));
    }
    let answer = from_anthropic(vec![anthropic_four("refusal")]).await.0;
    assert_eq!(answer.unwrap().reply.finish, Finish::Refused);
}

#[tokio::test]
async fn usage_that_cannot_be_true_is_estimated() {
    for (count, tokens) in [(json!(40.0), 80), (json!(0), 4), (json!(-1), 4), (json!("n/a"), 4)] {
        let usage = json!({"prompt_tokens": count, "completion_tokens": count});
        let body = json!({"choices": [{"message": {"content": "4"}}], "usage": usage});
        let answer = from_openai(vec![reply(200, body)]).await.0.unwrap();
        assert_eq!(answer.reply.cost().tokens(), tokens, "{count}");
    }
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
async fn a_wait_in_milliseconds_is_read() {
    let server = Server::start().await;
    server
        .answers(COMPLETIONS, [ResponseTemplate::new(429).insert_header("retry-after-ms", "55000")])
        .await;
    let messages = Artifact::new("Add.").conversation(None, "2 + 2?");
    let request =
        Request { messages, temperature: 0.0, max_reply_tokens: 9, think: false, schema: None };
    let error =
        server.openai().await.complete(&Call::new(Role::Solver, request), 7).await.unwrap_err();
    let ModelError::RateLimited { retry_after, .. } = error else { panic!("{error:?}") };
    assert_eq!(retry_after, Some(Duration::from_secs(55)));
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
async fn a_request_that_others_crowded_out_is_sent_again_and_is_no_failure() {
    let server = Server::start().await;
    let crowded = reply(500, json!({"error": {"message": "Context size has been exceeded."}}));
    server.answers(COMPLETIONS, [crowded, completion(json!({"content": "4"}), "stop")]).await;
    let answer = ask_sum(server.openai().await.as_ref()).await.unwrap();
    assert_eq!((answer.reply.text.as_str(), answer.retries), ("4", 0));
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
