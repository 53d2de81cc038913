//! What a reply depends on, and what limits it.

use std::{fs, path::Path};

use rase_core::{Artifact, Finish, Request};
use rase_embedded::Embedded;
use serde_json::{Value, json};

use crate::support::{END, ask, deliver, folder_model};

#[tokio::test]
async fn reusing_a_prefix_never_changes_a_reply() {
    let mut texts = std::collections::HashSet::new();
    for family in ["llama", "qwen2"] {
        let (_root, options) = folder_model(family);
        let warm = Embedded::load(&options).await.unwrap();
        let [a, b] = ["Add them. ", "Be brief now. "].map(|words| words.repeat(30));
        let longer = format!("{a}{}", "Then check. ".repeat(12));
        for (skill, prompt) in [
            (&a, "1+1"),
            (&a, "1+2"),
            (&b, "x"),
            (&longer, "y"),
            (&b, "z"),
            (&a, "1+1"),
            (&longer, "w"),
        ] {
            let reply = ask(&warm, skill, prompt).await;
            assert_eq!(reply, ask(&Embedded::load(&options).await.unwrap(), skill, prompt).await);
            texts.insert(reply.text);
        }
    }
    assert!(texts.len() >= 6, "the replies must depend on the prompt and the family: {texts:?}");
}

#[tokio::test]
async fn a_prompt_is_never_cut_and_never_holds_a_control_token() {
    let (_root, options) = folder_model("llama");
    let model = Embedded::load(&options).await.unwrap();
    assert_eq!(ask(&model, "a", &"b".repeat(700)).await.finish, Finish::Overflow);
    let nearly_full = ask(&model, "a", &"b".repeat(695)).await;
    assert_eq!((nearly_full.finish, nearly_full.cost().tokens()), (Finish::Truncated, 700));
    assert_eq!(ask(&model, "a", END).await.prompt_tokens, 3 + END.len() as u64);
}

#[tokio::test]
async fn random_weights_write_whatever_the_schema_demands() {
    let (_root, options) = folder_model("llama");
    let model = Embedded::load(&options).await.unwrap();
    let ask = async |schema: Value, seed| {
        let plain = Request::plain(Artifact::new("Mark.").conversation(None, "x"), 80);
        deliver(&model, Request { schema: Some(schema), temperature: 2.0, ..plain }, seed).await
    };
    let properties = json!({"why": {"type": "string", "maxLength": 3}, "mark": {"enum": [1, 22]}});
    let object = json!({
        "type": "object", "properties": properties, "required": ["why", "mark"], "additionalProperties": false,
    });
    for seed in 0..4 {
        let reply = ask(object.clone(), seed).await.reply;
        let written: Value = serde_json::from_str(&reply.text).unwrap();
        assert_eq!(reply.finish, Finish::Complete);
        assert!(written["why"].as_str().unwrap().chars().count() <= 3, "{written}");
        assert!([json!(1), json!(22)].contains(&written["mark"]), "{written}");
        let label = ask(json!({"enum": ["yes", "not now"]}), seed).await.reply.text;
        assert!(["yes", "not now"].contains(&label.as_str()), "{label}");
    }
    assert_eq!(ask(json!({"type": "colour"}), 0).await.adaptations, ["no schema"]);
}

#[tokio::test]
async fn the_system_text_opens_the_first_turn_of_a_model_that_has_no_system_role() {
    let (_root, options) = folder_model("llama");
    let template = "{% for m in messages if m.role != 'system' %}{{ m.content }}{% endfor %}";
    fs::write(Path::new(&options.model).join("chat_template.jinja"), template).unwrap();
    let request = Request::plain(Artifact::new("Add up.").conversation(None, "1+1"), 1);
    let delivery = deliver(&Embedded::load(&options).await.unwrap(), request, 0).await;
    assert_eq!(delivery.reply.prompt_tokens, "Add up.1+1".len() as u64);
    assert_eq!(delivery.adaptations, ["the system text is in the first turn"]);
}

#[tokio::test]
async fn a_token_that_the_generation_config_lists_ends_the_reply() {
    let (_root, options) = folder_model("llama");
    let first = ask(&Embedded::load(&options).await.unwrap(), "a", "b").await.text.as_bytes()[0];
    let config = json!({"eos_token_id": [95, first - b' ']}).to_string();
    fs::write(Path::new(&options.model).join("generation_config.json"), config).unwrap();
    let reply = ask(&Embedded::load(&options).await.unwrap(), "a", "b").await;
    assert_eq!((reply.text.as_str(), reply.finish), ("", Finish::Complete));
}
