//! From the flags of `run` or `eval` to a setup. Every refusal happens here, the quick ones first, and no model
//! is called.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use rase_core::{
    Artifact, ArtifactKind, Digest, TaskInfo,
    template::Template,
    text::{clip, one_line},
};
use rase_engine::{Dealer, Guests, LEAST_ROWS, Models, Preset, RowCounts, Stock};
use rase_record::{
    DataSet, Evaluation, GateRule, Judging, Launch, Machinery, Plan, Proposing, RunFolder,
    Settings, Setup, SkillCard,
};
use rase_sandbox::Limits;

use crate::{
    answer_key::Generated,
    backend,
    cast::Cast,
    catalog::{Bytes, Catalog},
    cli::{BackendName, EvalFlags, GateName, RunFlags, SearchFlags, SessionFlags, TaskFlags},
    display,
    error::{Error, Result},
    frozen,
    input::{self, DataFiles, Rows, Skill},
    judging,
    machinery::{self, Equipment, Subject},
    policy::{self, Asked},
    suites::Selection,
};

/// No tokenizer averages more bytes than this for a token of ordinary text.
const MOST_BYTES_PER_TOKEN: usize = 6;
pub(super) const USUAL_DEBATE_AGENTS: usize = 3;

pub struct Prepared {
    pub setup: Setup,
    pub dealer: Dealer,
    pub models: Models,
    pub guests: Guests,
    pub launch: Launch,
    pub components: BTreeMap<Digest, Bytes>,
}

#[derive(Clone, Copy)]
pub enum Job<'f> {
    Search(&'f RunFlags),
    Evaluate(&'f EvalFlags),
}

impl<'f> Job<'f> {
    pub fn session(self) -> &'f SessionFlags {
        match self {
            Self::Search(flags) => &flags.session,
            Self::Evaluate(flags) => &flags.session,
        }
    }

    fn search(self) -> Option<&'f SearchFlags> {
        if let Self::Search(flags) = self { Some(&flags.search) } else { None }
    }

    /// Those of `--skill`, and those of `--harness`.
    fn files(self) -> [&'f [PathBuf]; 2] {
        match self {
            Self::Search(flags) => [flags.skill.as_slice(), flags.harness.as_slice()],
            Self::Evaluate(flags) => [&flags.skill, &flags.harness],
        }
    }

    fn challenger(self) -> &'f [PathBuf] {
        if let Self::Search(flags) = self { flags.challenger.as_slice() } else { &[] }
    }

    /// The baseline first.
    fn skills(self) -> Result<Vec<Skill>> {
        let mut skills = match self.files() {
            [[], []] => vec![Skill::baseline()],
            [skills, []] => {
                skills.iter().map(|path| Skill::read(path, "--skill")).collect::<Result<_>>()?
            }
            [_, harnesses] => read_code(harnesses, "--harness", Some("solve"))?,
        };
        skills.extend(match self.files() {
            [_, []] => {
                self.challenger().iter().map(|path| Skill::read(path, "--challenger")).collect()
            }
            _ => read_code(self.challenger(), "--challenger", Some("solve")),
        }?);
        if self.session().tasks.system.is_none()
            && skills.iter().any(|own| own.system != skills[0].system)
        {
            return Err(Error::input(
                "one skill is chat messages with a system text of its own, which the other would \
                 be sent too. Give its file from the run's evolved_skills/ instead",
            ));
        }
        if let ([baseline, rival], [file]) = (&skills[..], self.challenger())
            && let Some(lost) =
                baseline.fixed.iter().find(|passage| !rival.artifact.text.contains(*passage))
        {
            return Err(Error::input(format!(
                "{} lacks a passage that the baseline fixes, and that a search must keep: \"{}\". \
                 Put it back, or compare with `eval`",
                file.display(),
                clip(&one_line(lost), 60)
            )));
        }
        // One skill is scored with its module and without.
        if self.search().is_none() && self.session().skill_module.is_some() && skills.len() == 1 {
            skills.push(Skill::of(skills[0].artifact.clone()));
            skills[0].artifact.unaided = true;
        }
        Ok(skills)
    }

    fn programs(self, task: &TaskInfo) -> Result<Vec<Skill>> {
        let ([files, harnesses], flags) = (self.files(), self.session());
        if !harnesses.is_empty() || flags.skill_module.is_some() || flags.tasks.system.is_some() {
            return Err(Error::input(format!(
                "on `{}` a program evolves, which calls no model. Leave out --harness, \
                 --skill-module and --system",
                task.id
            )));
        }
        let baseline = task.baseline.as_deref().unwrap_or_default().trim_end();
        let mut programs = read_code(files, "--skill", None)?;
        programs.extend(files.is_empty().then(|| Skill::of(Artifact::new(baseline))));
        programs.extend(read_code(self.challenger(), "--challenger", None)?);
        Ok(programs)
    }
}

fn read_code(files: &[PathBuf], flag: &str, function: Option<&str>) -> Result<Vec<Skill>> {
    let read =
        |path: &PathBuf| Ok(Skill::of(Artifact::new(input::read_code(path, flag, function)?)));
    files.iter().map(read).collect()
}

/// All that is settled before a model is sought.
pub struct Outline {
    pub settings: Settings,
    pub plan: Plan,
    pub baseline: Artifact,
    pub cast: Cast,
    pub suite: Option<(String, u32)>,
    pub data: Option<DataSet>,
    pub limits: Limits,
    skill_card: Option<SkillCard>,
    python_runtime: Option<Digest>,
    rows: Option<Rows>,
    pub dealer: Dealer,
    guests: Guests,
    generated: Arc<Generated>,
    components: BTreeMap<Digest, Bytes>,
}

impl Outline {
    /// A rough guess at the mean of a whole run, whose leaders gather worked examples.
    pub fn usual_tokens_per_call(&self) -> u64 {
        const EXAMPLES: usize = 6;
        const MOST_BYTES: usize = 8000;
        let examples = if self.plan.examples { EXAMPLES * self.dealer.prompt_bytes() } else { 0 };
        let at_first = tokens_per_call(&self.settings, &self.cast, &self.baseline, &self.dealer);
        at_first + examples.min(MOST_BYTES) as u64 / 4
    }
}

pub async fn outline(job: Job<'_>) -> Result<Outline> {
    let flags = job.session();
    let tasks = &flags.tasks;
    refuse_conflicts(job)?;
    let mut skills = job.skills()?;
    let mut subject = if job.files()[1].is_empty() { Subject::Skill } else { Subject::Harness };
    let (mut template, mut rows) = read_rows(tasks, &skills, subject)?;
    let limits = flags.limits.resolve()?;
    let catalog = Catalog::load(&flags.plugins, limits).await?;
    let scorer = rows.as_ref().map(|rows| catalog.scorer(&rows.scorer)).transpose()?;
    let Selection { suite, cast, preset } =
        Selection::choose(&catalog, tasks, job.search(), scorer)?;
    if let Some(task) = cast.trained.iter().find(|task| task.info().kind == ArtifactKind::Program) {
        (skills, template, subject) =
            (job.programs(task.info())?, Template::default(), Subject::Program);
    }
    let Equipment { machinery, guests, mut components } =
        Equipment::assemble(&catalog.sandbox, subject, flags, job.search()).await?;
    let judging = judging::of_tasks(cast.all(), &flags.judge, &flags.model)?;
    let settings = settings(job, &preset, &skills, (template, machinery, judging), rows.as_ref())?;
    let Skill { artifact: baseline, card: skill_card, .. } =
        skills.into_iter().next().expect("a job has a skill");
    let python_runtime = catalog.provide_python(cast.all(), flags.model.offline).await?;
    let python_runtime = python_runtime.or(guests.python.as_ref().map(|python| python.digest()));
    let generated = Arc::new(Generated::default());
    let answer_key = backend::is_simulated(&flags.model).then_some(&generated);
    let (dealer, data) = cast.dealer(rows.as_mut(), &baseline, &settings, answer_key).await?;
    if let Some((data, counts)) = data.as_ref().zip(dealer.row_counts()) {
        check_rows(data, counts, job)?;
    }
    let stock = Stock {
        rows: dealer.row_counts(),
        has_transfer_tasks: !cast.transfer.is_empty(),
        protected_tasks: cast.protected.len(),
        models: if settings.needs_model() { backend::count(&flags.model) } else { 0 },
        calls_of_baseline: settings.calls_for_a_trial(settings.solving(&baseline)),
        tokens_per_call: tokens_per_call(&settings, &cast, &baseline, &dealer),
    };
    let mut plan = rase_engine::plan(&settings, &preset, stock).map_err(Error::input)?;
    plan.notes.extend(stock.rows.into_iter().flat_map(display::rows_left_out));
    components.extend(catalog.into_components(cast.all()));
    Ok(Outline {
        settings,
        plan,
        baseline,
        cast,
        suite,
        data,
        limits,
        skill_card,
        python_runtime,
        rows,
        dealer,
        guests,
        generated,
        components,
    })
}

pub async fn prepare(job: Job<'_>) -> Result<Prepared> {
    let flags = job.session();
    let Outline {
        mut settings,
        plan,
        baseline,
        cast,
        suite,
        data,
        limits,
        skill_card,
        python_runtime,
        rows,
        dealer,
        guests,
        generated,
        components,
    } = outline(job).await?;
    check_log_dir(&flags.log_dir)?;
    let (models, backend) = match settings.needs_model() {
        true => backend::connect(&flags.model, generated, false).await?,
        false => (backend::none(), BackendName::DryRun),
    };
    let model = models.solver.identity().clone();
    let fixed_bytes = baseline.size() + settings.fixed_system.as_ref().map_or(0, String::len);
    if settings.needs_model() && fixed_bytes > MOST_BYTES_PER_TOKEN * model.context as usize {
        return Err(Error::input(format!(
            "the skill's {fixed_bytes} bytes cannot fit a context of {} tokens. Shorten it, or \
             raise --context",
            model.context
        )));
    }
    rows.inspect(|rows| display::data(rows, dealer.first_training_row()));
    settings.concurrency = models.concurrency;
    let setup = Setup {
        suite_version: suite.as_ref().map(|(_, version)| *version),
        suite: suite.map(|(name, _)| name),
        data,
        python_runtime,
        skill_card,
        ..frozen::setup(&models, &cast, limits, baseline, (settings, plan))
    };
    let launch = frozen::launch(flags, backend)?;
    Ok(Prepared { setup, dealer, models, guests, launch, components })
}

pub(super) fn check_log_dir(folder: &Path) -> Result<()> {
    RunFolder::check_writable(folder)
        .map_err(|error| Error::input(format!("{error}. Choose another --log-dir")))
}

/// The skill's placeholders decide which columns are read, and the columns which one is the input.
fn read_rows(
    tasks: &TaskFlags,
    skills: &[Skill],
    subject: Subject,
) -> Result<(Template, Option<Rows>)> {
    let mut placeholders = Skill::placeholders(skills);
    let are_filled = !tasks.no_placeholders && subject == Subject::Skill;
    placeholders.retain(|name| are_filled && (tasks.data.is_some() || name == "input"));
    let (held_out, sealed) = (tasks.held_out_data.as_deref(), tasks.sealed_data.as_deref());
    let read = |data| Rows::read(DataFiles { data, held_out, sealed }, &tasks.rows, &placeholders);
    let rows = tasks.data.as_deref().map(read).transpose()?;
    let input =
        rows.as_ref().map_or(placeholders.first(), |rows| rows.input_placeholder.as_ref()).cloned();
    Ok((Template { placeholders, input, fixed: skills[0].fixed.clone() }, rows))
}

fn refuse_conflicts(job: Job) -> Result<()> {
    let tasks = &job.session().tasks;
    if tasks.level.0.is_none() && tasks.data.is_some() {
        return Err(Error::input("rows have no levels. Leave out `--level auto`"));
    }
    let search = match job {
        Job::Search(flags) if flags.challenger.is_some() && tasks.level.0.is_none() => {
            return Err(Error::input(
                "--challenger needs a fixed --level. Give easy, medium or hard",
            ));
        }
        Job::Search(flags) => &flags.search,
        Job::Evaluate(flags) if flags.skill.len().max(flags.harness.len()) > 2 => {
            return Err(Error::input("`eval` scores one skill or compares two. Give fewer"));
        }
        Job::Evaluate(_) if tasks.level.0.is_none() => {
            return Err(Error::input("`eval` needs a fixed --level. Give easy, medium or hard"));
        }
        Job::Evaluate(_) => return Ok(()),
    };
    search.strategy.strategy.as_deref().map(machinery::check_strategy).transpose()?;
    if !search.protect.is_empty() && matches!(search.gate, GateName::Greedy) {
        return Err(Error::input(
            "`--gate greedy` checks nothing, so it cannot --protect. Leave one out",
        ));
    }
    match search.transfer.iter().find(|name| tasks.task.contains(name)) {
        Some(name) => Err(Error::input(format!(
            "a transfer task is never trained on. Take `{name}` out of --task or of --transfer"
        ))),
        None => Ok(()),
    }
}

fn settings(
    job: Job,
    preset: &Preset,
    skills: &[Skill],
    (template, machinery, judging): (Template, Machinery, Option<Judging>),
    rows: Option<&Rows>,
) -> Result<Settings> {
    let SessionFlags { seed, sealed_seed, tasks, model, budget, .. } = job.session();
    let fixed_system = input::read_fixed_system(tasks.system.as_deref())?;
    let (calls, tokens, time) = (budget.max_calls, budget.max_tokens, budget.max_time);
    let generations = job.search().map_or(Some(0), |search| search.generations);
    let each_trial = machinery.solving.calls() + judging.as_ref().map_or(0, Judging::calls);
    let usual_calls = preset.calls * u64::from(each_trial.max(1));
    let budget = policy::budget(
        Asked { generations, calls, tokens, time },
        preset.generations,
        usual_calls,
    )?;
    let unsearched = Settings {
        sealed_seed: sealed_seed.unwrap_or(*seed),
        level: tasks.level.0,
        fixed_system: fixed_system.or_else(|| skills.iter().find_map(|skill| skill.system.clone())),
        brief: preset.brief,
        template,
        machinery,
        judging,
        ..frozen::bare_settings(*seed, budget, model)
    };
    let rival = skills.get(1).map(|skill| skill.artifact.clone());
    Ok(match job {
        Job::Search(flags) => Settings {
            challenger: rival,
            improver_text: flags
                .search
                .improver_text
                .as_deref()
                .map(input::read_improver_text)
                .transpose()?,
            ..with_search(unsearched, &flags.search)
        },
        Job::Evaluate(flags) => Settings {
            sealed_pairs: flags.instances.map(|count| count as usize),
            evaluation: Some(Evaluation {
                rival,
                seen_rows: flags
                    .unseen_by
                    .as_deref()
                    .map(|run| frozen::seen_rows(run, rows))
                    .transpose()?
                    .unwrap_or_default(),
            }),
            ..unsearched
        },
    })
}

fn with_search(settings: Settings, search: &SearchFlags) -> Settings {
    let feedback = !search.no_feedback;
    let Machinery { solving, proposing } = &settings.machinery;
    let usual_agents =
        if let Proposing::Strategy { .. } = proposing { 0 } else { USUAL_DEBATE_AGENTS };
    let takes_examples = *proposing == Proposing::Debate && !solving.is_code();
    Settings {
        patience: search.patience,
        population: search.population.into(),
        debate_agents: if feedback { search.debate_agents.unwrap_or(usual_agents) } else { 0 },
        meta: feedback && !search.no_meta,
        examples: feedback && takes_examples && !search.no_examples,
        feedback,
        gate: match search.gate {
            GateName::Evidence => GateRule::Evidence,
            GateName::Greedy => GateRule::Greedy,
        },
        alpha: search.alpha,
        protect_margin: search.protect_margin,
        sealed_pairs: search.sealed_pairs.map(|pairs| pairs as usize),
        ..settings
    }
}

fn check_rows(data: &DataSet, counts: RowCounts, job: Job) -> Result<()> {
    let RowCounts { training, held_out, sealed, .. } = counts;
    let name = &data.file_name;
    Err(Error::input(match job {
        Job::Evaluate(_) if sealed == 0 => {
            format!("no row of {name} is left to score. Check --unseen-by")
        }
        Job::Search(_) if counts.shown > 0 => format!(
            "the challenger's worked examples hold {} of {name}. Take them out, or compare with \
             `eval`, which leaves such rows out",
            display::counted(counts.shown, "sealed row")
        ),
        Job::Search(_) if training < 2 && counts.repeats >= LEAST_ROWS => format!(
            "`{}` is the same in nearly every row of {name}. Name the input with --input-field",
            data.input_field
        ),
        Job::Search(_)
            if training < 2 || sealed == 0 || training + held_out + sealed < LEAST_ROWS =>
        {
            format!(
                "{name} leaves {training} different inputs to train on and {sealed} to test on, which \
             is too few. Give at least {LEAST_ROWS} rows or groups, and better 200"
            )
        }
        _ => return Ok(()),
    }))
}

/// Allows for a skill that grows by about one worked example, and replies well under their cap.
fn tokens_per_call(settings: &Settings, cast: &Cast, skill: &Artifact, dealer: &Dealer) -> u64 {
    let own_cap = cast.trained.iter().map(|task| task.info().max_reply_tokens).max();
    let reply = u64::from(settings.max_reply_tokens.or(own_cap).unwrap_or(0)) / 8;
    (skill.size() + 2 * dealer.prompt_bytes()) as u64 / 4 + reply + 1
}
