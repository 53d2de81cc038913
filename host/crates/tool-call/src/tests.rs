use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{Tool, ToolCall, find_calls};

fn tools() -> Vec<Tool> {
    let tool = |name, properties: Value, required: &[&str]| {
        let parameters = json!({"properties": properties, "required": required});
        Tool::from_json(&json!({"name": name, "description": "Do it.", "parameters": parameters}))
    };
    let look_up = json!({"order": {"type": "string"}, "page": {"type": "integer"}});
    let pay = json!({"how": {"type": "string", "enum": ["cash", "card"]}});
    let all = [
        tool("look_up", look_up, &["order"]),
        tool("pay", pay, &["how"]),
        tool("any", json!({}), &[]),
    ];
    all.into_iter().flatten().collect()
}

fn read(reply: &str) -> Vec<String> {
    let shown = |call: Result<ToolCall, String>| {
        call.map_or_else(|name| name + "?", |call| call.to_string())
    };
    find_calls(reply, &tools()).into_iter().map(|found| shown(found.call)).collect()
}

#[test]
fn a_call_is_read_however_a_model_writes_it() {
    for reply in [
        r#"look_up(order="17")"#,
        "look_up('17')",
        "look_up(17)",
        "look_up( order: 17, )",
        r#"look_up({"order": "17"})"#,
        "functions.look_up(order='17')",
        "```python\nlook_up(order=\"17\")\n```",
        "I will call `look_up(order=\"17\")` now.",
        "First look_up(order) is needed.\n1. look_up(\"17\")",
        r#"<tool_call>[{"name": "look_up", "arguments": {"order": 17}}]</tool_call>"#,
        r#"{"type": "function", "function": {"name": "look_up", "arguments": "{\"order\": \"17\"}"}}"#,
    ] {
        assert_eq!(read(reply), [r#"look_up(order="17")"#], "{reply}");
    }
    assert_eq!(
        read("look_up('a', '2')\npay(cash)"),
        [r#"look_up(order="a", page=2)"#, r#"pay(how="cash")"#]
    );
    assert_eq!(read("look_up(12:30)"), [r#"look_up(order="12:30")"#]);
}

#[test]
fn code_keeps_its_docstring_and_its_backslashes() {
    let code = "def f():\n    \"\"\"Say.\"\"\"\n    return pay('\\d')\n";
    let found = find_calls(&format!("look_up(order=\"\"\"{code}\"\"\")"), &tools());
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].call.as_ref().unwrap().arguments["order"], code);
}

#[test]
fn prose_and_code_hold_no_call_and_a_broken_call_is_named() {
    for reply in [
        "",
        "Your order (17) is late.",
        "```python\nprint(1)\n```",
        "def f(): pass\nf()",
        r#"{"name": "Ann"}"#,
    ] {
        assert_eq!(read(reply), [""; 0], "{reply}");
    }
    assert_eq!(read(r#"look_up(order="17"#), ["look_up?"]);
    assert_eq!(read("pay('cash', 'twice')"), ["pay?"]);
    assert_eq!(read("cancel(order=17)"), ["cancel(order=17)"]);
    assert_eq!(read(&format!("any({}", "[".repeat(100_000))), ["any?"]);
}

#[test]
fn a_tool_says_what_is_wrong_with_its_arguments() {
    let objection =
        |tool: usize, arguments: Value| tools()[tool].objection(arguments.as_object().unwrap());
    assert_eq!(objection(0, json!({"order": "1"})), None);
    assert_eq!(objection(0, json!({})).unwrap(), "`order` is missing");
    assert_eq!(objection(0, json!({"id": 1})).unwrap(), "look_up takes no `id`");
    assert_eq!(
        objection(0, json!({"order": "1", "page": 1.5})).unwrap(),
        r#"`page` must be of type "integer""#
    );
    assert_eq!(
        objection(1, json!({"how": "later"})).unwrap(),
        r#"`how` must be one of "cash", "card""#
    );
    assert_eq!(
        tools()[0].to_string(),
        "look_up(order=\"...\", page=...) - Do it.\n  page: optional; integer"
    );
}

const AWKWARD_TEXT: &str = r#"(any\(|"""|[a-z"'\\\n(){}\[\],:= é]){0,12}"#;

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        AWKWARD_TEXT.prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((AWKWARD_TEXT, inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn a_written_call_reads_back(arguments in prop::collection::vec((AWKWARD_TEXT, values()), 0..4)) {
        let call = ToolCall { name: "any".to_owned(), arguments: arguments.into_iter().collect() };
        let found = find_calls(&format!("Next:\n{call}"), &tools());
        prop_assert_eq!(Vec::from_iter(found.into_iter().map(|found| found.call)), [Ok(call)]);
    }

    #[test]
    fn every_call_starts_inside_its_reply(reply in r#"(look_up\(|pay\(|\{"name"|"""|\PC|[\n"'\\(){}\[\],:=]){0,30}"#) {
        for found in find_calls(&reply, &tools()) {
            prop_assert!(found.start < reply.len() && reply.is_char_boundary(found.start));
        }
    }
}
