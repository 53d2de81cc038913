//! The models of the improver and the judge, which differ from the solver's only where they say so.

use rase_core::{
    ModelRole,
    price::{Prices, RolePrice},
};
use rase_record::RoleSettings;

use super::{
    BackendName, Key, Mode, ModelSpec, RunSpec,
    format::{choice, integer, rate, switch, text},
    macros::keys,
};

/// How one role's model differs from the solver's. Each field is a flag that starts with the role's
/// name, such as `--improver-backend`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RoleSpec {
    pub backend: Option<BackendName>,
    pub model: Option<String>,
    pub endpoint: Option<String>,
    pub key_env: Option<String>,
    pub context: Option<u32>,
    pub think: bool,
    pub reply_tokens: Option<u32>,
    pub rpm: Option<u32>,
}

macro_rules! role_keys {
    ($role:expr, $group:ident, $heading:literal) => {
        keys! {
            #[group($group, $heading, Mode::ALL)]
            /// What serves this model [default: --backend]
            #[format(choice("BACKEND"))]
            backend,
            /// Its name [default: --model, on the same backend]
            #[format(text("MODEL"))]
            model,
            /// Its server's address [default: --endpoint, on the same backend]
            #[format(text("URL"))]
            endpoint,
            /// The environment variable that holds its key [default: the solver's, on the same server]
            #[format(text("NAME"))]
            key_env,
            /// The size of its context window [default: --context, on the same backend]
            #[format(integer("TOKENS", 256..=u32::MAX))]
            context,
            /// Let it think before it replies [default: --think, unless it names its backend]
            #[format(switch())]
            think,
            /// Its longest reply, with any thinking [default: fitted to the request]
            #[format(integer("TOKENS", 1..=u32::MAX))]
            reply_tokens,
            /// The most requests a minute to it [default: a share of --rpm, on the same server]
            #[format(rate())]
            rpm,
        }
        .into_iter()
        .map(|key| key.with_prefix($role))
    };
}

pub(super) fn keys() -> Vec<Key> {
    let improver = role_keys!(ModelRole::Improver, improver_model, "The improver's model");
    improver.chain(role_keys!(ModelRole::Judge, judge_model, "The judge's model")).collect()
}

impl RoleSpec {
    /// Whether the role may have another model than the solver's.
    pub(crate) fn names_a_model(&self) -> bool {
        self.backend.is_some() || self.model.is_some() || self.endpoint.is_some()
    }

    /// Whether the role uses the server of a solver on `solver_backend`.
    pub(crate) fn shares_server(&self, solver_backend: Option<BackendName>) -> bool {
        self.endpoint.is_none() && self.backend.or(solver_backend) == solver_backend
    }

    /// Whether the role has a server, a key or a rate limit of its own.
    pub(crate) fn has_own_connection(&self, solver_backend: Option<BackendName>) -> bool {
        !self.shares_server(solver_backend) || self.key_env.is_some() || self.rpm.is_some()
    }

    /// These settings, without any server if `--dry-run` simulates every role.
    pub(crate) fn as_used_with(&self, solver: &ModelSpec) -> Self {
        let Self { model, context, think, reply_tokens, .. } = self.clone();
        let simulated = Self { model, context, think, reply_tokens, ..Self::default() };
        if solver.dry_run { simulated } else { self.clone() }
    }

    fn thinks(&self, solver: &ModelSpec) -> bool {
        self.think || (solver.think && self.backend.is_none())
    }

    /// Fills in what this role leaves unset from the `solver`, whose backend has been chosen.
    pub(crate) fn over(&self, solver: &ModelSpec) -> ModelSpec {
        let &ModelSpec { request_timeout, retries, offline, .. } = solver;
        let mut spec = ModelSpec { request_timeout, retries, offline, ..ModelSpec::default() };
        spec.backend = self.backend.or(solver.backend);
        if self.shares_server(solver.backend) {
            spec = solver.clone();
        } else if spec.backend == solver.backend {
            (spec.model, spec.context) = (solver.model.clone(), solver.context);
        }
        if self.model.is_some() && spec.backend == Some(BackendName::Embedded) {
            spec.gguf_path = None;
        }
        ModelSpec {
            model: self.model.clone().or(spec.model),
            endpoint: self.endpoint.clone().or(spec.endpoint),
            key_env: self.key_env.clone().or(spec.key_env),
            context: self.context.or(spec.context),
            think: self.thinks(solver),
            rpm: self.rpm.or(spec.rpm),
            ..spec
        }
    }

    pub(crate) fn settings(&self, solver: &ModelSpec) -> RoleSettings {
        let think = Some(self.thinks(solver)).filter(|think| *think != solver.think);
        RoleSettings { think, reply_tokens: self.reply_tokens }
    }
}

impl RunSpec {
    /// The improver and the judge, each with its settings.
    pub(crate) fn other_roles(&self) -> [(ModelRole, &RoleSpec); 2] {
        [(ModelRole::Improver, &self.improver_model), (ModelRole::Judge, &self.judge_model)]
    }

    /// Whether the model of any role is simulated, which makes the whole job so.
    pub fn is_simulated(&self) -> bool {
        let is_simulated = |(_, role): (_, &RoleSpec)| role.backend == Some(BackendName::DryRun);
        self.model.is_simulated() || self.other_roles().into_iter().any(is_simulated)
    }

    /// The most distinct models that a job may call.
    pub(crate) fn model_count(&self) -> u64 {
        let may_differ = |role: &RoleSpec| {
            *role != RoleSpec { reply_tokens: role.reply_tokens, ..RoleSpec::default() }
        };
        1 + self.other_roles().into_iter().filter(|(_, role)| may_differ(role)).count() as u64
    }

    /// The prices that were given. A role that has the solver's model also has its price.
    pub(crate) fn prices(&self) -> Prices {
        let given = self.budget.price.iter().map(|&RolePrice { role, price }| (role, price));
        let mut prices = Prices(given.collect());
        for (role, own) in self.other_roles() {
            let is_solvers = own.shares_server(self.model.backend)
                && (own.model.is_none() || own.model == self.model.model);
            if let Some(&price) = prices.0.get(&ModelRole::Solver).filter(|_| is_solvers) {
                prices.0.entry(role).or_insert(price);
            }
        }
        prices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOLVER: &str = "backend = 'openai'\nmodel = 'm'\nendpoint = 'a'\nkey-env = 'K'
        context = 999\nthink = true\nrpm = 9\nretries = 1\n";

    fn spec(toml: &str) -> RunSpec {
        toml::from_str(toml).unwrap()
    }

    fn improver(own: &str) -> ModelSpec {
        let spec = spec(&format!("{SOLVER}{own}"));
        spec.improver_model.over(&spec.model)
    }

    #[test]
    fn a_role_inherits_less_the_further_it_is_from_the_solver() {
        assert_eq!(improver(""), spec(SOLVER).model);
        let on_another_server = "backend = 'openai'\nmodel = 'm'\nendpoint = 'b'\ncontext = 999\nthink = true\nretries = 1";
        assert_eq!(improver("improver-endpoint = 'b'"), spec(on_another_server).model);
        let on_another_backend = spec("backend = 'anthropic'\nretries = 1").model;
        assert_eq!(improver("improver-backend = 'anthropic'"), on_another_backend);
    }

    #[test]
    fn only_a_role_with_the_solvers_model_inherits_its_price() {
        let prices =
            spec(&format!("{SOLVER}improver-model = 'big'\nprice = 'solver=1/2'")).prices();
        assert_eq!(Vec::from_iter(prices.0.into_keys()), [ModelRole::Solver, ModelRole::Judge]);
    }
}
