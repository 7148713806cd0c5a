//! Every command, flag and listed value in the release's help is still accepted.
//!
//! Each is tried with `--help` after it, so that it is parsed and nothing is run.

use anyhow::{Context, Result, ensure};

use super::released::Builds;
use super::sandbox::{Goal, Sandbox};

/// For an argument whose help lists no values, the first of these that the release takes.
const SAMPLES: [&str; 5] = ["7", "7s", "2026-03-01", "claude", "1,2"];

pub fn still_parses(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    let mut lines = Vec::new();
    collect(old, &[], &mut lines)?;
    for known in ["hook install --agent qwen", "log -n 7", "resume -- 7", "completions fish"] {
        ensure!(lines.iter().any(|line| line.join(" ") == known), "the help lacks `{known}`");
    }
    let mut lost = Vec::new();
    for line in lines {
        if !parses(new, &line)? {
            lost.push(line.join(" "));
        }
    }
    ensure!(lost.is_empty(), "no longer accepted:\n  goal {}", lost.join("\n  goal "));
    Ok(())
}

fn parses(goal: Goal, line: &[String]) -> Result<bool> {
    let mut args: Vec<&str> = line.iter().map(String::as_str).collect();
    // After `--`, help cannot be asked for. A folder that is not there stops the command instead.
    if args.contains(&"--") {
        args.splice(0..0, ["-C", "no-such-folder"]);
        return Ok(goal.run(&args)?.stderr.contains("no-such-folder"));
    }
    args.push("--help");
    Ok(goal.run(&args)?.code == Some(0))
}

/// Adds the command lines that the release accepts for `command` and those under it.
fn collect(old: Goal, command: &[String], lines: &mut Vec<Vec<String>>) -> Result<()> {
    let args: Vec<&str> = command.iter().map(String::as_str).chain(["-h"]).collect();
    let help = old.text(&args)?;
    lines.push(command.to_vec());
    let mut positionals = command.to_vec();
    for Entry { heading, names, about } in entries(&help) {
        let is_flag = names.starts_with('-');
        // The top level's help sorts its commands under several headings.
        let is_command = heading == "Commands:" || (command.is_empty() && !is_flag);
        let takes_value = names.contains(['<', '[']);
        let names = names.split([' ', ',', '[']).filter(|name| !name.is_empty());
        match heading {
            "Arguments:" => {
                if about.contains("follows `--`") {
                    positionals.push("--".to_owned());
                }
                let found = with_values(old, &positionals, &about)?;
                positionals.clone_from(&found[0]);
                lines.extend(found);
            }
            "Examples:" => {}
            _ if is_command => {
                for name in names.filter(|&name| name != "help") {
                    collect(old, &[command, &[name.to_owned()]].concat(), lines)?;
                }
            }
            _ if is_flag => {
                let names: Vec<&str> = names.collect();
                for flag in names.iter().filter(|name| name.starts_with('-')) {
                    let start = [command, &[(*flag).to_owned()]].concat();
                    if names.iter().any(|name| name.starts_with('=')) {
                        lines.extend([start, [command, &[format!("{flag}=false")]].concat()]);
                    } else if takes_value {
                        lines.extend(with_values(old, &start, &about)?);
                    } else {
                        lines.push(start);
                    }
                }
            }
            // Prose, or a table of exit codes.
            _ => {}
        }
    }
    Ok(())
}

/// `start` with each value that `about` lists, or else with a sample. Never empty.
fn with_values(old: Goal, start: &[String], about: &str) -> Result<Vec<Vec<String>>> {
    let line = |value: &str| [start, &[value.to_owned()]].concat();
    let listed = ["[possible values: ", "[one of "].iter().find_map(|mark| about.split_once(mark));
    if let Some((_, rest)) = listed {
        let (values, _) = rest.split_once([']', ';']).context("a list of values has no end")?;
        return Ok(values.split(", ").map(line).collect());
    }
    for sample in SAMPLES {
        if parses(old, &line(sample))? {
            return Ok(vec![line(sample)]);
        }
    }
    anyhow::bail!("the release takes none of {SAMPLES:?} after {start:?}")
}

/// One command or argument in the output of `-h`.
struct Entry<'a> {
    heading: &'a str,
    /// Such as `-f, --file <FILE>`.
    names: &'a str,
    about: String,
}

fn entries(help: &str) -> Vec<Entry<'_>> {
    /// Only the later lines of a description are indented further.
    const DEEPEST_ENTRY: usize = 6;

    let mut heading = "";
    let mut entries = Vec::<Entry>::new();
    for line in help.lines().filter(|line| !line.trim().is_empty()) {
        let text = line.trim_start();
        match (line.len() - text.len(), entries.last_mut()) {
            (0, _) => heading = line,
            (indent, Some(entry)) if indent > DEEPEST_ENTRY => entry.about += &format!(" {text}"),
            _ => {
                let (names, about) = text.split_once("  ").unwrap_or((text, ""));
                entries.push(Entry { heading, names, about: about.to_owned() });
            }
        }
    }
    entries
}
