//! Public data sets' shapes are read as they are, and a doubtful guess is refused.

use std::sync::Arc;

use parquet::{
    basic::Compression,
    data_type::{ByteArray, ByteArrayType},
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};
use serde_json::{Value, json};

use crate::support::{Desktop, failure, stderr};

/// Scores one answer to each row of `contents`. Returns the result, and what was said of the file.
fn score(
    name: &str,
    contents: impl AsRef<[u8]>,
    answers: &[&str],
    flags: &[&str],
) -> (Value, String) {
    let desktop = Desktop::new();
    let responses = answers.iter().map(|answer| format!("{}\n", json!({ "response": answer })));
    desktop.write(name, contents).write("responses", String::from_iter(responses));
    let mut command = desktop.command(&format!("score --data {name} --responses responses --json"));
    let output = command.args(flags).output().unwrap();
    (serde_json::from_slice(&output.stdout).unwrap_or_default(), stderr(&output))
}

fn chat(turns: &[(&str, &str)]) -> Value {
    turns.iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}

#[test]
fn each_shape_gets_its_input_and_its_scorer() {
    let asked = [("system", "Be brief."), ("user", "Red planet?")];
    let options = json!([{"label": "1", "text": "neon"}, {"label": "2", "text": "tin"}]);
    let qas = json!([{"question": "How many?", "answers": [{"text": "nine", "answer_start": 0}]}]);
    for (row, input, scorer, [right, wrong]) in [
        (
            json!({"messages": chat(&[asked[0], asked[1], ("assistant", "Mars")])}),
            "Be brief. Red planet? →",
            "exact",
            ["Mars", "Io"],
        ),
        (
            json!({"input": chat(&asked), "ideal": ["Mars", "Ares"]}),
            "Be brief. Red planet? →",
            "exact",
            ["Ares", "Io"],
        ),
        (
            json!({"question": {"stem": "Metal?", "choices": options}, "answerKey": "2"}),
            "Metal? (A) neon (B) tin →",
            "choice",
            ["(B) tin", "A"],
        ),
        (
            json!({"input": "Cold?", "target": "No, as it burns.", "target_scores": {"Yes": 0, "No": 1}}),
            "Cold? (A) Yes (B) No →",
            "choice",
            ["No", "Yes"],
        ),
        (
            json!({"title": "Pond", "paragraphs": [{"context": "Nine carp.", "qas": qas}]}),
            "Nine carp. How many? →",
            "f1",
            ["nine", "ten"],
        ),
        (json!(["wake me at 6", "alarm"]), "wake me at 6 →", "exact", ["alarm", "weather"]),
        (
            json!({"Body": "I have 3.", "Question": "Double?", "Answer": 6}),
            "I have 3. Double? →",
            "number",
            ["6", "3"],
        ),
        (
            json!({"Category": "Space", "Question": "Red?", "Best Answer": "Mars"}),
            "Red? →",
            "exact",
            ["Mars", "Space"],
        ),
        (
            json!({"question": "2 × 3?", "solution": ["We add."], "final_answer": ["6"]}),
            "2 × 3? →",
            "number",
            [r"\boxed{6}", "5"],
        ),
        (
            json!({"question": "Metal?", "options": ["neon", "tin"], "label": "B", "answer": null}),
            "(B) tin →",
            "choice",
            ["B", "A"],
        ),
        (
            json!({"problem": "Red?", "question": "Red?", "options": null, "answer": "Mars"}),
            "Red? →",
            "exact",
            ["Mars", "Io"],
        ),
        (
            json!({"text": "new card, new pin", "label": ["card", "pin"]}),
            "new pin →",
            "set",
            ["pin, card", "pin"],
        ),
        (
            json!({"question": "Legs?", "__Expected": "icontains:eight"}),
            "Legs? → eight",
            "contains",
            ["It has Eight.", "Six"],
        ),
        (
            json!({"question": "6 × 7?", "answer": "042"}),
            "6 × 7? →",
            "number",
            [r"\boxed{42}", "4"],
        ),
        (
            json!({"question": "Chance?", "answer": r"\dfrac{1}{6}"}),
            "Chance? →",
            "math",
            [r"\boxed{\frac16}", "6"],
        ),
        (
            json!({"problem": "Area?", "solution": r"Both sides give $\boxed{12}$ in all, as we see here."}),
            "Area? →",
            "math",
            [r"\boxed{12}", "7"],
        ),
    ] {
        let (result, said) = score("rows.jsonl", format!("{row}\n{row}\n"), &[right, wrong], &[]);
        assert_eq!(result["scorer"], scorer, "{said}");
        assert_eq!(result["scores"], json!([1.0, 0.0]), "{said}");
        assert!(said.contains(input), "{said}");
    }
}

#[test]
fn a_file_with_no_header_may_have_options_and_a_prompt_of_numbers() {
    let prompt = ["--no-header", "--prompt", "{1} A. {2} B. {3}", "--target-field", "4"];
    for flags in [
        &["--no-header"][..],
        &["--no-header", "--input-field", "1", "--target-field", "4"],
        &prompt,
    ] {
        let (result, said) =
            score("rows.csv", "Metal?,neon,tin,B\nFruit?,pear,leek,A\n", &["tin", "leek"], flags);
        assert_eq!(result["scores"], json!([1.0, 0.0]), "{said}");
    }
}

#[test]
fn pythons_nan_is_empty_and_the_word_in_a_text_stays() {
    let row =
        r#"{"question": "Is \"NaN\" a number?", "answer": "NaN", "weight": NaN, "low": -Infinity}"#;
    let (result, said) = score("rows.jsonl", row, &["NaN"], &[]);
    assert_eq!(result["scores"], json!([1.0]), "{said}");
}

#[test]
fn a_doubtful_guess_shows_both_columns_and_its_remedies_work() {
    let clashing =
        "setting,question,answer\nI have one jar,How many?,1\nI have two jars,How many?,2\n";
    for (rows, shown, remedies) in [
        (
            "question,category,True Answer\nOne?,maths,1\nTwo?,maths,2\n",
            r#"the target may be `category` ("maths") or `True Answer` ("1")"#,
            &[["--target-field", "True Answer"]][..],
        ),
        (
            "hypothesis,text,label\nIt rains.,Wet.,1\nIt snows.,Dry.,2\n",
            r#"the input may need `hypothesis` ("It rains.") beside `text` ("Wet.")"#,
            &[["--prompt", r"{hypothesis}\n\n{text}"], ["--input-field", "text"]],
        ),
        (clashing, "the input may need `setting`", &[["--prompt", r"{setting}\n\n{question}"]]),
    ] {
        let (_, said) = score("rows.csv", rows, &["1", "2"], &[]);
        assert!(said.contains(shown), "{said}");
        for [flag, value] in remedies {
            assert!(said.contains(flag), "{said}");
            assert_eq!(score("rows.csv", rows, &["1", "2"], &[flag, value]).0["mean"], 1.0);
        }
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    for (name, contents, wanted) in [
        ("tests.yaml", "- vars:\n    question: Legs?\n", "is YAML, which is not read"),
        (
            "rows.csv",
            "question,__expected\nLegs?,llm-rubric: is polite\n",
            "no scorer makes the test `llm-rubric`",
        ),
        (
            "rows.csv",
            "question,__expected\nLegs?,contains:8\nEyes?,8\n",
            "line 3: this row's test is `equals`",
        ),
        ("rows.parquet", "PAR1 and nothing more", "is a Parquet file that cannot be read"),
    ] {
        let (_, said) = score(name, contents, &["8"], &[]);
        assert!(said.contains(wanted), "{said}");
    }
}

#[test]
fn parquet_is_read_in_its_usual_compressions() {
    let schema = "message rows { required binary question (UTF8); required binary answer (UTF8); }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    for compression in [Compression::SNAPPY, Compression::GZIP(Default::default())] {
        let properties = Arc::new(WriterProperties::builder().set_compression(compression).build());
        let mut file = SerializedFileWriter::new(Vec::new(), schema.clone(), properties).unwrap();
        let mut group = file.next_row_group().unwrap();
        for cells in [["Red planet?", "Größte?"], ["Mars", "Jupiter"]] {
            let mut column = group.next_column().unwrap().unwrap();
            column
                .typed::<ByteArrayType>()
                .write_batch(&cells.map(ByteArray::from), None, None)
                .unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
        let (result, said) =
            score("rows.parquet", file.into_inner().unwrap(), &["Mars", "Io"], &[]);
        assert_eq!(result["scores"], json!([1.0, 0.0]), "{said}");
    }
}

#[test]
fn braces_in_the_code_of_a_skill_with_front_matter_are_text() {
    let desktop = Desktop::new();
    let body = "Add. Log `{sum}` so:\n\n```python\nprint(f\"{question}: {total}\")\n```\n";
    desktop.write("rows.csv", "question,answer\n1 + 7?,8\n2 + 7?,9\n").write("plain.md", body);
    desktop.write("SKILL.md", format!("---\nname: add\ndescription: Adds.\n---\n{body}"));
    let run = desktop.finish(desktop.command("eval --dry-run --data rows.csv --skill SKILL.md"));
    assert!(run.text("sealed/journal.jsonl").contains("{question}: {total}"));
    let said = failure(desktop.command("eval --dry-run --data rows.csv --skill plain.md"), 2);
    assert!(said.contains("no column is named `sum`"), "{said}");
}

#[test]
fn a_skill_of_more_words_than_the_context_has_tokens_is_refused_before_any_call() {
    let desktop = Desktop::new();
    desktop.write("long.md", "Do it well, now. ".repeat(1400));
    let said = failure(desktop.command("run --dry-run --suite starter --skill long.md"), 2);
    assert!(said.contains("the skill has at least 8400 tokens"), "{said}");
    assert_eq!(desktop.any_run(), None);
}
