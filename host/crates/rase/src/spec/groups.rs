//! Every setting, declared once. A new field here is a flag, a key of `--config` and a key of an
//! experiment file.

use std::{path::PathBuf, time::Duration};

use rase_core::{Level, Runtime, ToolForm, price::RolePrice};
use rase_data::values;
use rase_record::RowShares;

use super::{
    BackendName, Capability, Gate, Key, LevelChoice, Mode,
    format::{
        choice, debate_agents, delimiter, duration, encoding, integer, number, parsed, path, rate,
        significance_level, switch, text,
    },
    macros::{keys, settings},
};

const MAX_GENERATIONS: u32 = 100_000;
const MAX_GUEST_CALLS: u32 = 256;
const ON_TASKS: &[Mode] = &[Mode::Run, Mode::Eval];

settings! {
    /// What is improved or scored.
    #[group(artifact, "What to improve or score", ON_TASKS)]
    pub struct ArtifactSpec {
        /// The skill to start from: text, a skill's folder, or Python on a program task. `eval` takes
        /// a second to compare with the first [default: a plain instruction, or the task's baseline]
        #[format(path("FILE"))]
        pub skill: Vec<PathBuf>,
        /// Python whose solve(prompt) may call the model, in place of a skill.
        #[format(path("FILE"))]
        pub harness: Vec<PathBuf>,
        /// A shell command that starts your application, or - for the program that started this
        /// one. It answers the rows with --prompts, and scores them unless --scorer is given.
        #[format(text("COMMAND"))]
        pub app: Option<String>,
        /// The application's prompts: a folder with a file for each, or a JSON object. `eval` takes
        /// a second set to compare with the first.
        #[format(path("DIR"))]
        pub prompts: Vec<PathBuf>,
        /// Python to evolve for a single problem, within its EVOLVE-BLOCK markers if it has any.
        #[format(path("FILE.py"))]
        #[only(Run)]
        pub program: Option<PathBuf>,
        /// Python whose evaluate(program_path) gives that program a number or a dict of metrics.
        #[format(path("FILE.py"))]
        #[only(Run)]
        pub evaluator: Option<PathBuf>,
        /// Skip the search, and test this file against the baseline as if a search had found it.
        #[format(path("FILE"))]
        #[only(Run)]
        pub challenger: Option<PathBuf>,
        /// Answer through majority-vote, program-of-thought or a component of your own.
        #[format(path("FILE"))]
        pub skill_module: Option<PathBuf>,
        /// The most model calls that a skill module, a harness or an episode may make for one
        /// instance [default: the module's or the environment's own number, or 3]
        #[format(integer("N", 1..=MAX_GUEST_CALLS))]
        pub calls_per_instance: Option<u32>,
        /// A fixed system prompt to send ahead of the skill.
        #[format(path("FILE"))]
        pub system: Option<PathBuf>,
        /// Send the skill's {braces} as plain text instead of filling them in.
        #[format(switch())]
        pub no_placeholders: bool,
    }
}

settings! {
    /// The settings of `improve`.
    #[group(document, "Document", &[Mode::Improve])]
    pub struct DocumentSpec {
        /// What the text is for, and who will read it.
        #[format(text("TEXT"))]
        pub intent: Option<String>,
        /// A text that new claims may be taken from.
        #[format(path("FILE"))]
        pub facts: Option<PathBuf>,
        /// Write the result here as well as in the run folder.
        #[format(path("FILE"))]
        pub out: Option<PathBuf>,
        /// Replace an existing file at --out.
        #[format(switch())]
        pub force: bool,
        /// The most rounds of revision [default: 5, or 30 with --until]
        #[format(integer("N", 0..=MAX_GENERATIONS))]
        pub loops: Option<u32>,
        /// Stop when the judge's total reaches this score, from 1 to 100.
        #[format(integer("SCORE", 1..=100))]
        pub until: Option<u32>,
        /// With --dry-run, also show what a simulated judge would give if the improver could edit
        /// its rubric.
        #[format(switch())]
        pub counterfactual: bool,
    }
}

settings! {
    /// Where a run is stored, and its seeds.
    #[group(run, "Run", Mode::ALL)]
    pub struct RunOptions {
        /// The folder that run folders are created in.
        #[format(path("DIR"))]
        pub log_dir: Option<PathBuf> = PathBuf::from("results"),
        /// The seed of the instances and the sampling.
        #[format(integer("SEED", 0..=u64::MAX))]
        pub seed: Option<u64> = 42,
        /// A separate seed for the sealed instances, so that runs with different seeds take the
        /// same test [default: --seed]
        #[format(integer("SEED", 0..=u64::MAX))]
        #[only(Run, Eval)]
        pub sealed_seed: Option<u64>,
    }
}

settings! {
    /// The tasks or rows to work on.
    #[group(tasks, "Tasks", ON_TASKS)]
    pub struct TaskSpec {
        /// A set of tasks: `rase`, `agents`, `safety`, or `starter` for small models [default: every task
        /// that is not optional]
        #[format(text("SUITE"))]
        pub suite: Option<String>,
        /// A task or a category of tasks; repeatable.
        #[format(text("ID"))]
        pub task: Vec<String>,
        /// How hard generated instances are: easy, medium, hard, or auto to try the baseline first.
        #[format(parsed("LEVEL", str::parse))]
        pub level: Option<LevelChoice> = LevelChoice::Fixed(Level::Medium),
        /// Your own rows, as CSV, TSV, JSON Lines, JSON, xlsx or a MolP2SBench release.
        #[format(path("PATH"))]
        pub data: Option<PathBuf>,
        /// Your own test rows, in place of a share of --data.
        #[format(path("FILE"))]
        pub sealed_data: Option<PathBuf>,
        /// Your own validation rows for the gate, in place of a share of --data.
        #[format(path("FILE"))]
        pub held_out_data: Option<PathBuf>,
        /// The percentages of --data for training, the gate and the sealed test [default: 60/0/40,
        /// or 60/15/25 from 600 rows]
        #[format(parsed("SHARES", str::parse))]
        #[only(Run)]
        pub split: Option<RowShares>,
        /// How many instances to score [default: every row, or 100 generated instances]
        #[format(integer("N", 1..=1_000_000))]
        #[only(Eval)]
        pub instances: Option<u32>,
        /// Leave out the rows that the run in this folder used for training or for its gate.
        #[format(path("DIR"))]
        #[only(Eval)]
        pub unseen_by: Option<PathBuf>,
    }
}

/// The keys of [`rase_data::RowOptions`].
pub(super) fn row_keys() -> Vec<Key> {
    keys! {
        #[group(rows, "Reading --data", ON_TASKS)]
        /// How answers are scored: exact, number, choice, contains, f1, json, regex, python-tests,
        /// judge, or a .py file that defines score(row, answer) [default: chosen from the targets]
        #[format(text("ID"))]
        scorer,
        /// The column that holds each input [default: found by its name]
        #[format(text("NAME"))]
        input_field,
        /// The column that holds each right answer [default: found by its name]
        #[format(text("NAME"))]
        target_field,
        /// A template that makes the input from several columns, such as "{title}\n{body}".
        #[format(text("TEXT"))]
        prompt,
        /// Rows that agree in this column stay in one split, and count once in a test.
        #[format(text("NAME"))]
        group_field,
        /// The column to stratify and report by [default: the target, if it has few values]
        #[format(text("NAME"))]
        label_field,
        /// Skip and list the rows that lack an input or a target, or that the scorer refuses.
        #[format(switch())]
        skip_unusable,
        /// Read the first row as data, and name the columns 1, 2, 3.
        #[format(switch())]
        no_header,
        /// A workbook's sheet, or the key of a JSON object's rows [default: the only one that fits]
        #[format(text("NAME"))]
        sheet,
        /// The character between cells, or `tab` [default: detected]
        #[format(delimiter())]
        delimiter,
        /// The file's text encoding [default: by its byte-order mark, else UTF-8 or Windows-1252]
        #[format(encoding())]
        encoding,
        /// The decimal mark of numeric targets [default: detected]
        #[format(choice("MARK"))]
        decimal,
        /// Whether targets number the options from 0 or from 1 [default: detected]
        #[format(integer("N", 0..=1))]
        first_option,
        /// The property to take from a MolP2SBench release.
        #[format(text("NAME"))]
        property,
    }
}

settings! {
    /// The model judge, which `improve` and the `judge` scorer use.
    #[group(judge, "Judge", Mode::ALL)]
    pub struct JudgeSpec {
        /// The judge's rubric: an id from `rase-host lenses`, or a .toml file. `improve` needs one,
        /// and `--scorer judge` has a general one by default.
        #[format(path("FILE"))]
        pub lens: Option<PathBuf>,
        /// How often the judge is asked for each mark, of which the median counts.
        #[format(integer("N", 1..=25))]
        pub judge_samples: Option<u32> = 1,
        /// Let a task from --plugins use this capability.
        #[format(choice("CAPABILITY"))]
        #[only(Run, Eval)]
        pub grant: Vec<Capability>,
    }
}

settings! {
    /// The solver's model, and how it is reached. The other roles have the same by default.
    #[group(model, "Model", Mode::ALL)]
    pub struct ModelSpec {
        /// What serves the model [default: ollama if it answers or --model is given, else embedded]
        #[format(choice("BACKEND"))]
        pub backend: Option<BackendName>,
        /// The model's tag, name, hub id or folder [default: qwen2.5:7b on Ollama, SmolLM2-1.7B
        /// embedded]
        #[format(text("MODEL"))]
        pub model: Option<String>,
        /// A model file for llamacpp to serve, or for embedded to load.
        #[format(path("FILE"))]
        pub gguf_path: Option<PathBuf>,
        /// The server's address. For openai, give the base that ends in /v1.
        #[format(text("URL"))]
        pub endpoint: Option<String>,
        /// The environment variable that holds the server's key [default: OPENAI_API_KEY,
        /// ANTHROPIC_API_KEY or LLAMA_API_KEY, by the backend]
        #[format(text("NAME"))]
        pub key_env: Option<String>,
        /// Use a simulated model in every role.
        #[format(switch())]
        pub dry_run: bool,
        /// How many layers run on the GPU, or 0 for the CPU alone [default: the server's choice]
        #[format(integer("N", 0..=u32::MAX))]
        pub gpu_layers: Option<u32>,
        /// The sampling temperature for answers to tasks.
        #[format(number("TEMPERATURE", 0.0..=2.0))]
        pub temperature: Option<f64> = 0.0,
        /// The size of the context window [default: 8192, or what the server has]
        #[format(integer("TOKENS", 256..=u32::MAX))]
        pub context: Option<u32>,
        /// The longest answer to a task [default: the task's own limit]
        #[format(integer("TOKENS", 1..=u32::MAX))]
        pub max_reply_tokens: Option<u32>,
        /// Let a reasoning model think before it answers.
        #[format(switch())]
        pub think: bool,
        /// How tools reach the model: native, through the server's API, or text [default: native
        /// if the server offers it]
        #[format(choice("FORM"))]
        #[only(Run, Eval)]
        pub tool_calls: Option<ToolForm>,
        /// How many requests are sent at once [default: fitted to the server]
        #[format(integer("N", 1..=1024))]
        pub concurrency: Option<u16>,
        /// The most requests a minute to the server, with retries.
        #[format(rate())]
        pub rpm: Option<u32>,
        /// How long a server may take over one request.
        #[format(duration())]
        pub request_timeout: Option<Duration> = Duration::from_secs(600),
        /// How often a failed request is sent again.
        #[format(integer("N", 0..=u32::MAX))]
        pub retries: Option<u32> = rase_model::RetryPolicy::default().retries,
        /// Download nothing.
        #[format(switch())]
        pub offline: bool,
    }
}

settings! {
    /// How candidates are made, and how they are accepted.
    #[group(search, "Search", &[Mode::Run])]
    pub struct SearchSpec {
        /// How candidates are made, from `rase-host strategies` [default: debate, or self-refine
        /// for a document]
        #[format(text("ID"))]
        #[only(Run, Improve)]
        pub strategy: Option<String>,
        /// Make candidates with a component, or with Python that also rewrites its own source.
        #[format(path("FILE"))]
        #[only(Run, Improve)]
        pub improver: Option<PathBuf>,
        /// The most model calls that --improver may make in a generation [default: its own number,
        /// or 2 for each candidate]
        #[format(integer("N", 0..=MAX_GUEST_CALLS))]
        #[only(Run, Improve)]
        pub improver_calls: Option<u32>,
        /// The improver's first instructions, such as those that an earlier run evolved.
        #[format(path("FILE"))]
        pub improver_text: Option<PathBuf>,
        /// The most generations [default: as many as the budget pays for, or 10 for a program]
        #[format(integer("N", 0..=MAX_GENERATIONS))]
        pub generations: Option<u32>,
        /// The most candidates that a generation makes [default: a quarter of --width and at least 4,
        /// or 1 for a document]
        #[format(integer("N", 1..=256))]
        #[only(Run, Improve)]
        pub population: Option<u16>,
        /// How many agents debate the failures, or 0 for no debate [default: 3, or 0 with a
        /// strategy other than debate]
        #[format(debate_agents())]
        #[only(Run, Improve)]
        pub debate_agents: Option<usize>,
        /// Keep the improver fixed.
        #[format(switch())]
        #[only(Run, Improve)]
        pub no_meta: bool,
        /// Keep candidates from adding worked examples, fixed or retrieved.
        #[format(switch())]
        pub no_examples: bool,
        /// Keep the skill one fixed text, with no retrieved examples and no reply schema.
        #[format(switch())]
        pub no_retrieval: bool,
        /// The largest candidate with its examples, at four bytes per token [default: a third of
        /// the context]
        #[format(integer("N", 1..=u32::MAX))]
        pub max_skill_tokens: Option<u32>,
        /// How many trials the search may choose before it sees their results. More keep a larger
        /// server busy, and fewer waste less [default: 16, or up to 96 on openai and on a
        /// llama-server with over four slots]
        #[format(integer("N", 4..=4096))]
        pub width: Option<u16>,
        /// Run the control, which rewrites the baseline without seeing any results.
        #[format(switch())]
        pub no_feedback: bool,
        /// Stop after this many generations without a new leader [default: no limit, or 8 for a
        /// document]
        #[format(integer("N", 1..=u32::MAX))]
        #[only(Run, Improve)]
        pub patience: Option<u32>,
        /// How a new leader becomes the champion: by evidence on held-out instances, or greedily
        /// with no test.
        #[format(choice("GATE"))]
        pub gate: Option<Gate> = Gate::Evidence,
        /// The chance that the gate accepts anything when nothing is better.
        #[format(significance_level())]
        pub alpha: Option<f64> = 0.05,
        /// A task or a category that the result must be shown not to harm; repeatable.
        #[format(text("ID"))]
        pub protect: Vec<String>,
        /// The loss on a protected task that counts as harm.
        #[format(number("SCORE", 0.01..=0.5))]
        pub protect_margin: Option<f64> = 0.1,
        /// A task or a category to test on and never train on; repeatable.
        #[format(text("ID"))]
        pub transfer: Vec<String>,
        /// How many instances the sealed test has [default: a share of --max-calls]
        #[format(integer("N", 10..=20_000))]
        pub sealed_pairs: Option<u32>,
    }
}

settings! {
    /// What a whole run may spend.
    #[group(budget, "Budgets", Mode::ALL)]
    pub struct BudgetSpec {
        /// The most model calls, over all roles [default: 1500, or 450 for the starter suite]
        #[format(integer("N", 0..=u64::MAX))]
        pub max_calls: Option<u64>,
        /// The most tokens, over all roles and including prompts.
        #[format(integer("N", 1..=u64::MAX))]
        pub max_tokens: Option<u64>,
        /// The longest time to run, such as 90s, 30m or 2h.
        #[format(duration())]
        pub max_time: Option<Duration>,
        /// What a million prompt and reply tokens cost for the solver, the improver or the judge, as
        /// in improver=3/15; repeatable.
        #[format(parsed("ROLE=IN/OUT", str::parse))]
        pub price: Vec<RolePrice>,
        /// The most money to spend, at those prices.
        #[format(number("AMOUNT", 0.0..=1e12))]
        pub max_cost: Option<f64>,
    }
}

settings! {
    /// The user's own task components.
    #[group(components, "Components", ON_TASKS)]
    pub struct ComponentSpec {
        /// A component, a folder of them or a task in a .py file, in place of the built-in tasks;
        /// repeatable.
        #[format(path("PATH"))]
        pub plugins: Vec<PathBuf>,
        /// How long one component may take to compile.
        #[format(duration())]
        pub compile_timeout: Option<Duration> = Duration::from_secs(120),
    }
}

settings! {
    /// What one call into the sandbox may use.
    #[group(limits, "Limits of each evaluator call and each program", Mode::ALL)]
    pub struct LimitSpec {
        /// The most fuel, of which an instruction uses about 1 [default: 2e10]
        #[format(parsed("N", values::fuel))]
        pub fuel: Option<u64>,
        /// The most memory [default: 256MiB]
        #[format(parsed("SIZE", values::size))]
        pub memory: Option<usize>,
        /// The longest time [default: 10s]
        #[format(duration())]
        pub timeout: Option<Duration>,
        /// The most output, of prints and logs together [default: 1MiB]
        #[format(parsed("SIZE", values::size))]
        pub max_output: Option<usize>,
        /// The Python that programs run in. `scientific` adds numpy and scipy, and is downloaded on
        /// first use [default: as the tasks ask]
        #[format(choice("NAME"))]
        pub runtime: Option<Runtime>,
    }
}
