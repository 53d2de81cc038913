//! The scorer `python-tests`. It is a component apart from the other scorers, so that they need
//! no Python.

mod source;

use rase_answers::{defines, indented, python_code};
use rase_sdk::{
    Config, Info, Instance, Samples, Source, Task, Verdict,
    exec::{Failure, Program},
};
use serde::{Deserialize, Serialize};

use self::source::{ends_open, plain_imports, tested_function, without_demo};

rase_sdk::export_tasks!(PythonTests);

const SETUP_FIELDS: [&str; 2] = ["test_imports", "test_setup_code"];
const SOLUTION_FIELDS: [&str; 2] = ["canonical_solution", "code"];

pub struct PythonTests;

#[derive(Serialize, Deserialize)]
pub struct Exercise {
    /// Python that ends with the function's signature and docstring, if the row's prompt is that.
    stub: Option<String>,
    function: String,
    tests: String,
    solution: Option<String>,
}

impl Exercise {
    /// The stub's imports and helpers, as a whole module.
    fn prelude(&self) -> String {
        let closed =
            |stub: &String| format!("{stub}\n{}", if ends_open(stub) { "    pass\n" } else { "" });
        self.stub.as_ref().map(closed).unwrap_or_default()
    }

    fn whole(&self, code: &str) -> String {
        match &self.stub {
            Some(stub) if !defines(code, &self.function) => format!("{stub}\n{}", indented(code)),
            _ => code.to_owned(),
        }
    }

    /// The error says whether the code loaded.
    fn run(&self, code: &str) -> Result<(), (bool, Failure)> {
        let Self { function, tests, .. } = self;
        let prelude = self.prelude();
        let load = |code: &str| {
            let program = Program::new(None);
            // Loaded apart, so that a traceback counts the answer's own lines.
            if defines(code, function) {
                program.load(&prelude).value?;
            }
            program.load(&self.whole(code)).value.map(|_| program)
        };
        let loaded =
            load(code).or_else(|failure| without_demo(code, function).map_or(Err(failure), load));
        let program = loaded.map_err(|failure| (false, failure))?;
        // The tests take the helpers from the row, and from the answer only its plain imports.
        let check = if defines(tests, "check") { "check(__candidate__)" } else { "" };
        let imports = plain_imports(code, &format!("{prelude}\n{tests}"));
        let tests = format!("{prelude}\n{imports}{function} = __candidate__\n{tests}\n{check}\n");
        program.test(&tests, function).value.map(drop).map_err(|failure| (true, failure))
    }
}

impl Task for PythonTests {
    type Key = Exercise;

    fn describe() -> Info {
        Info::new("python-tests", "scorers", "The answer's Python passes the row's tests")
            .version("2")
            .max_reply_tokens(768)
            .reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Exercise>, String> {
        let (text, target) = (source.field("input")?, source.field("target")?);
        let asserts = lines_of(target);
        let setup =
            SETUP_FIELDS.iter().filter_map(|name| source.field(name).ok()).flat_map(lines_of);
        let tests = Vec::from_iter(setup.chain(asserts.clone())).join("\n");
        let solution =
            SOLUTION_FIELDS.iter().find_map(|name| source.field(name).ok()).map(str::to_owned);
        let named = source.field("entry_point").ok().map(|name| name.trim().to_owned());
        // Nothing else says how such a function is called. The other tests stay unseen.
        let example = match asserts.as_slice() {
            [first, _, ..] if named.is_none() => format!(" For example:\n\n{first}"),
            _ => String::new(),
        };
        let function = named.or_else(|| tested_function(&tests, solution.as_deref()));
        let function = function.ok_or("no `entry_point` names the function that its tests call")?;
        if function.is_empty() || !function.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err("its `entry_point` is not the name of a function".to_owned());
        }
        if !defines(&tests, "check") && !tests.contains(&function) {
            return Err(format!("its tests neither define `check` nor call `{function}`"));
        }
        let stub = defines(text, &function).then(|| text.to_owned());
        let prompt = match &stub {
            Some(stub) => format!(
                "Complete this function. Reply with all of it, in one Python code block.\n\n\
                 ```python\n{stub}\n```"
            ),
            None => format!(
                "{text}\n\nReply with a function named {function}, in one Python code block.{example}"
            ),
        };
        Ok(Instance::new(prompt, Exercise { stub, function, tests, solution }))
    }

    fn evaluate(instance: &Instance<Exercise>, answer: &str, _: &Config) -> Verdict {
        let exercise = &instance.key;
        let code = python_code(answer, &exercise.function);
        let ran = (!code.trim().is_empty()).then(|| exercise.run(&code));
        let verdict = match ran {
            None => Verdict::malformed("The reply holds no code."),
            Some(Ok(())) => Verdict::scored(1.0, "Right.").dimension("correct", 1.0),
            Some(Err((true, failure))) => {
                Verdict::scored(0.0, format!("A test failed: {}", failure.message))
            }
            Some(Err((false, failure))) => {
                Verdict::malformed(format!("The code did not load: {}", failure.message))
            }
        };
        let expected = exercise.solution.as_ref().map(|body| fenced(&exercise.whole(body)));
        Verdict { expected, ..verdict }
    }

    fn samples(instance: &Instance<Exercise>) -> Samples {
        let exercise = &instance.key;
        let forms = |body: &String| [body.clone(), fenced(&exercise.whole(body))];
        Samples {
            good: exercise.solution.iter().flat_map(forms).collect(),
            bad: vec![format!(
                "def {}(*arguments):\n    raise NotImplementedError",
                exercise.function
            )],
        }
    }
}

/// The items of a JSON list of statements, or else the text itself.
fn lines_of(text: &str) -> Vec<String> {
    serde_json::from_str(text).unwrap_or_else(|_| vec![text.to_owned()])
}

fn fenced(code: &str) -> String {
    format!("```python\n{}\n```", code.trim_end())
}
