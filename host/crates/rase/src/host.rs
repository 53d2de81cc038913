//! The library's entry point, and what all of its jobs share.

use std::{
    path::{Path, PathBuf, absolute},
    sync::Arc,
};

use rase_core::{Digest, TaskInfo};
use rase_plugins::{Cache, Catalog, Environment, LoadOptions, Loader};
use rase_policy::{LimitRequest, Policy};
use rase_record::Setup;
use rase_sandbox::Limits;
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Result},
    reporter::{Reporter, Silent},
    spec::{LimitSpec, RunSpec},
    stored::setup::limits_of,
};

/// Runs jobs under one policy. A clone is cheap, and shares the reporter and the cancellation.
#[derive(Clone)]
pub struct Host {
    environment: Environment,
    /// The absolute path of the policy file that the user named.
    policy_file: Option<PathBuf>,
    reporter: Arc<dyn Reporter>,
    cancellation: CancellationToken,
}

#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    policy: Policy,
    policy_file: Option<PathBuf>,
    cache: Option<Cache>,
    program: Option<PathBuf>,
    reporter: Option<Arc<dyn Reporter>>,
}

impl HostBuilder {
    /// Adds a policy. It can only tighten the operator's own, which always applies.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = self.policy.and(policy);
        self
    }

    /// Adds the policy in a file. A run records the path, so it also binds the run's resumptions.
    pub fn policy_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.policy_file = Some(path.into());
        self
    }

    /// Sets where compiled components, models and the Python runtime are kept. The default is
    /// [`Cache::from_env`].
    pub fn cache(mut self, cache: Cache) -> Self {
        self.cache = Some(cache);
        self
    }

    /// Sets the path of the `rase-host` program, which compiles third-party components in a
    /// process that can be killed. A host without it loads only built-in components.
    pub fn program(mut self, path: impl Into<PathBuf>) -> Self {
        self.program = Some(path.into());
        self
    }

    pub fn reporter(mut self, reporter: Arc<dyn Reporter>) -> Self {
        self.reporter = Some(reporter);
        self
    }

    /// Fails if a policy file cannot be read.
    pub fn build(self) -> Result<Host> {
        let reporter = self.reporter.unwrap_or_else(|| Arc::new(Silent));
        let notified = reporter.clone();
        let mut environment = Environment {
            policy: Policy::system()?,
            cache: self.cache.unwrap_or_else(Cache::from_env),
            program: self.program,
            notify: Arc::new(move |message| notified.notice(message)),
        };
        let bundled = environment.bundled("policy.toml").map(|file| Policy::from_file(&file));
        environment.policy =
            environment.policy.and(bundled.transpose()?.unwrap_or_default()).and(self.policy);
        let cancellation = CancellationToken::new();
        let host = Host { environment, policy_file: None, reporter, cancellation };
        host.or_policy_file(self.policy_file.as_deref())
    }
}

impl Host {
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// Returns a host whose jobs end with [`Error::Cancelled`] once `token` is cancelled.
    #[must_use]
    pub fn with_cancellation(&self, token: CancellationToken) -> Self {
        Self { cancellation: token, ..self.clone() }
    }

    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    pub fn policy(&self) -> &Policy {
        &self.environment.policy
    }

    pub fn policy_file(&self) -> Option<&Path> {
        self.policy_file.as_deref()
    }

    /// What the functions of [`plugins`](crate::plugins) need to work under this host.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Resolves the sandbox's limits in `spec` under the policy.
    pub fn load_options(&self, spec: &RunSpec) -> Result<LoadOptions> {
        let LimitSpec { fuel, memory, timeout: time, max_output: output, .. } = spec.limits;
        Ok(load_options(self.policy().limits(LimitRequest { fuel, memory, time, output })?, spec))
    }

    /// Lists the tasks and scorers that `spec` loads, each with the digest of its component.
    pub async fn tasks(&self, spec: &RunSpec) -> Result<Vec<(TaskInfo, Digest)>> {
        spec.check_values()?;
        self.until_cancelled(async {
            let catalog = Catalog::load(&self.loader(spec)?, &spec.components.plugins).await?;
            Ok(catalog.tasks().map(|task| (task.info().clone(), task.digest())).collect())
        })
        .await
    }

    /// Awaits `work`, unless the host is cancelled first. Dropping a job stops the processes that
    /// it started, and removes its half-written files.
    pub async fn until_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cancellation.cancelled() => Err(Error::Cancelled),
            result = work => result,
        }
    }

    pub(crate) fn reporter(&self) -> &Arc<dyn Reporter> {
        &self.reporter
    }

    /// Returns a loader of components, under the limits in `spec` and the policy.
    pub fn loader(&self, spec: &RunSpec) -> Result<Loader> {
        Ok(Loader::new(&self.environment, self.load_options(spec)?)?
            .with_runtime(spec.limits.runtime))
    }

    /// A loader with the limits and the runtime that a stored run recorded.
    pub(crate) fn loader_for(&self, setup: &Setup, spec: &RunSpec) -> Result<Loader> {
        let loader = Loader::new(&self.environment, load_options(limits_of(setup), spec))?;
        Ok(match setup.runtime {
            Some(runtime) => loader.with_runtime(Some(runtime)),
            None => loader.without_files_or_clock(),
        })
    }

    /// Adds the policy in `file`, unless the user has named one already.
    pub(crate) fn or_policy_file(mut self, file: Option<&Path>) -> Result<Self> {
        if let Some(file) = file.filter(|_| self.policy_file.is_none()) {
            self.environment.policy = self.environment.policy.and(Policy::from_file(file)?);
            self.policy_file = Some(absolute(file).map_err(Error::input)?);
        }
        Ok(self)
    }
}

fn load_options(limits: Limits, spec: &RunSpec) -> LoadOptions {
    let compile_timeout = spec.components.compile_timeout();
    LoadOptions { limits, compile_timeout, offline: spec.model.offline }
}
