//! `plugin`, with its subcommands.

use std::path::Path;

use rase::{
    Error, Host, Result, RunSpec,
    core::{
        Source, TaskInfo,
        text::{counted, labelled, one_line, shell_word},
    },
    data::{DataFiles, Rows},
    plugins::{
        About, build,
        check::{self, Finding, Review},
        inspect::{self, Description, Inspection},
        publish::{self, PullOptions},
        scaffold::{self, Kind, Language},
    },
};
use serde_json::{Value, json};

use crate::{
    args::{BuildArgs, CheckArgs, InspectArgs, PluginCommand, PullArgs, PushArgs},
    display,
};

pub async fn plugin(host: &Host, command: PluginCommand) -> Result<()> {
    match command {
        PluginCommand::New { name, lang, kind } => {
            let (language, kind) = (lang.into(), kind.into());
            let source = scaffold::create(&name, language, kind)?;
            let (file, build) =
                (shell_word(&source), format!("plugin build {}", shell_word(&name)));
            let commands = match (language, kind) {
                (_, Kind::Scorer) => vec![format!("eval --data FILE --scorer {file}")],
                (Language::Python, Kind::Task | Kind::ProgramTask | Kind::Environment) => {
                    vec![format!("run --dry-run --plugins {file}"), build + "    # to publish it"]
                }
                _ => vec![build],
            };
            let commands =
                String::from_iter(commands.iter().map(|one| format!("\n  rase-host {one}")));
            display::result(&format!("Wrote {}. Edit it, and then:{commands}", source.display()))
        }
        PluginCommand::Build(args) => build(host, &args).await,
        PluginCommand::Check(args) => check(host, &args).await,
        PluginCommand::Inspect(args) => inspect(host, &args).await,
        PluginCommand::Push(args) => push(host, &args).await,
        PluginCommand::Pull(args) => pull(host, args).await,
    }
}

async fn build(host: &Host, args: &BuildArgs) -> Result<()> {
    let spec = &args.settings.spec;
    let built = build::build(host.environment(), &args.folder, spec.model.offline).await?;
    display::field("Built", format!("{}, {} KiB", built.file.display(), built.bytes / 1024));
    if !args.no_check {
        review(host, &built.file, spec, None, false).await?;
    }
    let (flag, file) = (built.world.flag(), shell_word(&built.file));
    display::result(&format!("Try it with:\n  rase-host run --dry-run {flag} {file}"))
}

async fn check(host: &Host, args: &CheckArgs) -> Result<()> {
    let spec = &args.settings.spec;
    spec.check()?;
    let read = |data| Rows::read(DataFiles { data, held_out: None, sealed: None }, &spec.rows, &[]);
    let rows = spec.tasks.data.as_deref().map(read).transpose()?;
    review(host, &args.file, spec, rows.map(|rows| rows.sources()), args.json).await
}

async fn review(
    host: &Host,
    path: &Path,
    spec: &RunSpec,
    rows: Option<Vec<Source>>,
    json: bool,
) -> Result<()> {
    let (runtime, options) = (spec.limits.runtime, host.load_options(spec)?);
    let reviews = check::check_in(runtime, host.environment(), options, path, rows).await?;
    let failed = reviews.iter().filter(|review| !review.faults.is_empty()).count();
    if json {
        display::json(&json!({ "ok": failed == 0, "tasks": reviews }))?;
    } else {
        display::lines(reviews.iter().flat_map(review_lines))?;
    }
    if failed > 0 {
        let all = counted(reviews.len(), "task");
        return Err(Error::failed(format!("{failed} of {all} did not pass")));
    }
    Ok(())
}

fn review_lines(Review { id, faults, warnings, anchors, unskilled }: &Review) -> Vec<String> {
    let line = |kind: &str, Finding { rule, message }: &Finding| {
        format!("  {kind} {}: {message}", json!(rule).as_str().unwrap_or_default())
    };
    let mut lines = vec![format!("{id}: {}", if faults.is_empty() { "passed" } else { "FAILED" })];
    lines.extend(faults.iter().map(|fault| line("fault", fault)));
    lines.extend(warnings.iter().map(|warning| line("warning", warning)));
    lines.extend(anchors.iter().map(|anchor| {
        let (name, measured, error) =
            (one_line(&anchor.name), anchor.measured, anchor.standard_error);
        format!("  anchor {name}: {}, and measures {measured:.4} ± {error:.4}", anchor.stated)
    }));
    lines.extend(unskilled.iter().map(|agent| {
        format!("  {} scores {:.3}", json!(agent.rule).as_str().unwrap_or_default(), agent.score)
    }));
    lines
}

/// An operator must see the digest and the imports even of a component that may not run.
async fn inspect(host: &Host, InspectArgs { file, json, settings }: &InspectArgs) -> Result<()> {
    let inspection = inspect::inspect(file)?;
    let description: Result<Description> =
        async { Ok(inspect::describe(&host.loader(&settings.spec)?, file).await?) }.await;
    if *json {
        display::json(&inspection_json(&inspection, description.as_ref().ok()))?;
    } else {
        display::lines(inspection_lines(&inspection, description.as_ref().ok()))?;
    }
    description.map(drop)
}

fn inspection_json(inspection: &Inspection, description: Option<&Description>) -> Value {
    let module = description.and_then(|description| description.module.as_ref());
    json!({
        "digest": inspection.digest,
        "bytes": inspection.bytes,
        "capabilities": inspection.capabilities,
        "imports": inspection.imports,
        "exports": inspection.exports,
        "tasks": description.map(|description| &description.tasks),
        "module": module.map(|About { id, version, summary, calls }| {
            json!({ "id": id, "version": version, "summary": summary, "calls": calls })
        }),
    })
}

fn inspection_lines(inspection: &Inspection, description: Option<&Description>) -> Vec<String> {
    let Inspection { digest, bytes, capabilities, world, .. } = inspection;
    let needs = if capabilities.is_empty() { "nothing".into() } else { capabilities.join(", ") };
    let mut lines = vec![
        labelled("Digest", format!("sha256:{digest}")),
        labelled("Size", format!("{} KiB", bytes.div_ceil(1024))),
        labelled("Asks for", needs),
    ];
    let Some(Description { tasks, module }) = description else { return lines };
    for TaskInfo { id, version, category, summary, .. } in tasks {
        let line = format!("{id}, version {version}, in {category}: {summary}");
        lines.push(labelled("Task", one_line(&line)));
    }
    if let Some((About { id, version, summary, calls }, world)) = module.as_ref().zip(*world) {
        let line = format!("{id}, version {version}, {world} on {calls} calls: {summary}");
        lines.push(labelled("Module", one_line(&line)));
    }
    lines
}

async fn push(host: &Host, args: &PushArgs) -> Result<()> {
    let loader = host.loader(&args.settings.spec)?;
    let pushed = publish::push(&loader, &args.file, &args.reference, args.plain_http).await?;
    display::field("Digest", format!("sha256:{}", pushed.digest));
    display::result(&pushed.reference)
}

async fn pull(
    host: &Host,
    PullArgs { reference, out, update, plain_http }: PullArgs,
) -> Result<()> {
    let options = PullOptions { reference, folder: out, update, plain_http };
    let mut printed = Vec::new();
    publish::pull(host.environment(), &options, |path, digest| {
        printed.push(display::result(&format!("{} sha256:{digest}", path.display())));
    })
    .await?;
    printed.into_iter().collect()
}
