//! Exports a stored run's result, or its record, in a form that other tools take.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf, absolute},
};

use rase_core::{
    parts::{self, Part},
    text::printable_json,
};
use rase_record::{Chain, OpenError, RunFolder};
use rase_report::{
    History,
    export::{self, Claim, FolderFile, Layout, Redactor},
};

use crate::{
    error::{Error, Result},
    output,
    stored::{self, components, launch, reuse},
};

/// The Open Knowledge Format reserves these names.
const RESERVED_NAMES: [&str; 2] = ["index.md", "log.md"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// The skill as one text.
    #[default]
    Text,
    /// The chat turns that were tested, as JSON.
    Messages,
    /// An Agent Skills folder: its `SKILL.md`, and every other file that the run was given in it.
    Skill,
    /// An Open Knowledge Format document.
    Okf,
    /// The skill, its scores and the training rows, for a spreadsheet.
    Csv,
    /// The run's record, without its sealed material.
    Run,
    /// An application's prompts: a folder with a file for each, or else a JSON object.
    Prompts,
}

#[derive(Debug, Clone, Default)]
pub struct ExportOptions {
    pub format: ExportFormat,
    /// Leaves the words of every row, reply and skill out of an exported run.
    pub redact: bool,
    /// Without it, a skill or a run goes to a new folder in the current one, and any other format
    /// is returned as text.
    pub out: Option<PathBuf>,
    /// Replaces an existing file.
    pub force: bool,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exported {
    pub output: ExportOutput,
    /// What the run's test showed of the result in this form. An evaluation has no result.
    pub notice: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ExportOutput {
    Text(String),
    Written(PathBuf),
}

/// Exports the stored run in the folder `run`.
pub fn export(run: &Path, options: &ExportOptions) -> Result<Exported> {
    let folder = stored::open(run)?;
    let history = History::read(&folder)?;
    check_options(options, &history)?;
    let launch = launch::read(&folder).ok().flatten().unwrap_or_default();
    let inputs = Vec::from_iter(launch.inputs.iter().map(|input| launch.directory.join(input)));
    let file = |extension, text| write_or_return(options, &history, &inputs, extension, text);
    let is_skill = history.setup.settings.machinery.solving.is_skill();
    let output = match options.format {
        ExportFormat::Text => {
            file(if is_skill { "txt" } else { history.extension() }, export::text(&history))?
        }
        ExportFormat::Messages => file("json", printable_json(&export::messages(&history)))?,
        ExportFormat::Csv => file("csv", export::csv(&history))?,
        ExportFormat::Okf => {
            let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
            file("md", export::okf(&history, &now))?
        }
        ExportFormat::Prompts => match &options.out {
            Some(out) if out.is_dir() || out.extension().is_none_or(|own| own != "json") => {
                write_prompts(out, &history, options.force)?;
                ExportOutput::Written(out.clone())
            }
            _ => file("json", printable_json(&parts::to_json(&history.best().text)))?,
        },
        ExportFormat::Skill => ExportOutput::Written(write_skill(options, &history)?),
        ExportFormat::Run => ExportOutput::Written(write_run(options, &folder, &history)?),
    };
    let layout = match options.format {
        ExportFormat::Text | ExportFormat::Okf => Layout::Flat,
        ExportFormat::Skill => Layout::Folder,
        ExportFormat::Csv => Layout::Table,
        ExportFormat::Messages | ExportFormat::Run | ExportFormat::Prompts => Layout::Turns,
    };
    let has_result = !history.setup.settings.is_evaluation();
    let notices = [Claim::of(&history, layout).notice()]
        .into_iter()
        .chain(reuse::warning_for(run, &history.setup));
    Ok(Exported { output, notice: has_result.then(|| Vec::from_iter(notices).join(" ")) })
}

fn check_options(options: &ExportOptions, History { setup, .. }: &History) -> Result<()> {
    let is_reserved = |out: &PathBuf| RESERVED_NAMES.iter().any(|name| out.ends_with(name));
    Err(Error::input(match options.format {
        ExportFormat::Run => return Ok(()),
        _ if options.redact => "a skill cannot be redacted. Use --redact with `--format run`",
        _ if setup.redacted_from.is_some() => {
            "a redacted run holds no skill. Export from the original"
        }
        _ if setup.settings.is_evaluation() => {
            "`eval` evolves no skill. Use `--format run` to share its record"
        }
        ExportFormat::Prompts if !setup.settings.application_answers() => {
            "this run had no application's prompts. Use `--format text`"
        }
        ExportFormat::Messages if setup.settings.machinery.solving.is_agent() => {
            "an agent's turns depend on its tools. Use `--format skill`"
        }
        ExportFormat::Messages | ExportFormat::Skill if setup.settings.application_answers() => {
            "this run evolved an application's prompts. Use `--format prompts`"
        }
        ExportFormat::Messages | ExportFormat::Skill
            if setup.settings.machinery.solving.is_code() =>
        {
            "this run evolved Python, which is no prompt. Use `--format text`"
        }
        ExportFormat::Messages | ExportFormat::Skill | ExportFormat::Csv
            if setup.settings.is_document() =>
        {
            "this run improved a document. Use `--format text` or `--format okf`"
        }
        ExportFormat::Okf if options.out.as_ref().is_some_and(is_reserved) => {
            "Open Knowledge Format reserves the names index.md and log.md. Give another --out"
        }
        _ => return Ok(()),
    }))
}

fn write_or_return(
    options: &ExportOptions,
    history: &History,
    inputs: &[PathBuf],
    extension: &str,
    text: String,
) -> Result<ExportOutput> {
    let path = match &options.out {
        None => return Ok(ExportOutput::Text(text)),
        Some(out) if out.is_dir() => {
            out.join(export::skill_name(history)).with_extension(extension)
        }
        Some(out) => out.clone(),
    };
    output::check_not_input(inputs, &path)?;
    write(&path, &text, options.force).map(|()| ExportOutput::Written(path))
}

/// A skill's folder must have the skill's name. If `out` cannot be that folder, it is the parent.
fn write_skill(options: &ExportOptions, history: &History) -> Result<PathBuf> {
    let out = options.out.clone().unwrap_or_else(|| export::skill_name(history).into());
    let out = if out.ends_with("SKILL.md") { out.with_file_name(".") } else { out };
    let is_free = out.join("SKILL.md").exists() || !is_filled_folder(&out);
    let own_name = absolute(&out).ok().and_then(|out| Some(out.file_name()?.to_str()?.to_owned()));
    let (path, name) = match own_name.filter(|name| is_free && export::is_skill_name(name)) {
        Some(name) => (out.join("SKILL.md"), name),
        None => {
            (out.join(export::skill_name(history)).join("SKILL.md"), export::skill_name(history))
        }
    };
    let files = export::skill_files(history, &name).map_err(Error::input)?;
    let place = |file: &FolderFile| path.with_file_name(&file.path);
    // Nothing is written unless all of it can be.
    files.iter().try_for_each(|file| check_free(&place(file), &file.bytes, options.force))?;
    for file in &files {
        write(&place(file), &file.bytes, true)?;
        if file.is_executable {
            make_executable(&place(file)).map_err(|error| unwritable(&place(file), error))?;
        }
    }
    Ok(path)
}

/// A prompt that has a file in the folder already goes to that file, whatever its extension.
fn write_prompts(folder: &Path, history: &History, may_replace: bool) -> Result<()> {
    let known = if folder.is_dir() { rase_data::prompt_files(folder)? } else { Vec::new() };
    for Part { name, text } in parts::split(&history.best().text) {
        let file = known.iter().find(|(known, _)| *known == name).map(|(_, file)| file.clone());
        write(&file.unwrap_or_else(|| folder.join(name + ".txt")), &text, may_replace)?;
    }
    Ok(())
}

/// Leaves out `sealed/`, and `launch.json`, which names the user's files.
fn write_run(options: &ExportOptions, original: &RunFolder, history: &History) -> Result<PathBuf> {
    let suffix = if options.redact { "redacted" } else { "shared" };
    let out = options
        .out
        .clone()
        .unwrap_or_else(|| format!("run-{}-{suffix}", history.head.short()).into());
    if out.is_file() || is_filled_folder(&out) {
        return Err(Error::input(format!(
            "{} is in use. Give a new folder as --out",
            out.display()
        )));
    }
    let copy = RunFolder::create_at(&out, |copy| {
        if options.redact {
            redact(original, copy, history)?;
        } else {
            for digest in history.setup.components() {
                if let Ok(bytes) = components::find(original, digest) {
                    copy.write(&components::file_name(&bytes), bytes)?;
                }
            }
            copy.copy_from(original, Chain::Main.file())?;
        }
        stored::write_derived_files(copy).map(drop)
    });
    copy.map(|_| out).map_err(Error::from)
}

fn redact(original: &RunFolder, copy: &RunFolder, history: &History) -> Result<(), OpenError> {
    let (mut journal, mut redactor) =
        (copy.journal(Chain::Main, |_| Ok(()))?, Redactor::new(history.head));
    for entry in original.entries(Chain::Main)? {
        let mut entry = entry.map_err(|cause| original.damaged(Chain::Main, cause))?;
        redactor.redact(&mut entry.event);
        journal.append_at(entry.elapsed_ms, entry.event)?;
        // The run may still be going on.
        if entry.hash == history.head {
            break;
        }
    }
    Ok(journal.sync()?)
}

fn is_filled_folder(path: &Path) -> bool {
    fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some())
}

fn check_free(path: &Path, bytes: &[u8], may_replace: bool) -> Result<()> {
    let differs = || fs::read(path).is_ok_and(|old| !old.is_empty() && old != bytes);
    if !may_replace && path.is_file() && differs() {
        return Err(Error::input(format!(
            "{} exists. Give another --out, or --force",
            path.display()
        )));
    }
    Ok(())
}

fn write(path: &Path, contents: impl AsRef<[u8]>, may_replace: bool) -> Result<()> {
    check_free(path, contents.as_ref(), may_replace)?;
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, contents));
    written.map_err(|error| unwritable(path, error))
}

/// Lets whoever may read the file run it.
fn make_executable(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.permissions().mode();
    fs::set_permissions(path, fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::input(format!("cannot write {}: {error}. Check --out", path.display()))
}
