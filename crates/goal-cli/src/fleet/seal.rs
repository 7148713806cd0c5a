//! Encrypts the free text that a plan's rules carry, with a key that only the repository holds.
//!
//! So Temporal sees no title, command, path or reason, and nobody who lacks the repository can slip
//! a command in. Equal texts give equal seals, which is what the rules need.

use aes_gcm_siv::aead::Aead;
use aes_gcm_siv::{Aes256GcmSiv, KeyInit, Nonce};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use goal_core::plan::{Command, Event};
use goal_core::text;

use crate::error::{Error, Result};

/// Stands for a text that this plan's key did not seal. As a command, it fails.
const UNREADABLE: &str = "(unreadable)";
/// The rules cut a provider's words short, and must find nothing to cut off their seal.
const FAILURE_BYTES: usize = 300;

pub struct Seal(Aes256GcmSiv);

impl Seal {
    pub fn new_key() -> Result<String> {
        let mut key = [0; 32];
        getrandom::fill(&mut key)
            .map_err(|cause| Error::failure(format!("cannot make a key: {cause}")))?;
        Ok(hex::encode(key))
    }

    pub fn of(key: &str) -> Result<Self> {
        let cipher = hex::decode(key).ok().and_then(|key| Aes256GcmSiv::new_from_slice(&key).ok());
        cipher.map(Self).ok_or_else(|| Error::failure("the key in the plan's record is damaged"))
    }

    pub fn close(&self, mut command: Command) -> Command {
        let is_failure = matches!(command, Command::Fail { .. });
        for text in command.texts_mut() {
            if is_failure {
                *text = text::one_line(text, usize::MAX);
                text.truncate(text.floor_char_boundary(FAILURE_BYTES));
            }
            // AES-GCM-SIV is made for a nonce that repeats. It refuses only a text of 64 GiB.
            let sealed = self.0.encrypt(&Nonce::default(), text.as_bytes()).unwrap_or_default();
            *text = BASE64.encode(sealed);
        }
        command
    }

    pub fn open(&self, mut event: Event) -> Event {
        // The workflow has no key, and words some stops itself.
        let may_be_plain = matches!(event, Event::Stopped { .. });
        for text in event.texts_mut() {
            match self.opened(text) {
                Some(opened) => *text = opened,
                None if may_be_plain => {}
                None => UNREADABLE.clone_into(text),
            }
        }
        event
    }

    fn opened(&self, text: &str) -> Option<String> {
        let sealed = BASE64.decode(text).ok()?;
        String::from_utf8(self.0.decrypt(&Nonce::default(), sealed.as_slice()).ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use goal_core::plan::{Check, Submission};

    use super::*;

    #[test]
    fn a_command_is_opened_only_by_the_key_that_sealed_it() {
        let [own, other] = [(); 2].map(|()| Seal::of(&Seal::new_key().unwrap()).unwrap());
        let checks = vec![Check { command: "make test".to_owned(), ..Check::default() }];
        let plain = Submission { checks, ..Submission::default() };
        let ask = Command::AskToLand { task: "a".into(), submission: plain.clone() };
        let Command::AskToLand { submission: sealed, .. } = own.close(ask) else { unreachable!() };
        assert!(!sealed.checks[0].command.contains("make"));

        let command_of = |seal: &Seal, submission: &Submission| {
            let queued = Event::Queued { task: "a".into(), submission: submission.clone() };
            seal.open(queued).texts_mut()[0].clone()
        };
        assert_eq!(command_of(&own, &sealed), "make test");
        assert_eq!(command_of(&other, &sealed), UNREADABLE);
        assert_eq!(command_of(&own, &plain), UNREADABLE);
    }
}
