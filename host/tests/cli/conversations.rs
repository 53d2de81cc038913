//! Rows that are recorded conversations, with tools.

use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};

use crate::support::{
    Desktop, failure,
    server::{Act, Server},
};

pub fn call(id: &str, city: &str) -> Value {
    let function = json!({"name": "weather", "arguments": json!({"city": city}).to_string()});
    json!({"id": id, "type": "function", "function": function})
}

fn schema() -> Value {
    json!({"type": "object", "properties": {"city": {"type": "string"}}})
}

/// A row of a fine-tuning file, whose results are listed in another order than their calls.
pub fn openai_row(city: &str) -> Value {
    let function =
        json!({"name": "weather", "description": "Today's weather.", "parameters": schema()});
    json!({"tools": [{"type": "function", "function": function}], "messages": [
        {"role": "system", "content": "Use metric units."},
        {"role": "user", "content": "Oslo and Rome?"},
        {"role": "assistant", "tool_calls": [call("a", "Oslo"), call("b", "Rome")]},
        {"role": "tool", "tool_call_id": "b", "content": "Mild."},
        {"role": "tool", "tool_call_id": "a", "content": "Cold."},
        {"role": "assistant", "content": "Rome is warmer."},
        {"role": "user", "content": format!("And {city}?")},
        {"role": "assistant", "content": null, "tool_calls": [call("c", city)]},
    ]})
}

fn anthropic_row(city: &str) -> Value {
    let call = |id, city| json!({"type": "tool_use", "id": id, "name": "weather", "input": {"city": city}});
    let result = |id, text| json!({"type": "tool_result", "tool_use_id": id, "content": text});
    let tool =
        json!({"name": "weather", "description": "Today's weather.", "input_schema": schema()});
    json!({"tools": json!([tool]).to_string(), "messages": [
        {"role": "system", "content": "Use metric units."},
        {"role": "user", "content": [{"type": "text", "text": "Oslo and Rome?"}]},
        {"role": "assistant", "content": [call("a", "Oslo"), call("b", "Rome")]},
        {"role": "user", "content": [result("b", "Mild."), result("a", "Cold.")]},
        {"role": "assistant", "content": "Rome is warmer."},
        {"role": "user", "content": format!("And {city}?")},
        {"role": "assistant", "content": [{"type": "text", "text": "Let me see."}, call("c", city)]},
        {"role": "user", "content": [result("c", "Hot.")]},
    ]})
}

#[tokio::test]
async fn a_row_is_sent_as_real_turns_with_real_tools_and_its_call_is_scored() {
    for row in [openai_row, anthropic_row] {
        let server = MockServer::start().await;
        let choice =
            json!({"message": {"tool_calls": [call("x", "Lima")]}, "finish_reason": "tool_calls"});
        for (route, body) in [
            ("/v1/models", json!({"data": [{"id": "m"}]})),
            ("/v1/chat/completions", json!({"choices": [choice]})),
        ] {
            Mock::given(path(route))
                .respond_with(ResponseTemplate::new(200).set_body_json(body))
                .mount(&server)
                .await;
        }
        let desktop = Desktop::new();
        desktop.write("rows.jsonl", format!("{}\n{}\n", row("Lima"), row("Quito")));
        let run = desktop.finish(desktop.command(&format!(
            "eval --data rows.jsonl --backend openai --endpoint {}/v1",
            server.uri()
        )));
        assert!(
            run.stderr.contains("tool-call") && run.stderr.contains("native calls"),
            "{}",
            run.stderr
        );
        assert_eq!(run.summary()["sealed"]["baseline"], 0.625);
        assert_eq!(desktop.verify()["left_out"], json!([]));

        let sent: Value =
            server.received_requests().await.unwrap().pop().unwrap().body_json().unwrap();
        assert_eq!(sent["tools"], openai_row("")["tools"]);
        let messages = sent["messages"].as_array().unwrap();
        let roles = Vec::from_iter(messages.iter().map(|message| &message["role"]));
        assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "assistant", "user"]);
        assert!(messages[0]["content"].as_str().unwrap().ends_with("\n\nUse metric units."));
        assert_eq!(
            messages[2]["tool_calls"],
            json!([call("call00000", "Oslo"), call("call00001", "Rome")])
        );
        assert_eq!(
            messages[3],
            json!({"role": "tool", "tool_call_id": "call00000", "content": "Cold."})
        );
    }
}

#[test]
fn a_model_without_tools_gets_them_as_text() {
    let (desktop, server) =
        (Desktop::new(), Server::start(|_, _| Act::Say("weather('Lima')".into())));
    desktop.write("rows.jsonl", openai_row("Lima").to_string());
    let run = desktop
        .finish(desktop.command(&format!("eval --data rows.jsonl --endpoint {}", server.url)));
    assert_eq!(run.summary()["sealed"]["baseline"], 1.0);
    let sent = server.take_requests().pop().unwrap();
    assert_eq!(sent.get("tools"), None);
    assert!(
        sent["messages"][0]["content"]
            .as_str()
            .unwrap()
            .contains("weather(city=\"...\") - Today's weather.")
    );
    assert_eq!(sent["messages"][2]["content"], "weather(city=\"Oslo\")\nweather(city=\"Rome\")");
    assert_eq!(
        sent["messages"][3],
        json!({"role": "user", "content": "Result: Cold.\n\nResult: Mild."})
    );
}

#[test]
fn a_search_on_conversations_resumes_and_a_broken_row_names_its_line() {
    let desktop = Desktop::new();
    let row = |number: u64| {
        let mut row = openai_row(&rase_core::Digest::of(&number).to_string());
        row["messages"].as_array_mut().unwrap().drain(..6);
        format!("{row}\n")
    };
    let rows = String::from_iter((0..60).map(row));
    let run = desktop.write("rows.jsonl", &rows).run("--dry-run --data rows.jsonl --generations 3");
    desktop.assert_resumes_and_verifies(&run);

    desktop.write("rows.jsonl", rows + &row(60).replace(r#"{\"city\""#, "{city"));
    let error = failure(desktop.command("run --dry-run --data rows.jsonl"), 2);
    assert!(
        error.contains("line 61") && error.contains("`arguments` are no JSON object"),
        "{error}"
    );
}
