//! The final number of the answer equals that of the target.

use rase_answers::{final_number, show_number, without_echo};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

pub struct Number;

#[derive(Serialize, Deserialize)]
pub struct Target {
    value: f64,
    /// As the row has it, which may be a whole worked solution.
    text: String,
}

impl Task for Number {
    type Key = Target;

    fn describe() -> Info {
        Info::new("number", "scorers", "The final number equals the target's").reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Target>, String> {
        let text = source.field("target")?.trim().to_owned();
        let value = final_number(&text, "").ok_or("the target holds no single number")?;
        Ok(Instance::new(source.field("input")?, Target { value, text }))
    }

    fn evaluate(instance: &Instance<Target>, answer: &str, _: &Config) -> Verdict {
        let given = final_number(&without_echo(answer, &instance.prompt), &instance.prompt);
        Verdict::against(&show_number(instance.key.value), given.map(show_number).as_deref())
            .expecting(&instance.key.text)
    }

    fn samples(instance: &Instance<Target>) -> Samples {
        let right = show_number(instance.key.value);
        let wrong = show_number(instance.key.value.abs() * 2.0 + 1.0);
        Samples {
            good: vec![format!("That took 2 steps, so the answer is {right}."), right],
            bad: vec![format!("The answer is {wrong}."), wrong],
        }
    }
}
