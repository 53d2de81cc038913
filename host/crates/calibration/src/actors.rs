//! The simulated task and model that the loop runs against.

use async_trait::async_trait;
use rase_core::{
    ArtifactKind, Call, Fault, Finish, Instance, ModelIdentity, Origin, Reply, Role, Source, Task,
    TaskInfo, Verdict,
};
use rase_model::{Backend, ModelError};

use crate::World;

const RULE: &str = "Follow rule ";

pub(crate) fn rules_in(skill: &str) -> Vec<u64> {
    let number = |rest: &str| rest.split('.').next()?.parse().ok();
    skill.split(RULE).skip(1).filter_map(number).collect()
}

pub(crate) fn instance(task: u64, number: u64) -> Instance {
    Instance { prompt: format!("{task} {number}"), ..Instance::default() }
}

/// A task whose answers are scores: the model replies with a number, and the task returns it as the
/// verdict's score.
pub(crate) struct SimulatedTask {
    number: u64,
    info: TaskInfo,
}

impl SimulatedTask {
    pub fn new(number: u64) -> Self {
        let info = TaskInfo {
            id: format!("quiz-{number}"),
            version: "1".to_owned(),
            category: "simulated".to_owned(),
            summary: String::new(),
            kind: ArtifactKind::Skill,
            origin: Origin::Generated,
            optional: false,
            dimensions: Vec::new(),
            max_reply_tokens: 8,
            baseline: None,
            anchors: Vec::new(),
        };
        Self { number, info }
    }
}

#[async_trait]
impl Task for SimulatedTask {
    fn info(&self) -> &TaskInfo {
        &self.info
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        match source {
            Source::Drawn { seed, .. } => Ok(instance(self.number, *seed)),
            Source::Row(_) => Err(Fault::Declined("it reads no rows".to_owned())),
        }
    }

    async fn evaluate(&self, _: &Instance, answer: &str) -> Result<Verdict, Fault> {
        let score: f64 = answer.parse().map_err(|_| Fault::Trap("on purpose".to_owned()))?;
        Ok(Verdict {
            score,
            success: score == 1.0,
            well_formed: true,
            dimensions: Vec::new(),
            feedback: String::new(),
            expected: None,
            raw: None,
        })
    }
}

/// A model that answers with the world's score. As an improver it adds one new rule, without
/// knowing the rule's effect unless it has insight (see `World::insight`).
pub(crate) struct SimulatedModel {
    world: World,
    identity: ModelIdentity,
}

impl SimulatedModel {
    pub fn new(world: World) -> Self {
        let [backend, name] = ["calibration", "simulated"].map(str::to_owned);
        let identity =
            ModelIdentity { backend, name, digest: None, context: 8192, simulated: true };
        Self { world, identity }
    }
}

#[async_trait]
impl Backend for SimulatedModel {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        1
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Reply, ModelError> {
        let messages = &call.request.messages;
        let (skill, request) = (&messages[0].content, &messages[messages.len() - 1].content);
        let text = match call.role {
            Role::Solver => {
                let numbers: Vec<u64> = request.split(' ').flat_map(str::parse).collect();
                let score = self.world.score(&rules_in(skill), numbers[0], numbers[1], seed.into());
                score.map_or("trap".to_owned(), |score| score.to_string())
            }
            Role::Improver | Role::Meta => {
                let tagged = request.split_once("<instructions>\n").map_or("", |(_, rest)| rest);
                let (parent, guide) = tagged.split_once("\n</instructions>").unwrap_or_default();
                let hints = if call.role == Role::Meta { Vec::new() } else { rules_in(guide) };
                let rule = self.world.next_rule(&hints, seed);
                format!("<instructions>{parent}\n{RULE}{rule}.</instructions>")
            }
            Role::Probe | Role::Debate | Role::Judge => "Go on.".to_owned(),
        };
        Ok(Reply { text, finish: Finish::Complete, ..Reply::overflow() })
    }
}
