//! Carries the user's arguments, which are those of `opencode run`, over to the server.

use serde_json::{Map, Value, json};

use super::ask_rules::AskRules;
use super::settings::READER;
use crate::agent::role::Role;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The fields that go with each prompt: agent, model and variant.
    pub prompt: Map<String, Value>,
    pub title: Option<String>,
    /// Every request for permission is to be approved.
    pub approves_all: bool,
    /// Arguments that `opencode serve` takes as they are.
    pub for_server: Vec<String>,
    pub ask_rules: AskRules,
}

impl Options {
    /// The error is the first argument that only `opencode run` understands.
    pub fn read(args: &[&str], role: Role) -> Result<Self, String> {
        let mut options = Self::default();
        let mut args = args.iter().copied();
        while let Some(arg) = args.next() {
            let (flag, joined) = arg.split_once('=').map_or((arg, None), |(f, v)| (f, Some(v)));
            let mut value = || {
                let value = joined.or_else(|| args.next().filter(|next| !next.starts_with('-')));
                value.filter(|value| !value.is_empty()).ok_or(flag)
            };
            match (flag, joined) {
                ("--model" | "-m", _) => {
                    let (provider, model) = value()?.split_once('/').ok_or(flag)?;
                    options.set("model", json!({"providerID": provider, "modelID": model}));
                }
                ("--agent", _) => options.set("agent", value()?),
                ("--variant", _) => options.set("variant", value()?),
                ("--title", _) => options.title = Some(value()?.to_owned()),
                ("--auto" | "--yolo" | "--dangerously-skip-permissions", None) => {
                    options.approves_all = true;
                }
                ("--log-level", _) => options.for_server.push(format!("{flag}={}", value()?)),
                ("--pure" | "--print-logs", None) => options.for_server.push(arg.to_owned()),
                // It only changes what `run` prints.
                ("--thinking", None) => {}
                _ => return Err(flag.to_owned()),
            }
        }
        if role == Role::ReadOnly {
            options.set("agent", READER);
        }
        Ok(options)
    }

    fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.prompt.insert(field.to_owned(), value.into());
    }
}

#[cfg(test)]
mod tests {
    use goal_settings::Permissions;

    use super::*;

    fn read(args: &str) -> Result<Options, String> {
        Options::read(&args.split(' ').collect::<Vec<_>>(), Role::Worker(Permissions::Default))
    }

    #[test]
    fn arguments_of_run_become_fields_of_the_prompt() {
        let args = "-m hub/lab/big --agent=plan --auto --variant max --title a=b --log-level INFO";
        let options = read(args).unwrap();
        let model = json!({"providerID": "hub", "modelID": "lab/big"});
        assert_eq!(
            json!(options.prompt),
            json!({"model": model, "agent": "plan", "variant": "max"})
        );
        assert_eq!((options.title.as_deref(), options.approves_all), (Some("a=b"), true));
        assert_eq!(options.for_server, ["--log-level=INFO"]);
    }

    #[test]
    fn any_other_argument_is_left_to_run() {
        for (args, left) in [
            ("--pure --file notes.md", "--file"),
            ("--password=secret --attach http://127.0.0.1:1", "--password"),
            ("--auto=false", "--auto"),
            ("--title --auto", "--title"),
            ("--model", "--model"),
            ("--hostname 0.0.0.0", "--hostname"),
        ] {
            assert_eq!(read(args).err(), Some(left.to_owned()), "{args}");
        }
    }
}
