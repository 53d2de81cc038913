//! Resumes a stored run. No record changes until the run makes progress.

use std::path::{Path, PathBuf, absolute};

use rase_core::{Budget, ModelRole, judging::RULES_VERSION};
use rase_engine::{Checkpoint, LOOP_VERSION, has_same_prompts, prompts_digest};
use rase_model::without_credentials;
use rase_policy::BudgetRequest;
use rase_record::{Chain, Event, Launch, LoopChange, RunFolder, Setup};
use rase_report::{Files, History};

use super::{
    budget,
    finish::finish,
    restore::restore,
    session::{Resumption, Session},
};
use crate::{
    FinishedRun,
    error::{Error, Result},
    host::Host,
    output::OutputFile,
    spec::{BackendName, RunSpec, takes},
    stored::{self, launch, setup},
};

impl Host {
    /// Continues a stopped run, or extends a finished one whose budgets `changes` raises. `changes`
    /// may set only what [`takes::resume`] allows. A finished run with no larger budget is returned
    /// as it is.
    pub async fn resume(&self, run: &Path, changes: &RunSpec) -> Result<FinishedRun> {
        changes.check_keys("resume", takes::resume)?;
        changes.check_values()?;
        let mut folder = stored::open(run)?;
        folder.lock()?;
        let (folder, setup) = (&folder, folder.setup()?);
        if setup.redacted_from.is_some() {
            return Err(Error::input("a redacted copy cannot be resumed. Resume the original"));
        }
        if let Some(copy) = folder.repair_after_power_cut()? {
            self.reporter().notice(&format!(
                "The journal's end was never flushed, and is damaged. The run goes on from its last \
                 good line. The damaged file is kept as {copy}."
            ));
        }
        let mut files = Files::new(folder, setup.clone());
        let journal = folder.journal(Chain::Main, |entry| files.apply(entry))?;
        let history = files.history();
        let budget = budget::raise(history.budget, changes)?;
        if budget::has_spare_generations(history.budget, changes) {
            self.reporter().notice("The run already allows more generations, so --generations is ignored. --max-calls extends it.");
        }
        if history.phase.outcome.is_some() && !history.is_extended && budget == history.budget {
            self.reporter().notice("The run has finished. Larger budgets would add a phase to it.");
            let launch = launch::read(folder).ok().flatten();
            let output = launch.as_ref().and_then(OutputFile::of_resumed_run);
            let unwritten = output.filter(|output| !output.path.exists());
            return finish(files.into_history(), folder.path(), unwritten);
        }
        check_compatible(history, folder)?;
        budget::check_usable(history, budget, is_older_loop(history))?;

        let launch = self.relaunch(folder, history, changes)?;
        let host = self.clone().or_policy_file(launch.policy.as_deref())?;
        let budget = host.check_policy(&setup, budget)?;
        let resources = host.until_cancelled(restore(&host, folder, &setup, &launch, changes));
        let resources = resources.await?;
        let resumption = host.resumption(folder, history, budget, &launch)?;
        let endpoint = launch.endpoint.as_deref().map(without_credentials);
        host.reporter().run_resumed(history, budget, endpoint.as_deref(), folder.path());
        let output = OutputFile::of_resumed_run(&launch);
        Session { folder, files, journal, resources, output, resumption }.execute(&host).await
    }

    /// Returns the run's launch, with what `changes` says has moved.
    fn relaunch(&self, folder: &RunFolder, history: &History, changes: &RunSpec) -> Result<Launch> {
        let mut launch = match launch::read(folder)? {
            Some(launch) => launch,
            None => self.launch_of_copy(history, changes)?,
        };
        let RunSpec { tasks, model, components, .. } = changes;
        // The launch's relative paths start from the folder in which the run was started.
        let make_absolute = |path: &PathBuf| absolute(path).map_err(Error::input);
        for (new, old) in [
            (&tasks.data, &mut launch.data),
            (&tasks.held_out_data, &mut launch.held_out_data),
            (&tasks.sealed_data, &mut launch.sealed_data),
        ] {
            *old = new.as_ref().map(make_absolute).transpose()?.or(old.take());
        }
        if !components.plugins.is_empty() {
            launch.plugins = components.plugins.iter().map(make_absolute).collect::<Result<_>>()?;
        }
        launch.endpoint = model.endpoint.clone().or(launch.endpoint);
        launch.key_env = model.key_env.clone().or(launch.key_env);
        launch.rpm = model.rpm.or(launch.rpm);
        launch::move_role_servers(&mut launch, &history.setup, changes)?;
        launch.retries = model.retries.unwrap_or(launch.retries);
        launch.offline |= model.offline;
        if let Some(time) = model.request_timeout {
            launch.request_timeout_seconds = time.as_secs_f64();
        }
        Ok(launch)
    }

    /// A run without `launch.json` has lost the address of its server and the path of its policy.
    /// Neither is guessed.
    fn launch_of_copy(&self, history: &History, changes: &RunSpec) -> Result<Launch> {
        let launch = launch::from_setup(&history.setup)?;
        let is_served = |backend: &str| {
            !matches!(
                BackendName::named(backend),
                Some(BackendName::DryRun | BackendName::Embedded)
            )
        };
        let servers = [
            (ModelRole::Solver, Some(&launch.backend), &changes.model.endpoint),
            (
                ModelRole::Improver,
                launch.improver.backend.as_ref(),
                &changes.improver_model.endpoint,
            ),
            (ModelRole::Judge, launch.judge.backend.as_ref(), &changes.judge_model.endpoint),
        ];
        let unnamed = servers.into_iter().find_map(|(role, backend, endpoint)| {
            (is_served(backend?) && endpoint.is_none()).then_some(role)
        });
        let remedy = if history.policy.is_some() && self.policy().rules().is_none() {
            "the policy that the run had with --policy".to_owned()
        } else if let Some(role) = unnamed {
            role.with_own_flags("the model's server with --endpoint")
        } else {
            return Ok(launch);
        };
        Err(Error::input(format!("the run has no {}. Restore it, or name {remedy}", launch::FILE)))
    }

    /// Holds the run to this host's policy. Returns the budget with the policy's ceilings.
    fn check_policy(&self, setup: &Setup, budget: Budget) -> Result<Budget> {
        let Budget { generations, calls, tokens, cost, .. } = budget;
        let time = budget.time();
        let request = BudgetRequest {
            generations: Some(generations),
            calls: Some(calls),
            tokens,
            time,
            cost,
        };
        let budget = self.policy().budget(request, generations, calls)?;
        self.policy().check_limits(setup::limits_of(setup))?;
        if setup.settings.has_judge() {
            self.policy().check_capability("judge", "the run")?;
        }
        Ok(budget)
    }

    fn resumption(
        &self,
        folder: &RunFolder,
        history: &History,
        budget: Budget,
        launch: &Launch,
    ) -> Result<Resumption> {
        let setup = &history.setup;
        let older_entries =
            if is_older_loop(history) { history.entries } else { history.older_entries };
        let checkpoint = (older_entries > 0)
            .then(|| Checkpoint::read(folder, setup, older_entries as usize))
            .transpose()?;
        let mut events = vec![Event::Resumed { budget, policy: self.policy().rules().cloned() }];
        if let Some(checkpoint) = checkpoint.as_ref().filter(|_| is_older_loop(history)) {
            let change = LoopChange {
                loop_version: LOOP_VERSION,
                prompts: prompts_digest(&setup.settings),
                host_version: setup::HOST_VERSION.to_owned(),
                host_commit: setup::HOST_COMMIT.map(str::to_owned),
            };
            events.push(Event::LoopChanged { change, sealed_head: checkpoint.sealed_head() });
        }
        let launch = Some(launch::to_text(launch, self.policy_file())?);
        Ok(Resumption { events, launch, checkpoint, raises_budget: budget != history.budget })
    }
}

/// Whether the run's latest entries came from another loop or other prompts than this host's.
fn is_older_loop(History { active_loop, setup, .. }: &History) -> bool {
    active_loop.loop_version != LOOP_VERSION
        || !has_same_prompts(&setup.settings, active_loop.prompts)
}

fn check_compatible(history: &History, folder: &RunFolder) -> Result<()> {
    let History { setup, active_loop, .. } = history;
    let difference = if active_loop.loop_version > LOOP_VERSION {
        Some("is older than the one that last worked on the run")
    } else {
        let has_other_rules =
            setup.settings.judging.iter().any(|judging| judging.rules_version > RULES_VERSION);
        has_other_rules.then_some("judges by other rules than the run's frozen judge")
    };
    if let Some(difference) = difference {
        let commit = active_loop.host_commit.as_ref().map(|commit| format!(", commit {commit}"));
        let version = &active_loop.host_version;
        let build = if version == setup::HOST_VERSION { "the run's own build of " } else { "" };
        return Err(Error::input(format!(
            "this rase-host {difference}. Resume it with {build}version {version}{}",
            commit.unwrap_or_default()
        )));
    }
    let was_opened = history.phase.finalist.is_some() || !history.earlier_phases.is_empty();
    if was_opened && !folder.has(Chain::Sealed.file()) {
        return Err(Error::input(
            "the run's sealed/ folder is gone, and `resume` needs it. Restore it",
        ));
    }
    Ok(())
}
