//! Puts the user's application in the place of a job's solver, its scorer, or both.

use std::sync::Arc;

use async_trait::async_trait;
use rase_core::{
    Fault, Instance, Judgement, Source, Task, TaskInfo, Verdict, application::METRIC_ID,
};
use rase_data::ApplicationRole;
use rase_engine::Models;
use rase_model::{Backend, application::Application};
use rase_record::Settings;

use crate::{
    error::{Error, Result},
    host::Host,
    spec::RunSpec,
};

/// A job's application, and what it does there.
#[derive(Clone)]
pub struct JobApplication {
    process: Arc<Application>,
    role: ApplicationRole,
    concurrency: Option<u16>,
}

/// What the application does in a new job, if there is one.
pub fn role_in(spec: &RunSpec) -> Option<ApplicationRole> {
    let (answers, scores) = (!spec.artifact.prompts.is_empty(), spec.rows.scorer.is_none());
    spec.artifact.app.as_ref().map(|_| ApplicationRole { answers, scores })
}

pub fn recorded_role(settings: &Settings) -> Option<ApplicationRole> {
    let (answers, scores) = (settings.application_answers(), settings.application_scores);
    settings.has_application().then_some(ApplicationRole { answers, scores })
}

/// Refuses the settings that would do nothing beside an application.
pub fn check_settings(spec: &RunSpec) -> Result<()> {
    Err(Error::input(match role_in(spec) {
        Some(ApplicationRole { answers: false, scores: false }) => {
            "--app has nothing to do. Add --prompts to have it answer, or leave out --scorer to \
             have it score"
        }
        Some(ApplicationRole { answers: true, .. }) if spec.improver_model.names_a_model() => {
            "an application calls its own model, so here --backend, --model and --endpoint name \
             the improver. Give those in place of the --improver- ones"
        }
        _ => return Ok(()),
    }))
}

impl JobApplication {
    /// A run folder never supplies the command, as anyone may have written that folder.
    pub fn of(host: &Host, spec: &RunSpec, settings: &Settings) -> Result<Option<Self>> {
        let (command, role) = match (&spec.artifact.app, recorded_role(settings)) {
            (Some(command), Some(role)) => (command, role),
            (None, None) => return Ok(None),
            (Some(_), None) => {
                return Err(Error::input("this run has no application. Leave out --app"));
            }
            (None, Some(_)) => {
                return Err(Error::input(
                    "this run needs its application. Add `--app COMMAND`, or in Python repeat the \
                     call with resume=",
                ));
            }
        };
        host.policy().check_capability("application", "--app")?;
        let reporter = host.reporter().clone();
        let notify = Arc::new(move |text: &str| reporter.notice(text));
        let process = Arc::new(Application::new(command, spec.model.request_timeout(), notify));
        Ok(Some(Self { process, role, concurrency: spec.model.concurrency }))
    }

    /// The task that stands for the application's metric, if it scores.
    pub fn metric(&self) -> Option<Arc<dyn Task>> {
        let info = TaskInfo::of_metric(METRIC_ID, "The application's own metric");
        self.role.scores.then(|| Arc::new(Metric { process: self.process.clone(), info }) as _)
    }

    /// Makes the application the solver, if it answers.
    pub fn join(&self, models: &mut Models) {
        if self.role.answers {
            models.concurrency = self.concurrency.map_or(self.process.concurrency(), usize::from);
            models.solver = self.process.clone();
        }
    }

    /// Returns once the application can no longer score.
    pub async fn failure(&self) -> Error {
        self.process.scoring_failure().await.into()
    }
}

/// An instance's key is its row's target, which may be empty.
struct Metric {
    process: Arc<Application>,
    info: TaskInfo,
}

#[async_trait]
impl Task for Metric {
    fn info(&self) -> &TaskInfo {
        &self.info
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        let [prompt, key] = ["input", "target"].map(|name| source.cell(name).to_owned());
        Ok(Instance { prompt, key, ..Instance::default() })
    }

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        match self.process.score(instance.saved_row(), answer).await.judgement(&instance.key) {
            Judgement::Verdict(verdict) => Ok(verdict),
            Judgement::Broken(cause) => Err(Fault::Declined(cause)),
        }
    }

    async fn expected(&self, instance: &Instance) -> Option<String> {
        Some(instance.key.clone()).filter(|target| !target.is_empty())
    }
}
