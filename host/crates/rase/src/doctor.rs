//! Checks what works on this machine. It builds nothing, downloads nothing and calls no model.

use std::{fmt::Display, path::Path};

use rase_core::{Level, ModelRole, Source};
use rase_engine::Models;
use rase_model::server::{llamacpp, ollama};
use rase_plugins::{Catalog, build::installed_target};
use serde::Serialize;
use tokio::process::Command;

use crate::{
    backend::{Connector, default_ollama_url, variable},
    error::{Error, Result},
    host::Host,
    spec::{BackendName, RunSpec, takes},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckState {
    Ok,
    /// Something is missing that not every user needs.
    Absent,
    Failed,
}

#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub state: CheckState,
    /// It ends with a remedy, unless the state is `Ok`.
    pub detail: String,
}

impl Check {
    /// A check of something that every job needs.
    pub fn required(name: &'static str, finding: Result<String, impl Display>) -> Self {
        Self::new(name, CheckState::Failed, finding)
    }

    fn optional(name: &'static str, finding: Result<String, impl Display>) -> Self {
        Self::new(name, CheckState::Absent, finding)
    }

    fn new(
        name: &'static str,
        on_error: CheckState,
        finding: Result<String, impl Display>,
    ) -> Self {
        match finding {
            Ok(detail) => Self { name, state: CheckState::Ok, detail },
            Err(error) => Self { name, state: on_error, detail: error.to_string() },
        }
    }

    fn ok(name: &'static str, detail: String) -> Self {
        Self { name, state: CheckState::Ok, detail }
    }
}

impl Host {
    /// Checks the policy, the sandbox, the backends and the tools that build tasks. A server that
    /// the spec's model settings name is checked as a run would check it.
    pub async fn doctor(&self, spec: &RunSpec) -> Result<Vec<Check>> {
        spec.check_keys("doctor", takes::doctor)?;
        spec.check()?;
        self.until_cancelled(async {
            let mut checks = vec![Check::ok("policy", self.describe_policy())];
            checks.extend(self.check_machine().await);
            checks.extend(self.check_backends(spec).await);
            let target = installed_target(Path::new(".")).await;
            let rust = target.map(|target| format!("can be built, for {target}"));
            checks.push(Check::optional("rust tasks", rust));
            let python = check_pip().await.map(|()| "can be built".to_owned());
            checks.push(Check::optional("python tasks", python));
            Ok(checks)
        })
        .await
    }

    fn describe_policy(&self) -> String {
        let policy = self.policy();
        policy.rules().map_or("none is set".to_owned(), |rules| {
            format!("{}: {}", policy.sources(), rase_policy::describe(rules).join("; "))
        })
    }

    async fn check_machine(&self) -> Vec<Check> {
        let cache = &self.environment().cache;
        if let Err(error) = cache.open() {
            return vec![Check::required("cache", Err(error))];
        }
        let folder = cache.require().map(|folder| format!("{}, private", folder.display()));
        vec![
            Check::optional("cache", folder),
            Check::required("sandbox", self.check_sandbox().await),
            self.check_runtime().await,
        ]
    }

    async fn check_sandbox(&self) -> Result<String> {
        let catalog = Catalog::load(&self.loader(&RunSpec::default())?, &[]).await?;
        let task = catalog.tasks().find(|task| task.info().category == "starter");
        let source = Source::Drawn { seed: 0, level: Level::Easy };
        let instance = task.expect("the starter tasks are built in").generate(&source).await;
        instance.map_err(|fault| Error::failed(format!("a built-in task fails, as {fault}")))?;
        Ok(format!("runs the {} built-in tasks and scorers", catalog.tasks().count()))
    }

    async fn check_runtime(&self) -> Check {
        let why_absent = async {
            self.policy().check_capability("exec", "Python")?;
            self.environment().check_may_build_python(false)?;
            check_pip().await?;
            Err(Error::input("Python is not built yet. `rase-host exec /dev/null` builds it now"))
        };
        match self.environment().find_python() {
            Ok(Some(file)) => Check::ok("runtime", format!("Python, in {}", file.path.display())),
            Ok(None) => Check::optional("runtime", why_absent.await),
            Err(error) => Check::required("runtime", Err(error)),
        }
    }

    /// Unless `spec` names a server, only Ollama's address is tried, as in a run with no settings.
    async fn check_backends(&self, spec: &RunSpec) -> Vec<Check> {
        let (connector, solver) = (Connector::new(self, spec), &spec.model);
        let is_served = solver.gguf_path.is_none() && solver.backend != Some(BackendName::Embedded);
        let has_roles = spec.other_roles().iter().any(|(_, own)| own.names_a_model());
        if has_roles || (is_served && solver.names_a_server()) {
            let describe = |(models, _): (Models, _)| {
                let roles = ModelRole::ALL.into_iter().filter(|&role| models.owner(role) == role);
                Vec::from_iter(roles.map(|role| models.of(role).identity().to_string())).join("; ")
            };
            return vec![Check::required("backend", connector.connect().await.map(describe))];
        }
        let url = default_ollama_url();
        let shown = rase_model::without_credentials(&url);
        let models = ollama::describe(&url, &self.policy().allowed_endpoints()).await;
        let llama = llamacpp::find_program().map(|program| program.display().to_string()).ok_or(
            "llama-server is not on the PATH. Install llama.cpp, or name a running one with \
             --endpoint",
        );
        vec![
            Check::optional("ollama", models.map(|models| format!("at {shown}, with {models}"))),
            Check::optional("llamacpp", llama),
            Check::optional("openai", check_api_key("OPENAI_API_KEY")),
            Check::optional("anthropic", check_api_key("ANTHROPIC_API_KEY")),
            Check::optional("embedded", connector.describe_embedded()),
        ]
    }
}

fn check_api_key(name: &str) -> Result<String, String> {
    let unset = || format!("{name} is not set. Set it, or name a local server with --endpoint");
    variable(name).map(|_| format!("{name} is set")).ok_or_else(unset)
}

async fn check_pip() -> Result<()> {
    let output = Command::new("python3").args(["-m", "pip", "--version"]).output().await;
    if output.is_ok_and(|output| output.status.success()) {
        return Ok(());
    }
    Err(Error::input(
        "there is no python3 with pip. Install them, as with `apt install python3-pip`",
    ))
}
