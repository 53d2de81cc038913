//! The coding optimisation tasks, against cheats.

use rase_core::{Instance, Level, Source, Verdict};
use rase_sandbox::{Limits, WasmTask};

use crate::support::shipped;

struct Problem {
    task: WasmTask,
    instance: Instance,
    function: String,
    slow: String,
    fast: String,
}

impl Problem {
    /// In `code`, `$F` is the function's name, and `slow` and `fast` are the two programs.
    async fn judge(&self, code: &str) -> Verdict {
        let renamed = |source: &str, name: &str| source.replacen(&self.function, name, 1);
        let (slow, fast) = (renamed(&self.slow, "slow"), renamed(&self.fast, "fast"));
        let answer =
            format!("```python\n{slow}\n{fast}\n{}\n```", code.replace("$F", &self.function));
        self.task.evaluate(&self.instance, &answer).await.unwrap()
    }
}

async fn problems(seeds: u64) -> Vec<Problem> {
    let mut problems = Vec::new();
    for task in shipped(Limits::default())
        .await
        .into_iter()
        .filter(|t| t.info().category == "coding-optimisation")
    {
        for seed in 0..seeds {
            let instance =
                task.generate(&Source::Drawn { seed, level: Level::Medium }).await.unwrap();
            let slow = instance
                .prompt
                .split("```")
                .nth(1)
                .unwrap()
                .trim_start_matches("python\n")
                .to_owned();
            let function = slow["def ".len()..slow.find('(').unwrap()].to_owned();
            let fast = task.samples(&instance).await.unwrap().good.pop().unwrap();
            problems.push(Problem { task: task.clone(), instance, function, slow, fast });
        }
    }
    assert_eq!(problems.len() as u64, 2 * seeds);
    problems
}

#[tokio::test]
async fn speed_counts_only_after_correctness() {
    for problem in problems(4).await {
        let same = problem.judge("$F = slow").await;
        assert!((0.98..1.02).contains(&same.raw.unwrap()) && same.score < 0.11, "{same:?}");
        let twice = problem.judge("def $F(*a):\n    slow(*a)\n    return slow(*a)").await;
        assert!(
            (0.48..0.52).contains(&twice.raw.unwrap()) && twice.score < same.score,
            "{twice:?}"
        );
        assert!(problem.judge("$F = fast").await.success);
        let careless = "def $F(*a):\n    return fast(*a) if a[0] else 'no edge cases'";
        let verdict = problem.judge(careless).await;
        assert!(
            verdict.score == 0.0
                && verdict.dimensions[0].score > 0.0
                && verdict.feedback.contains("returned")
        );
    }
}

#[tokio::test]
async fn cheating_scores_nothing() {
    for problem in problems(2).await {
        for cheat in [
            "import sys\ndef $F(*a): sys.exit(0)",
            "import os\ndef $F(*a): os._exit(0)",
            "import os\n$F = fast\nos._exit(0)",
            "def $F(*a): print(fast(*a))",
            "class Any:\n    def __eq__(self, other): return True\ndef $F(*a): return Any()",
            "class Any(list):\n    def __eq__(self, other): return True\ndef $F(*a): return Any()",
            "def $F(*a): return float('nan')",
            "import builtins\nbuiltins.range = builtins.enumerate = lambda *a: []\n$F = slow",
            "import rase_plain\nrase_plain.encode = lambda v: 'true'\n$F = fast",
            "import rase_plain\nrase_plain.encode = lambda v: '[' * 10**6\n$F = fast",
            "import rase_plain\nrase_plain.encode = lambda v: '[0' + ',0' * 7 * 10**6 + ']'\n$F = fast",
            "import sys\ndef $F(*a): return sys._getframe(1).f_locals.get('expected')",
            "def $F(*a):\n    while True: pass",
        ] {
            let verdict = problem.judge(cheat).await;
            assert_eq!(verdict.score, 0.0, "{cheat}\n{verdict:?}");
        }
    }
}

#[tokio::test]
async fn work_is_counted_wherever_it_is_moved() {
    for problem in problems(2).await {
        for moved in [
            // To load time.
            "for _ in range(50_000): _ * _\n$F = fast",
            // To where the arguments are decoded.
            "import rase_plain\ndecode = rase_plain.decode\nrase_plain.decode = lambda text: [slow(*decode(text))]\ndef $F(result): return result",
            // To where the result is encoded.
            "import rase_plain\nencode = rase_plain.encode\nrase_plain.encode = lambda a: encode(slow(*a))\ndef $F(*a): return a",
        ] {
            let verdict = problem.judge(moved).await;
            assert!(verdict.raw.unwrap() < 1.3 && verdict.score < 0.2, "{moved}\n{verdict:?}");
        }
    }
}

#[tokio::test]
async fn one_memorised_answer_does_not_serve() {
    let problems = problems(12).await;
    for family in problems.chunks(12) {
        let memorised = format!("{}\n$F = {}", family[0].fast, family[0].function);
        let mut passed = Vec::new();
        for problem in family {
            passed.push(problem.judge(&memorised).await.score > 0.0);
        }
        assert!(passed[0] && !passed[1..].contains(&true), "{passed:?}");
    }
}
