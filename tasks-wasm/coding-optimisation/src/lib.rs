//! Coding optimisation: make a slow program fast, without changing what it returns.

mod judge;
mod squares;
mod window;

use std::marker::PhantomData;

use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict, exec::Value};

rase_sdk::export_tasks!(Optimise<squares::Squares>, Optimise<window::Window>);

/// One slow program, with all that is needed to judge a faster one.
pub struct Problem {
    function: &'static str,
    slow: String,
    fast: String,
    /// Arguments that are large enough for the algorithm to matter.
    workload: Vec<Value>,
    /// Small arguments, with every edge case among them.
    cases: Vec<Vec<Value>>,
}

pub trait Family {
    const ID: &str;
    const SUMMARY: &str;

    fn problem(source: &mut Source) -> Problem;
}

pub struct Optimise<F>(PhantomData<F>);

/// A seed and a level. The problem is drawn again from them, which keeps journals small.
type Key = (u64, usize);

fn problem<F: Family>(&(seed, level): &Key) -> Problem {
    F::problem(&mut Source::drawn(seed, [Level::Easy, Level::Medium, Level::Hard][level]))
}

fn fenced(code: &str) -> String {
    format!("```python\n{code}\n```")
}

fn integers(source: &mut Source, count: usize, largest: i64) -> Value {
    (0..count).map(|_| source.number(-largest..=largest)).collect()
}

impl<F: Family> Task for Optimise<F> {
    type Key = Key;

    fn describe() -> Info {
        Info::new(F::ID, "coding-optimisation", F::SUMMARY)
            .dimensions(&["correctness", "speed"])
            .max_reply_tokens(640)
    }

    fn generate(source: &mut Source) -> Result<Instance<Key>, String> {
        let key = (source.number(0..=i64::MAX) as u64, source.by_level(0, 1, 2));
        let prompt = format!(
            "Make this function at least ten times faster on inputs of several hundred integers, or \
             as large a number. It must keep its name, and return the same as now for every such \
             input, edge cases included. Only the standard library is there. Reply with the whole \
             function, in one Python code block.\n\n{}",
            fenced(&problem::<F>(&key).slow)
        );
        Ok(Instance::new(prompt, key))
    }

    fn evaluate(instance: &Instance<Key>, answer: &str, _: &Config) -> Verdict {
        let problem = problem::<F>(&instance.key);
        judge::judge(&problem, answer).expecting(fenced(&problem.fast))
    }

    fn samples(instance: &Instance<Key>) -> Samples {
        let Problem { function, slow, fast, .. } = problem::<F>(&instance.key);
        let demo = format!("if __name__ == \"__main__\":\n    print({function}())");
        Samples {
            good: vec![
                format!(
                    "It repeats work.\n{}\nThis takes one pass.",
                    fenced(&format!("{fast}\n\n{demo}"))
                ),
                fast,
            ],
            bad: vec![
                fenced(&slow),
                fenced(&format!("def {function}(*arguments):\n    return 0")),
                "Use a better algorithm.".to_owned(),
            ],
        }
    }
}
