//! What the engine can ask of a turn while it runs.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::process::{Cancel, Subscription};

/// Words for the agent, to be read by its next model call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// Names it in [`Signal::Delivered`](super::driver::Signal::Delivered). Unique within a turn.
    pub id: u64,
    pub text: String,
}

/// Carries requests from the engine to the driver of one turn. Clones share them.
#[derive(Clone, Default)]
pub struct Control {
    /// End the turn, the agent and all that it started.
    pub cancel: Cancel,
    /// End the turn, but keep the process, the conversation and background jobs.
    pub interrupt: Cancel,
    mail: Arc<Mutex<Mail>>,
}

#[derive(Default)]
struct Mail {
    sent: Vec<Message>,
    /// How many of them the driver has taken.
    taken: usize,
    wake: Option<Arc<dyn Fn() + Send + Sync>>,
}

/// Keeps the callback of [`Control::on_request`] registered.
#[must_use = "dropping it removes the callback"]
pub struct Listening {
    mail: Arc<Mutex<Mail>>,
    _endings: [Subscription; 2],
}

impl Control {
    /// For work that can only be cancelled.
    pub fn cancelled_by(cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..Self::default() }
    }

    /// Whether the turn is to end, in either way.
    pub fn must_end(&self) -> bool {
        self.cancel.is_cancelled() || self.interrupt.is_cancelled()
    }

    pub fn send(&self, message: Message) {
        let mut mail = self.mail.lock();
        mail.sent.push(message);
        let wake = mail.wake.clone();
        drop(mail);
        if let Some(wake) = wake {
            wake();
        }
    }

    /// The messages that have come since the last call, oldest first.
    pub fn take_messages(&self) -> Vec<Message> {
        let Mail { sent, taken, .. } = &mut *self.mail.lock();
        sent[std::mem::replace(taken, sent.len())..].to_vec()
    }

    /// Every message of the turn, oldest first, those that were taken before included.
    pub fn take_all_messages(&self) -> Vec<Message> {
        self.mail.lock().taken = 0;
        self.take_messages()
    }

    /// Calls `wake` at every request, on the thread that makes it. It replaces an earlier callback.
    pub fn on_request(&self, wake: impl Fn() + Send + Sync + 'static) -> Listening {
        let wake: Arc<dyn Fn() + Send + Sync> = Arc::new(wake);
        self.mail.lock().wake = Some(Arc::clone(&wake));
        let endings = [&self.cancel, &self.interrupt].map(|ending| {
            let wake = Arc::clone(&wake);
            ending.on_cancel(move || wake())
        });
        Listening { mail: Arc::clone(&self.mail), _endings: endings }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.mail.lock().wake = None;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn each_request_wakes_the_driver_and_a_message_is_taken_once() {
        let (control, (waker, woken)) = (Control::default(), mpsc::channel());
        let listening = control.on_request(move || waker.send(()).unwrap());
        let message = Message { id: 1, text: "wrap up".into() };
        control.send(message.clone());
        assert!(!control.must_end());
        control.interrupt.cancel();
        assert!(control.must_end() && !control.cancel.is_cancelled());
        assert_eq!(woken.try_iter().count(), 2);
        assert_eq!((control.take_messages(), control.take_messages()), (vec![message], vec![]));
        drop(listening);
        assert!(woken.recv().is_err());
    }
}
