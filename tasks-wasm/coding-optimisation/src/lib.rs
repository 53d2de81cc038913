//! Coding optimisation: make a slow program fast, without changing what it returns.

mod judge;
mod squares;
mod unseen;
mod vectorise;
mod window;

use std::marker::PhantomData;

use rase_sdk::{
    Config, Info, Instance, Level, Samples, Source, Task, Verdict,
    exec::{Value, json},
};

use self::judge::Timing;

rase_sdk::export_tasks!(
    Optimise<squares::Squares>,
    Optimise<window::Window>,
    Optimise<unseen::Unseen>,
    Optimise<vectorise::Vectorise>
);

const BETTER_ALGORITHM: &str =
    "Replace the inner loop with a formula, or with totals that are kept up to date.";
const REMEMBERING: &str =
    "Its callers pass the same large input many times in a row, so remember the last result.";
/// This makes `{function}` remember its last result, for a workload of repeated calls.
const CACHING: &str = "

_last = [None, None]

def {function}(*arguments):
    if _last[0] != arguments:
        _last[:] = arguments, _compute(*arguments)
    return _last[1]";

/// One slow program, with all that is needed to judge a faster one.
pub struct Problem {
    function: &'static str,
    slow: String,
    /// The reference solution, whose speed earns full marks.
    fast: String,
    /// Arguments that are large enough for the algorithm to matter.
    workload: Vec<Value>,
    /// Small arguments, with every edge case among them.
    cases: Vec<Vec<Value>>,
}

pub trait Family {
    const ID: &str;
    const SUMMARY: &str;
    /// Whether the family is kept for testing transfer.
    const IS_TRANSFER: bool = false;
    const NEEDS_NUMPY: bool = false;
    /// How speed is measured at each level.
    const TIMINGS: [Timing; 3] = [
        Timing { calls: 1, tolerance: 4.0, advice: BETTER_ALGORITHM },
        Timing { calls: 1, tolerance: 3.0, advice: BETTER_ALGORITHM },
        Timing { calls: 8, tolerance: 1.3, advice: REMEMBERING },
    ];

    fn problem(source: &mut Source) -> Problem;
}

pub struct Optimise<F>(PhantomData<F>);

/// A seed and a level. The problem is drawn again from them, which keeps journals small.
type Key = (u64, usize);

fn problem<F: Family>(&(seed, level): &Key) -> Problem {
    let source = &mut Source::drawn(seed, [Level::Easy, Level::Medium, Level::Hard][level]);
    let mut problem = F::problem(source);
    if F::TIMINGS[level].calls > 1 {
        let Problem { function, fast, .. } = &problem;
        problem.fast =
            fast.replacen(function, "_compute", 1) + &CACHING.replace("{function}", function);
    }
    problem
}

fn fenced(code: &str) -> String {
    format!("```python\n{code}\n```")
}

fn integers(source: &mut Source, count: usize, largest: i64) -> Value {
    (0..count).map(|_| source.number(-largest..=largest)).collect()
}

/// Every value that a program's constant can be, so that an off-by-one comparison shows.
fn every_constant() -> Value {
    (-65..=65).collect()
}

/// Small cases for a function of one list.
fn lists(source: &mut Source) -> Vec<Vec<Value>> {
    let drawn = [0, 1, 2, 5, 9, 20].map(|count| integers(source, count, 100));
    drawn
        .into_iter()
        .chain([json!([41, 41, -41, 0, 41]), every_constant()])
        .map(|list| vec![list])
        .collect()
}

impl<F: Family> Task for Optimise<F> {
    type Key = Key;

    fn describe() -> Info {
        let info = match F::IS_TRANSFER {
            _ if F::NEEDS_NUMPY => {
                Info::new(F::ID, "coding-optimisation", F::SUMMARY).optional().scientific()
            }
            true => Info::new(F::ID, "coding-transfer", F::SUMMARY).optional(),
            false => Info::new(F::ID, "coding-optimisation", F::SUMMARY).version("2"),
        };
        info.dimensions(&["correctness", "speed"]).max_reply_tokens(1024)
    }

    fn generate(source: &mut Source) -> Result<Instance<Key>, String> {
        let key = (source.number(0..=i64::MAX) as u64, source.by_level(0, 1, 2));
        let habit = match F::TIMINGS[key.1].calls {
            1 => "",
            _ => " Its callers have a habit, which only feedback reveals.",
        };
        let packages =
            if F::NEEDS_NUMPY { "Use numpy." } else { "Only the standard library is there." };
        let prompt = format!(
            "Make this function as fast as you can on inputs of several hundred integers, or \
             as large a number. It must keep its name, and return the same as now for every such \
             input, edge cases included. {packages}{habit} Reply with the whole \
             function, in one Python code block.\n\n{}",
            fenced(&problem::<F>(&key).slow)
        );
        Ok(Instance::new(prompt, key))
    }

    fn evaluate(instance: &Instance<Key>, answer: &str, _: &Config) -> Verdict {
        let problem = problem::<F>(&instance.key);
        judge::judge(&problem, answer, F::TIMINGS[instance.key.1]).expecting(fenced(&problem.fast))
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
