//! `goal journal`: where the history is kept, whether it is whole, and moving it about.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::path::{Path, PathBuf};

use goal_core::{State, text};
use goal_journal::{Damage, Findings, IfNotEmpty, Store};
use goal_settings::Layer;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, OrLog, Result};
use crate::home::Place;
use crate::ops::context::{Context, may_reach_agent, refuse_inside_turn};
use crate::ui::{self, Format};
use crate::workspace::lands_in;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Journal {
    /// Print the path of the journal's file
    Path,
    /// Check every byte of the journal; exit 1 if any is not as it was written
    Verify(Format),
    /// Salvage a damaged journal, keep the original, and say what was lost
    Repair,
    /// Print the whole history as JSON Lines
    Export,
    /// Make this workspace's journal from an export
    Import {
        /// The export; stdin if this is `-` or left out
        file: Option<PathBuf>,
        /// Take the place of an existing history, which is kept beside the journal
        #[arg(long)]
        replace: bool,
    },
}

impl Journal {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Path => {
                // For `$(…)`, so the path is left exactly as it is.
                let path = context.find_place()?.journal.into_os_string().into_encoded_bytes();
                Ok(io::stdout().write_all(&[&path[..], b"\n"].concat())?)
            }
            Self::Verify(format) => verify(context, format),
            Self::Repair => repair(context),
            Self::Export => {
                let found = context.find()?;
                let store = found.store.ok_or_else(|| no_journal(context, &found.place))?;
                refuse_leaking_export(context, &found.place, store.state())?;
                Ok(store.export(io::stdout().lock())?)
            }
            Self::Import { file, replace } => {
                let existing = if replace { IfNotEmpty::Replace } else { IfNotEmpty::Refuse };
                import(context, open_export(file.as_deref())?, existing)
            }
        }
    }
}

/// Refuses an export that could show a hidden check to an agent.
fn refuse_leaking_export(context: &Context, place: &Place, state: &State) -> Result {
    // Broken settings must not keep a history from being saved.
    let settings = context.settings(place, state.goal(), Layer::new());
    let has_hidden_checks = settings.map(|it| !it.hidden_checks().is_empty());
    if !has_hidden_checks.unwrap_or(may_reach_agent(state)) {
        return Ok(());
    }
    if may_reach_agent(state) {
        return Err(Error::refused("this history is not exported during a turn of its Goal")
            .hint("`goal log` shows what an agent may see"));
    }
    if lands_in(&place.workspace) {
        return Err(Error::refused(
            "this history holds a hidden check, which an agent could read there",
        )
        .hint("export it to a file outside the workspace"));
    }
    Ok(())
}

fn no_journal(context: &Context, place: &Place) -> Error {
    Error::refused(format!("there is no journal for {place}")).hint(context.how_to_begin(place))
}

fn existing_place(context: &Context) -> Result<Place> {
    // A journal that has lost its Goal must not be passed over for an enclosing folder's.
    let own = context.here_or_gone()?;
    let place = context.find_place()?;
    let is_damaged = || goal_journal::verify(&own.journal).is_ok_and(|found| !found.is_sound());
    if own != place && (own.is_emptied() || is_damaged()) {
        return Ok(own);
    }
    if place.journal.exists() { Ok(place) } else { Err(no_journal(context, &place)) }
}

fn say(line: impl std::fmt::Display) -> Result {
    ui::print(text::plain(&line.to_string()))
}

/// What `goal journal verify --json` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JournalView {
    path: String,
    /// Whether every byte is as it was written.
    ok: bool,
    /// How many are intact.
    records: u64,
    commits: u64,
    damage: Vec<DamageView>,
    /// What a crash left of the last write, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    torn_write: Option<String>,
    /// Files that hold earlier torn writes.
    set_aside: Vec<String>,
}

/// Bytes that are not as they were written.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DamageView {
    offset: u64,
    size: u64,
    /// Absent if nothing intact follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    lost_records: Option<u64>,
}

impl JournalView {
    fn new(journal: &Path, findings: &Findings) -> Self {
        let damage = |it: &Damage| DamageView {
            offset: it.offset(),
            size: it.size(),
            lost_records: it.lost_records(),
        };
        Self {
            path: journal.display().to_string(),
            ok: findings.is_sound(),
            records: findings.records(),
            commits: findings.commits(),
            damage: findings.damage().iter().map(damage).collect(),
            torn_write: findings.torn_write().map(ToString::to_string),
            set_aside: findings.set_aside().iter().map(|it| it.display().to_string()).collect(),
        }
    }
}

fn tell_findings(journal: &Path, findings: &Findings) -> Result {
    say(format!("{}: {} are intact.", journal.display(), contents(findings)))?;
    tell_faults(findings)?;
    for file in findings.set_aside() {
        say(format!("An incomplete write was moved to {} earlier.", file.display()))?;
    }
    if findings.is_sound() { say("Every checksum holds.") } else { Ok(()) }
}

fn verify(context: &Context, format: Format) -> Result {
    let place = existing_place(context)?;
    let journal = place.journal.clone();
    let findings = goal_journal::verify(&journal)?;
    let repair = context.command("journal repair");
    if place.is_emptied() {
        if format.json {
            ui::print_json(&JournalView { ok: false, ..JournalView::new(&journal, &findings) })?;
        }
        let cause = format!("the journal {} is empty: all that it held is lost", journal.display());
        return Err(Error::failure(cause)
            .hint(format!("put back a copy of it, or begin it anew with `{repair}`")));
    }
    if format.json {
        ui::print_json(&JournalView::new(&journal, &findings))?;
    } else {
        tell_findings(&journal, &findings)?;
    }
    if findings.is_sound() {
        return Ok(());
    }
    Err(match findings.damage().first() {
        Some(damage) => {
            Error::failure(format!("the journal is damaged at byte {}", damage.offset()))
                .hint(format!("`{repair}` keeps the original and salvages the rest"))
        }
        None => Error::failure("the journal's end was torn by a crash, or is damaged")
            .hint(format!("`{repair}` moves those bytes aside, as the next write would")),
    })
}

fn repair(context: &Context) -> Result {
    let place = existing_place(context)?;
    if place.is_emptied() {
        place.create()?;
        return say("The journal was empty, so nothing could be salvaged. It has begun anew.");
    }
    let repaired = goal_journal::repair(place.journal)?;
    let findings = repaired.findings();
    if findings.is_sound() {
        return say(format!("Nothing to repair: {} are intact.", contents(findings)));
    }
    say(format!("Repaired: {} were kept.", contents(findings)))?;
    tell_faults(findings)?;
    let Some(original) = repaired.original() else { return Ok(()) };
    say(format!("The original is at {}.", original.display()))?;
    if repaired.is_state_exact() {
        return say("The Goal's state and meters are exactly as they were.");
    }
    say(format!(
        "The Goal's state lacks what was lost, so its meters may be too low and a pause or an edit \
         may be missing. Look at `{}` before you go on.",
        context.command("status")
    ))
}

fn contents(findings: &Findings) -> String {
    format!("{} records in {} commits", findings.records(), findings.commits())
}

fn tell_faults(findings: &Findings) -> Result {
    let damage = findings.damage().iter().map(ToString::to_string);
    let torn = findings.torn_write().map(ToString::to_string);
    damage.chain(torn).try_for_each(|fault| say(format!("  {fault}")))
}

fn open_export(file: Option<&Path>) -> Result<Box<dyn BufRead>> {
    match file {
        Some(file) if file != "-" => {
            Ok(Box::new(BufReader::new(File::open(file).map_err(Error::io("read", file))?)))
        }
        None if io::stdin().is_terminal() => Err(Error::usage("there is no export to read")
            .hint("name the file that `goal journal export` wrote, or pipe it in")),
        _ => Ok(Box::new(io::stdin().lock())),
    }
}

fn import(context: &Context, export: impl BufRead, existing: IfNotEmpty) -> Result {
    use goal_journal::Error::{BadExport, NotEmpty};

    // Like a new Goal, an import goes in this very folder, unless it is to replace one.
    let place =
        if existing == IfNotEmpty::Replace { context.find_place()? } else { context.here()? };
    let replaced = Store::open_existing(&place.journal).or_log("open the journal to be replaced");
    if let Some(store) = replaced.flatten() {
        refuse_inside_turn(store.state())?;
    }
    let imported =
        goal_journal::import(&place.journal, export, existing).map_err(|error| match error {
            NotEmpty { .. } => Error::refused(format!("{place} already has a history")).hint(
                "import under another --name, or with --replace, which keeps the old journal",
            ),
            BadExport { .. } => Error::usage(error),
            _ => error.into(),
        })?;
    place.create()?;
    say(format!("Imported {} records into {place}.", imported.records()))?;
    if let Some(original) = imported.original() {
        say(format!("The journal that was there is at {}.", original.display()))?;
    }
    say("A Goal remembers its agent and check commands; resume it only if you trust the export.")
}
