//! The generated bindings, and validated conversions between their types and the host's.

use std::collections::BTreeSet;

use exports::rase::plugin::{catalog, generator};
use rase::plugin::types;
use rase_core::{self as core, text::clip};

wasmtime::component::bindgen!({
    path: "../../../wit",
    world: "task-with-probes",
    imports: { "rase:plugin/exec": async | trappable, default: trappable },
    exports: { default: async },
    // A task that is Python source passes the same records as JSON.
    additional_derives: [serde::Serialize, serde::Deserialize],
});

pub(crate) mod skill {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "skill",
        imports: { default: trappable },
        exports: { default: async },
        additional_derives: [serde::Serialize, serde::Deserialize],
        with: {
            "rase:plugin/exec": super::rase::plugin::exec,
            "rase:plugin/log": super::rase::plugin::log,
            "rase:plugin/types": super::rase::plugin::types,
        },
    });
}

pub(crate) mod environment {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "environments",
        exports: { default: async },
        additional_derives: [serde::Serialize, serde::Deserialize],
        with: { "rase:plugin/types": super::rase::plugin::types },
    });
}

pub(crate) mod improver {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "improver",
        imports: { default: trappable },
        exports: { default: async },
        with: {
            "rase:plugin/log": super::rase::plugin::log,
            "rase:plugin/model": super::skill::rase::plugin::model,
            "rase:plugin/types": super::rase::plugin::types,
        },
    });
}

pub(crate) mod runtime {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "runtime",
        imports: { "rase:plugin/relay": async | trappable, default: trappable },
        exports: { default: async },
        // The scientific runtime passes the same records as JSON.
        additional_derives: [serde::Serialize, serde::Deserialize],
        with: { "rase:plugin/model": super::skill::rase::plugin::model },
    });
}

pub(crate) fn check_name(name: &str) -> Result<(), String> {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    if name.is_empty() || name.len() > 64 || !name.bytes().all(allowed) {
        let name = clip(name, 80);
        return Err(format!("the name {name:?}, which is not 1 to 64 of a-z, 0-9 and -"));
    }
    Ok(())
}

/// Validates the descriptions of all the tasks in one file.
pub(crate) fn checked_infos(
    described: Vec<catalog::TaskInfo>,
) -> Result<Vec<core::TaskInfo>, String> {
    let infos = described.into_iter().map(checked_info).collect::<Result<Vec<_>, _>>()?;
    let mut ids = BTreeSet::new();
    match infos.iter().find(|info| !ids.insert(&info.id)) {
        Some(info) => Err(format!("the id `{}` twice", info.id)),
        None if infos.is_empty() => Err("no task".to_owned()),
        None => Ok(infos),
    }
}

fn checked_info(info: catalog::TaskInfo) -> Result<core::TaskInfo, String> {
    check_name(&info.id).and(check_name(&info.category))?;
    if matches!(info.kind, catalog::ArtifactKind::Program) {
        let baseline = info.baseline.as_deref().filter(|source| !source.trim().is_empty());
        if baseline.is_none_or(|source| core::program::regions(source).is_err()) {
            return Err(format!("no baseline for `{}`, or one with an unpaired marker", info.id));
        }
    }
    if info.max_reply_tokens == 0 {
        return Err(format!("no room for a reply to `{}`", info.id));
    }
    let anchor = |catalog::Anchor { name, raw, score }| core::Anchor { name, raw, score };
    let anchors: Vec<core::Anchor> = info.anchors.into_iter().map(anchor).collect();
    if anchors.iter().any(|anchor| !anchor.raw.is_finite() || !anchor.score.is_finite()) {
        return Err(format!("an anchor of `{}` that is not a number", info.id));
    }
    Ok(core::TaskInfo {
        id: info.id,
        version: info.version,
        category: info.category,
        summary: info.summary,
        kind: match info.kind {
            catalog::ArtifactKind::Skill => core::ArtifactKind::Skill,
            catalog::ArtifactKind::Program => core::ArtifactKind::Program,
            catalog::ArtifactKind::Document => core::ArtifactKind::Document,
        },
        origin: match info.origin {
            catalog::Origin::Generated => core::Origin::Generated,
            catalog::Origin::Rows => core::Origin::Rows,
        },
        optional: info.optional,
        dimensions: info.dimensions,
        max_reply_tokens: info.max_reply_tokens,
        baseline: info.baseline,
        anchors,
        max_turns: None,
    })
}

/// Validates a verdict. The result has exactly the task's declared dimensions, in their order.
pub(crate) fn checked_verdict(
    verdict: types::Verdict,
    task: &core::TaskInfo,
) -> Result<core::Verdict, String> {
    let mut scores = verdict.dimensions.iter().map(|given| given.score).chain([verdict.score]);
    if let Some(score) = scores.find(|score| !(0.0..=1.0).contains(score)) {
        return Err(format!("the score {score}, which is not from 0 to 1"));
    }
    if let Some(raw) = verdict.raw.filter(|raw| !raw.is_finite()) {
        return Err(format!("the raw score {raw}"));
    }
    if let Some(stray) = verdict.dimensions.iter().find(|d| !task.dimensions.contains(&d.name)) {
        return Err(format!("the undeclared dimension {:?}", clip(&stray.name, 80)));
    }
    let dimension = |name: &String| core::Dimension {
        name: name.clone(),
        score: verdict.dimensions.iter().find(|d| d.name == *name).map_or(0.0, |d| d.score),
    };
    Ok(core::Verdict {
        score: verdict.score,
        success: verdict.success,
        well_formed: verdict.well_formed,
        dimensions: task.dimensions.iter().map(dimension).collect(),
        feedback: clip(&verdict.feedback, core::Verdict::MAX_FEEDBACK_LEN),
        expected: verdict.expected,
        raw: verdict.raw,
    })
}

impl From<types::Instance> for core::Instance {
    fn from(types::Instance { prompt, key, group, variant }: types::Instance) -> Self {
        Self { prompt, key, group, variant, row: None }
    }
}

impl From<&core::Instance> for types::Instance {
    fn from(instance: &core::Instance) -> Self {
        let core::Instance { prompt, key, group, variant, .. } = instance.clone();
        Self { prompt, key, group, variant }
    }
}

impl From<&core::Source> for generator::Source {
    fn from(source: &core::Source) -> Self {
        match source {
            core::Source::Drawn { seed, level } => Self::Drawn(generator::Draw {
                seed: *seed,
                level: match level {
                    core::Level::Easy => generator::Level::Easy,
                    core::Level::Medium => generator::Level::Medium,
                    core::Level::Hard => generator::Level::Hard,
                },
            }),
            core::Source::Row(cells) => {
                let field = |core::Field { name, value }| types::Field { name, value };
                Self::Row(cells.iter().cloned().map(field).collect())
            }
        }
    }
}
