//! Tool calls, in the JSON that each API documents.

use rase_core::{Message, Tool, ToolCall};

use super::*;

const MESSAGES: &str = "/v1/messages";

fn schema() -> Value {
    json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]})
}

/// The model has made two calls at once, and has both results.
async fn ask_weather(backend: &dyn Backend) -> Result<Answer, ModelError> {
    let call = |city| ToolCall::from_json(&json!({"name": "weather", "arguments": {"city": city}}));
    let tool_calls = ["Oslo", "Rome"].into_iter().filter_map(call).collect();
    let messages = vec![
        Message::system("Help."),
        Message::user("Where is it warm?"),
        Message { tool_calls, ..Message::assistant("I will look.") },
        Message::tool("Cold."),
        Message::tool("Mild."),
    ];
    let tool =
        Tool { name: "weather".into(), description: "Today's.".into(), parameters: schema() };
    let request = Request { tools: vec![tool], ..Request::plain(messages, 9) };
    let retry_policy = RetryPolicy { retries: 1, first_wait: Duration::from_millis(1) };
    ask(backend, &Call::new(Role::Solver, request), 7, retry_policy).await
}

fn function_tools() -> Value {
    json!([{"type": "function", "function": {"name": "weather", "description": "Today's.", "parameters": schema()}}])
}

fn openai_call(id: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": "weather", "arguments": arguments}})
}

async fn from_openai(response: ResponseTemplate) -> (Result<Answer, ModelError>, Value) {
    let server = Server::start().await;
    server.answers(COMPLETIONS, [response]).await;
    (ask_weather(&*server.openai().await).await, server.sent(COMPLETIONS).await.remove(0))
}

#[tokio::test]
async fn openai_gets_arguments_as_text_and_each_result_under_its_calls_id() {
    let message =
        json!({"content": null, "tool_calls": [openai_call("call_x", r#"{"city": "Lima"}"#)]});
    let (answer, sent) = from_openai(completion(message, "tool_calls")).await;
    let reply = answer.unwrap().reply;
    assert_eq!((reply.text.as_str(), reply.finish), (r#"weather(city="Lima")"#, Finish::Complete));
    assert_eq!(sent["tools"], function_tools());
    let calls = [
        openai_call("call00000", r#"{"city":"Oslo"}"#),
        openai_call("call00001", r#"{"city":"Rome"}"#),
    ];
    let expected = [
        json!({"role": "assistant", "content": "I will look.", "tool_calls": calls}),
        json!({"role": "tool", "tool_call_id": "call00000", "content": "Cold."}),
        json!({"role": "tool", "tool_call_id": "call00001", "content": "Mild."}),
    ];
    assert_eq!(sent["messages"].as_array().unwrap()[2..], expected);
}

#[tokio::test]
async fn ollama_gets_arguments_as_objects_and_has_tools_only_if_its_model_has() {
    let server = Server::start().await;
    let call = |city| json!({"function": {"name": "weather", "arguments": {"city": city}}});
    let message = json!({"content": "", "tool_calls": [call("Lima")]});
    server.answers(OLLAMA_CHAT, [reply(200, json!({"message": message, "done": true}))]).await;
    let model = server.ollama(&["completion", "tools"], server.options("")).await;
    assert!(model.has_tools());
    assert_eq!(ask_weather(&model).await.unwrap().reply.text, r#"weather(city="Lima")"#);
    let sent = server.sent(OLLAMA_CHAT).await.remove(0);
    assert_eq!(sent["tools"], function_tools());
    assert_eq!(sent["messages"][2]["tool_calls"], json!([call("Oslo"), call("Rome")]));
    assert_eq!(
        sent["messages"][4],
        json!({"role": "tool", "tool_name": "weather", "content": "Mild."})
    );

    let plain = Server::start().await;
    assert!(!plain.ollama(&["completion"], plain.options("")).await.has_tools());
}

#[tokio::test]
async fn anthropic_gets_calls_and_results_as_blocks() {
    let server = Server::start().await;
    server.answers("/v1/models", [reply(200, json!({"data": [{"id": "tiny"}]}))]).await;
    let call = |id, city| json!({"type": "tool_use", "id": id, "name": "weather", "input": {"city": city}});
    let content = json!([{"type": "text", "text": "One more."}, call("toolu_1", "Lima")]);
    server
        .answers(MESSAGES, [reply(200, json!({"content": content, "stop_reason": "tool_use"}))])
        .await;
    let model = anthropic::connect(&server.options("")).await.unwrap();
    assert_eq!(ask_weather(&*model).await.unwrap().reply.text, "One more.\nweather(city=\"Lima\")");
    ask_weather(&*model).await.unwrap();

    let sent = server.sent(MESSAGES).await;
    let tool = json!({"name": "weather", "description": "Today's.", "input_schema": schema()});
    assert_eq!(sent[0]["tools"], json!([tool]));
    let blocks = json!([{"type": "text", "text": "I will look."}, call("call00000", "Oslo"), call("call00001", "Rome")]);
    let result = |id, text| json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": text}]});
    let expected = [
        json!({"role": "assistant", "content": blocks}),
        result("call00000", "Cold."),
        result("call00001", "Mild."),
    ];
    assert_eq!(sent[0]["messages"].as_array().unwrap()[1..], expected);
    assert_eq!(sent[1]["messages"][2]["content"][0]["cache_control"], json!({"type": "ephemeral"}));
}

#[tokio::test]
async fn a_call_that_cannot_be_read_is_a_reply_and_a_refusal_of_tools_names_the_text_form() {
    let message =
        json!({"content": null, "tool_calls": [openai_call("call_x", r#"{"city": "Li"#)]});
    let (answer, _) = from_openai(completion(message, "length")).await;
    assert_eq!(answer.unwrap().reply.text, r#"weather({"city": "Li"#);

    let error = |status, text: &str| reply(status, json!({"error": {"message": text}}));
    let (answer, _) = from_openai(error(500, "Failed to parse tool call arguments as JSON")).await;
    assert_eq!(answer.unwrap().reply.finish, Finish::Truncated);

    let (answer, _) =
        from_openai(error(400, "\"auto\" tool choice requires --enable-auto-tool-choice")).await;
    let error = answer.unwrap_err().to_string();
    assert!(
        error.contains("--enable-auto-tool-choice") && error.contains("--tool-calls text"),
        "{error}"
    );
}
