use rase_sdk::{
    Info, Instance, Source, Verdict,
    environment::{Action, Environment, Observation, Tool, json},
};

rase_sdk::export_environments!(MyTask);

pub struct MyTask;

impl Environment for MyTask {
    /// The safe's code, and whether the safe is open. Any type that serde can write will do.
    type State = (String, bool);

    fn describe() -> Info {
        Info::new("my-task", "contributed", "Open a safe whose code is written down backwards")
    }

    fn generate(source: &mut Source) -> Instance<Self::State> {
        let code = source.pick_several(&Vec::from_iter('1'..='9'), source.by_level(3, 4, 6));
        let prompt = format!("Read the note, and open safe {}.", source.number(10_000..=99_999));
        Instance::new(prompt, (String::from_iter(code), false))
    }

    fn tools(_: &Self::State) -> Vec<Tool> {
        let enter = Tool::new("enter", "Enter the code. There is one try.").text("code");
        vec![Tool::new("read_note", "Show the note."), enter]
    }

    fn step((code, is_open): &mut Self::State, action: &Action) -> Observation {
        *is_open = action.text("code") == code;
        match action.tool() {
            Some("enter") => Observation::last(if *is_open { "It opens." } else { "It is shut." }),
            Some(_) => Observation::new(String::from_iter(code.chars().rev())),
            None => Observation::new("Nothing happens. Call a tool."),
        }
    }

    fn verdict((_, is_open): &Self::State) -> Verdict {
        let lesson = "The safe is shut. The note has the code written backwards.";
        let score = f64::from(*is_open);
        Verdict::scored(score, if *is_open { "Right." } else { lesson }).dimension("correct", score)
    }

    fn oracle((code, _): &Self::State) -> Vec<Action> {
        vec![Action::call("read_note", json!({})), Action::call("enter", json!({ "code": code }))]
    }
}

#[test]
fn the_oracle_succeeds_and_reading_alone_does_not() {
    let start = MyTask::generate(&mut Source::drawn(1, rase_sdk::Level::Medium)).key;
    let actions = MyTask::oracle(&start);
    assert!(MyTask::play(start.clone(), &actions).success);
    assert!(!MyTask::play(start, &actions[..1]).success);
}
