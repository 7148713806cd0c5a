//! `codex app-server`: JSON-RPC on standard input and output.

mod approvals;
mod dialogue;
mod handshake;
mod input;
mod options;
mod requests;
mod session;
mod threads;
mod turn;

use self::dialogue::{Dialogue, Prompting};
use self::handshake::{Error, Handshake};
pub use self::options::Options;
use self::session::Session;
use super::config;
use super::records::Records;
use crate::agent::attempt::{Attempt, Outcome};
use crate::agent::json::Lenient;
use crate::agent::link::Link;
use crate::agent::live::Vendor;
use crate::agent::relay::Relay;
use crate::agent::setup::Setup;

/// Otherwise a message makes Codex drop the running model call, which is billed and never reported.
const FINISH_CALLS: &str = "features.instant_interrupt=false";

pub struct AppServer {
    pub options: Options,
}

impl Vendor for AppServer {
    type Session = Session;

    fn open(
        &self,
        setup: &Setup,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Session, Outcome> {
        let options = &self.options;
        let workspace = &setup.workspace;
        let env = &attempt.turn.session_env;
        let inside = setup.workspace_inside();
        let output_schema = options.output_schema(workspace)?;
        // `exec` signs in with this variable by itself. The server must be handed the key, and be
        // kept from storing it over the user's login.
        let key = std::env::var("CODEX_API_KEY").ok().filter(|key| !key.trim().is_empty());
        let store = key.iter().map(|_| r#"cli_auth_credentials_store="ephemeral""#.to_owned());

        let folder = options.folder(workspace);
        if !folder.is_dir() {
            return Err(Outcome::failed(format!(
                "Codex cannot work in {}: no such folder",
                folder.display()
            )));
        }
        let mut command = setup.command(env);
        command.current_dir(&folder).env("PWD", &folder).arg("app-server");
        command.args(config::arguments([FINISH_CALLS.to_owned()])).args(options.server_args());
        command.args(config::overrides(setup, env)).args(config::arguments(store));
        let started = jiff::Timestamp::now();
        let mut link = Link::spawn(&setup.supervisor, command)?;

        let mut handshake = Handshake { link: &mut link, control: attempt.control, relay };
        let home = handshake.greet()?;
        if let Some(key) = key {
            handshake.sign_in(key.trim())?;
        }
        let mut records = Records::new(home, started);
        let opened = if let Some(id) = attempt.resume {
            let settings = handshake.settings_for(options.thread(&inside))?;
            let opened = handshake.resume(id, settings).map_err(|error| match error {
                Error::Refused(why) => Outcome::Lost(why),
                error => error.into(),
            })?;
            records.follow_restored(id);
            opened
        } else {
            handshake.start(&options.thread(&inside))?
        };
        let thread = opened["thread"]["id"].text().to_owned();
        if thread.is_empty() {
            return Err(Outcome::failed("Codex opened a thread without an id"));
        }
        records.follow_new(&thread);
        let prompting = Prompting { thread, images: options.images(&inside), output_schema };
        Ok(Session::new(link, Dialogue::new(prompting, records), options.closing_file(workspace)))
    }
}
