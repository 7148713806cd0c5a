//! Makes each turn's prompt, and keeps it for whoever wants to read what was sent.
//!
//! Prompts are long and mostly alike, so they are kept beside the journal and not in it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use goal_core::{GoalId, Told, Turn};
use serde::{Deserialize, Serialize};

use super::folders::{prompts_file, scratch_folder, told_file};
use crate::agent::driver::Knows;
use crate::error::{Error, OrLog, Result};
use crate::secrets::Secrets;

/// One line of a Goal's file of prompts.
#[derive(Serialize, Deserialize)]
struct Sent {
    turn: u64,
    prompt: String,
}

/// It is in a file, since each call of a Stop hook is a new process.
#[derive(Serialize, Deserialize)]
struct LastPrompt {
    conversation: String,
    told: Told,
}

/// What a host says to one conversation.
pub struct Addressee {
    /// Tells the conversation from the Goal's others.
    pub conversation: String,
    /// What it needs to be told once.
    pub rules: Vec<String>,
    /// What holds for this turn alone.
    pub news: Vec<String>,
}

pub struct Prompter {
    pub turn: Turn,
    pub addressee: Addressee,
    pub scratch: PathBuf,
    pub secrets: Arc<Secrets>,
}

impl Prompter {
    pub fn prompt(&self, knows: Knows) -> String {
        let Addressee { conversation, rules, news } = &self.addressee;
        let news = news.join("\n\n");
        let earlier = self.last_told();
        let prompt = self.turn.prompt().with_rules(rules).with_guidance(&news);
        let prompt = match knows {
            Knows::EarlierTurns => prompt.after(earlier.as_ref()),
            Knows::Nothing => prompt.for_new_conversation(),
        };
        let last = LastPrompt { conversation: conversation.clone(), told: prompt.told() };
        let prompt = prompt.to_string();
        self.keep(&prompt, &last).or_log("keep a prompt");
        prompt
    }

    fn last_told(&self) -> Option<Told> {
        let json = fs::read(told_file(&self.scratch)).ok()?;
        // A shorter text may have been written over a longer one.
        let line = json.split(|byte| *byte == b'\n').next()?;
        let last: LastPrompt = serde_json::from_slice(line).or_log("read what was last told")?;
        (last.conversation == self.addressee.conversation).then_some(last.told)
    }

    fn keep(&self, prompt: &str, last: &LastPrompt) -> io::Result<()> {
        // Emptying a file first would make ext4 flush it, in every turn.
        let told =
            File::options().create(true).write(true).truncate(false).open(told_file(&self.scratch));
        told?.write_all(format!("{}\n", serde_json::to_string(last)?).as_bytes())?;

        let sent =
            Sent { turn: self.turn.number(), prompt: self.secrets.masked(prompt).into_owned() };
        let file = prompts_file(&self.scratch, self.turn.permit().goal().id());
        // The break comes first, so that a line which a crash has torn spoils no other.
        let line = format!("\n{}", serde_json::to_string(&sent)?);
        File::options().create(true).append(true).open(file)?.write_all(line.as_bytes())
    }
}

/// The prompts of one turn, oldest first. A turn that was tried again has several.
pub fn sent_in_turn(journal: &Path, goal: GoalId, turn: u64) -> Result<Vec<String>> {
    let path = prompts_file(&scratch_folder(journal), goal);
    let file = match File::open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened.map_err(Error::io("read", &path))?,
    };
    let mut prompts = Vec::new();
    for line in BufReader::new(file).split(b'\n') {
        let line = line.map_err(Error::io("read", &path))?;
        let sent = serde_json::from_slice::<Sent>(&line).ok().filter(|sent| sent.turn == turn);
        prompts.extend(sent.map(|sent| sent.prompt));
    }
    Ok(prompts)
}
