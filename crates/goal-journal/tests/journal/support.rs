//! A journal in a scratch folder, and short ways to fill and spoil it.

use std::fs;
use std::path::{Path, PathBuf};

use goal_core::{
    Assurance, Command, GoalId, GoalRef, Host, NewGoal, Permit, Progress, Task, TurnEnd, Verdict,
};
use goal_journal::{Entry, Position, Store};
use tempfile::TempDir;

pub struct Journal {
    pub path: PathBuf,
    folder: TempDir,
}

impl Journal {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("journal"), folder }
    }

    /// With an active Goal whose id is 1.
    pub fn with_goal() -> (Self, Store) {
        let journal = Self::new();
        let mut store = journal.open();
        store.dispatch(Command::create(new_goal(1, "Fix the build"))).unwrap();
        (journal, store)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn open(&self) -> Store {
        Store::open(&self.path).unwrap()
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(&self.path).unwrap()
    }

    /// Flips a bit in the first occurrence of `text`.
    pub fn spoil(&self, text: &str) {
        let mut bytes = self.bytes();
        let at = bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap();
        bytes[at] ^= 1;
        fs::write(&self.path, bytes).unwrap();
    }

    pub fn file_names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub fn new_goal(id: u128, objective: &str) -> NewGoal {
    NewGoal::new(GoalId::from_u128(id), objective)
}

pub fn current(store: &Store) -> GoalRef {
    store.state().goal().unwrap().reference()
}

pub fn say(store: &mut Store, text: &str) -> Vec<Entry> {
    store.dispatch(Command::say(current(store), text)).unwrap()
}

/// Commits until a snapshot has certainly been written.
pub fn pass_a_snapshot(store: &mut Store) {
    let id = current(store).id();
    let start = u64::from(store.position());
    let notes = (start..start + 80).map(|n| Command::note(id, "filler", Some(n.to_string())));
    store.dispatch_all(notes).unwrap();
}

pub fn permit(store: &Store) -> Permit {
    let Some(Task::Turn(turn)) = store.state().task() else { panic!("no turn is running") };
    turn.permit()
}

/// Attaches, completes the Goal in one turn, and detaches.
pub fn complete(store: &mut Store) {
    store.attach(Host::Resident).unwrap();
    let permit = permit(store);
    let end = TurnEnd::new("GOAL COMPLETE: it builds", Progress::counted(1));
    store.dispatch(Command::finish_turn(permit, end)).unwrap();
    store
        .dispatch(Command::give_verdict(permit, Verdict::accept(Assurance::Checks, "ok")))
        .unwrap();
    store.detach().unwrap();
}

pub fn history(store: &Store) -> Vec<Entry> {
    store.read_after(Position::START).map(Result::unwrap).collect()
}

pub fn messages(store: &Store) -> Vec<&str> {
    store.state().goal().unwrap().unanswered_messages().collect()
}

pub fn export(store: &Store) -> String {
    let mut text = Vec::new();
    store.export(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}
