//! Makes the files in `tests/fixtures`. One that exists is never made again: it is the proof that
//! what an earlier release wrote still opens.

use std::fs;

use goal_core::{
    Changes, Command, Event, GoalId, Grant, Host, IgnoredChanges, NewGoal, Permit, Progress,
    Record, Recording, State, Task, Timestamp, Tokens, ToolResult, TreeId, TurnEnd, decide,
};

use super::variants::{self, Variants};
use super::{export, fixture_folder, fixtures};
use crate::fold::{Encoded, Fold};
use crate::frame::{FileHeader, HEAD_LEN, Head, Kind, Salt};
use crate::testing::StoredTypes;
use crate::testing::shapes::specimens;

const SALT: Salt = Salt::new(0x5A17_5A17_5A17_5A17);

/// A journal being made in memory, a second passing with each command.
struct Script {
    bytes: Vec<u8>,
    fold: Fold,
    seconds: u64,
    /// Where each frame begins.
    frames: Vec<usize>,
}

impl Script {
    fn empty() -> Self {
        let bytes = FileHeader::encode(1, SALT);
        Self { bytes, fold: Fold::default(), seconds: 1_800_000_000, frames: Vec::new() }
    }

    /// A Goal with a budget of two turns, in its first, which has spent tokens and run a tool.
    fn in_a_turn() -> Self {
        let goal = NewGoal::new(GoalId::from_u128(0x60A1), "Make the tests pass");
        Self::empty()
            .send(|_| Command::create(goal.grant(Grant::turns(2).unwrap())))
            .send(|_| Command::attach(Host::Heartbeating))
            .send(|state| Command::spend(permit(state), Tokens::new(1000, 200, 30)))
            .send(|state| {
                Command::add_evidence(
                    permit(state),
                    ToolResult::failed("shell", "make", "1 failed"),
                )
            })
    }

    fn finish_turn(self, closing: &str) -> Self {
        self.send(|state| {
            Command::finish_turn(permit(state), TurnEnd::new(closing, Progress::counted(1)))
        })
    }

    /// One turn, a snapshot, a message, a pause, and the host's leaving.
    fn clean() -> Self {
        Self::in_a_turn()
            .finish_turn("One test is left.")
            .store_state(Kind::Snapshot)
            .send(|state| Command::say(state.goal().unwrap().reference(), "Try the other branch."))
            .send(|state| Command::pause(state.goal().unwrap().reference(), Some("Lunch")))
            .send(|_| Command::detach())
    }

    fn send(mut self, command: impl FnOnce(&State) -> Command) -> Self {
        self.seconds += 1;
        let (state, now) = (&self.fold.state, Timestamp::from_millis(self.seconds * 1000));
        let records = decide(state, command(state), now).unwrap();
        self.commit(&records)
    }

    fn commit(mut self, records: &[Record]) -> Self {
        let frame = self.fold.commit_frame(SALT, records).unwrap();
        records.iter().for_each(|record| self.fold.state.apply(record));
        self.push(frame)
    }

    fn store_state(self, kind: Kind) -> Self {
        let frame = self.fold.state_frame(SALT, kind).unwrap();
        self.push(frame)
    }

    /// Adds an intact frame that this release would not write.
    fn foreign(self, payload: &[u8], change: impl FnOnce(&mut Head)) -> Self {
        let end = self.fold.end;
        let mut head = Head::new(end.offset, Kind::Commit, end.sequence, 1, payload).unwrap();
        change(&mut head);
        self.push(Encoded { bytes: head.frame(SALT, payload), head })
    }

    fn push(mut self, frame: Encoded) -> Self {
        self.frames.push(self.bytes.len());
        self.bytes.extend(frame.bytes);
        self.fold.pass(&frame.head);
        self
    }

    /// The file with its last frame cut to the length that `keep` gives, and zeros after that.
    fn torn(mut self, keep: impl FnOnce(usize) -> usize) -> Vec<u8> {
        let start = self.frames[self.frames.len() - 1];
        self.bytes.truncate(start + keep(self.bytes.len() - start));
        self.bytes.resize(2048, 0);
        self.bytes
    }

    fn flipped(mut self, frame: usize) -> Vec<u8> {
        self.bytes[self.frames[frame] + HEAD_LEN + 3] ^= 0x10;
        self.bytes
    }
}

fn permit(state: &State) -> Permit {
    let Some(Task::Turn(turn)) = state.task() else { panic!("no turn is running") };
    turn.permit()
}

/// A payload that ends in a copy of the first frame, torn just where that copy ends.
fn embedded_frame() -> Vec<u8> {
    let script = Script::clean();
    let copy = script.bytes[script.frames[0]..script.frames[1]].to_vec();
    script.foreign(&copy, |_| {}).torn(|_| HEAD_LEN + copy.len())
}

/// Its extras belong to a score, which no made-up state has beside them.
fn with_noisy_score() -> State {
    let mut state = Script::in_a_turn().fold.state;
    let mut apply = |is_wanted: fn(&Event) -> bool| {
        state.apply(&specimens::<Record>().find(|record| is_wanted(&record.event)).unwrap());
    };
    apply(|event| matches!(event, Event::AimSet { aim: Some(_) }));
    apply(|event| matches!(event, Event::Scored { .. }));
    apply(|event| matches!(event, Event::ScoreRepeated { .. }));
    state
}

/// A scored turn as it changes an ignored file, and once that is known to be all that it has changed.
fn with_scored_change_to_ignored_file() -> [State; 2] {
    let none = Changes::default();
    let changed = Event::IgnoredFilesChanged { changes: IgnoredChanges { added: 0, replaced: 1 } };
    let recording = Recording::new(TreeId::new("state"), none, none);
    let mut state = with_noisy_score();
    [changed, Event::WorkspaceRecorded { recording, turn: Some(1) }].map(|event| {
        state.apply(&Record { at: Default::default(), actor: goal_core::Actor::Agent, event });
        state.clone()
    })
}

/// A true story, then a made-up record or state for each variant that no golden journal has.
/// `None` if there is no such variant.
fn next_golden() -> Option<Vec<u8>> {
    let types = StoredTypes::trace().unwrap();
    let goldens = fixtures(true);
    let mut known: Variants =
        goldens.iter().flat_map(|(_, bytes)| variants::in_journal(&types, bytes)).collect();
    let mut is_new = |found: Variants| {
        let before = known.len();
        known.extend(found);
        known.len() > before
    };
    let mut records: Vec<Record> =
        specimens().filter(|record| is_new(variants::in_record(&types, record))).collect();
    let states = specimens()
        .chain([with_noisy_score()].into_iter().chain(with_scored_change_to_ignored_file()));
    let states: Vec<State> =
        states.filter(|state| is_new(variants::in_state(&types, state))).collect();
    if records.is_empty() && states.is_empty() {
        return None;
    }
    // A stop goes last, so that the other events have a turn to act on.
    records.sort_by_key(|record| matches!(record.event, Event::Stopped { .. }));
    let mut script =
        records.chunks(1).fold(Script::in_a_turn(), Script::commit).store_state(Kind::Snapshot);
    for state in states {
        script.fold.state = state;
        script = script.store_state(Kind::Anchor);
    }
    Some(script.bytes)
}

#[test]
#[ignore = "writes the fixtures that are missing"]
fn write_missing_fixtures() {
    let (clean, in_a_turn) = (Script::clean, Script::in_a_turn);
    let listed = [
        ("clean", clean().bytes),
        ("empty", Vec::new()),
        ("header-only", Script::empty().bytes),
        ("torn-file-header", Script::empty().bytes[..13].to_vec()),
        ("torn-head", clean().torn(|_| 11)),
        ("torn-payload", clean().torn(|_| HEAD_LEN + 5)),
        ("torn-trailer", clean().torn(|len| len - 3)),
        ("zero-tail", [clean().bytes, vec![0; 40_000]].concat()),
        ("embedded-frame", embedded_frame()),
        ("flipped-bit-before-snapshot", clean().flipped(2)),
        ("flipped-bit-after-snapshot", clean().flipped(6)),
        ("damaged-snapshot", clean().flipped(5)),
        ("newer-file", FileHeader::encode(u32::MAX, SALT)),
        ("newer-frame-version", clean().foreign(b"future", |head| head.version = u8::MAX).bytes),
        ("newer-frame-kind", clean().foreign(b"future", |head| head.kind = u8::MAX).bytes),
        ("newer-event", clean().foreign(&[0, 0, 250], |_| {}).bytes),
        ("crash-in-turn", in_a_turn().bytes),
        ("crash-in-wind-down", in_a_turn().finish_turn("One.").finish_turn("Two.").bytes),
        ("crash-in-verification", in_a_turn().finish_turn("GOAL COMPLETE: all pass").bytes),
    ];
    for (name, bytes) in listed {
        let path = fixture_folder().join(format!("{name}.journal"));
        if !path.exists() {
            fs::write(path, bytes).unwrap();
        }
    }
    if let Some(bytes) = next_golden() {
        let path = fixture_folder().join(format!("golden-{}", fixtures(true).len() + 1));
        fs::write(path.with_extension("jsonl"), export(&bytes)).unwrap();
        fs::write(path.with_extension("journal"), bytes).unwrap();
    }
}
