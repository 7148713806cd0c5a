//! Passes on to a running turn what the Goal asks of it: messages, a warning, an early end.

use std::collections::BTreeMap;

use goal_core::{Command, Permit, State, Task};
use parking_lot::Mutex;

use crate::agent::control::{Control, Message};

pub struct Steering {
    permit: Permit,
    pub control: Control,
    sent: Mutex<Sent>,
}

#[derive(Default)]
struct Sent {
    count: u64,
    /// The number of each of the user's messages, by the id that the driver knows it by.
    from_user: BTreeMap<u64, u64>,
    last_number: u64,
    wrap_up: bool,
}

impl Steering {
    pub fn new(permit: Permit, control: Control) -> Self {
        Self { permit, control, sent: Mutex::default() }
    }

    /// Does what `state` asks for, as far as that is not done yet.
    pub fn follow(&self, state: &State) {
        let Some(Task::Turn(turn)) = state.task() else { return };
        if turn.permit() != self.permit {
            return;
        }
        if turn.is_cut() {
            return self.control.interrupt.cancel();
        }
        let mut sent = self.sent.lock();
        for (number, text) in turn.messages_after(sent.last_number) {
            let id = self.send(&mut sent, text);
            sent.from_user.insert(id, number);
            sent.last_number = number;
        }
        if let Some(text) = turn.wrap_up()
            && !sent.wrap_up
        {
            self.send(&mut sent, text);
            sent.wrap_up = true;
        }
    }

    /// Sends words of the runtime's own, which need no record of their arrival.
    pub fn tell(&self, text: String) {
        self.send(&mut self.sent.lock(), text);
    }

    /// The command that records the arrival of a message, if it was the user's.
    pub fn delivered(&self, id: u64) -> Option<Command> {
        let number = self.sent.lock().from_user.remove(&id)?;
        Some(Command::confirm_delivery(self.permit, number))
    }

    fn send(&self, sent: &mut Sent, text: String) -> u64 {
        sent.count += 1;
        self.control.send(Message { id: sent.count, text });
        sent.count
    }
}
