//! Puts one question about the workspace to the agent, which may change nothing.

use goal_core::limits::{MAX_BACKOFF, MAX_RETRIES, backoff};
use goal_core::text;

use crate::bounds::Terms;
use crate::engine::Config;
use crate::error::{Error, OrLog, Result};
use crate::process::Cancel;
use crate::process::clock::now;
use crate::ui::{self, warn};
use crate::verify::{NoAnswer, Question, Site, ask_agent};

/// Returns the agent's reply as plain text, with no secret in it.
pub fn ask_for_draft(config: &Config, prompt: String) -> Result<String> {
    let mut fingerprinter = config.fingerprinter()?;
    let mut fingerprint = || fingerprinter.take().or_log("fingerprint the workspace");
    let before = fingerprint();
    ui::print_aside("The agent is reading the workspace…");
    let reply = ask(config, prompt)?;
    if fingerprint() != before {
        warn("the workspace changed while the agent was drafting");
    }
    Ok(config.secrets.masked(&text::plain(&reply)).into_owned())
}

/// Asks the agent, and tries again after a provider's limit only if the wait is short, since there
/// is no Goal to record a long wait in.
fn ask(config: &Config, prompt: String) -> Result<String> {
    let settings = &config.settings;
    let bounds = config.bounds(config.supervisor(None)?)?;
    let _guard = bounds.guard(&Terms::of(settings).roles(), config.guard_places())?;
    let site = Site {
        folder: &config.folder,
        settings,
        agent: config.agent(),
        bounds: &bounds,
        secrets: &config.secrets,
        variables: config.variables.clone(),
        cancel: &Cancel::new(),
    };
    let limit = settings.turn_timeout().or(settings.idle_timeout());
    let question = Question { prompt, limit, on_spend: &|_| {} };
    let mut retries = 0;
    let why = loop {
        match ask_agent(&site, &question) {
            Ok(reply) => return Ok(reply),
            Err(NoAnswer::Failed(why)) => break why,
            Err(NoAnswer::Later(why, reset)) => {
                let wait = backoff(retries).max(reset.unwrap_or_default().since(now()));
                if retries == MAX_RETRIES || wait > MAX_BACKOFF {
                    break why;
                }
                let why = config.secrets.masked(&why);
                warn(format!("trying again in {} seconds: {why}", wait.as_secs()));
                std::thread::sleep(wait);
                retries += 1;
            }
        }
    };
    Err(Error::failure(format!("the agent wrote no draft: {}", config.secrets.masked(&why))))
}
