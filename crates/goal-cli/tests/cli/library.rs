//! The library, as a host uses it.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use goal_cli::{Agent, AgentTurn, Config, Engine, Event, Shutdown};
use goal_core::view::EventDetail;
use goal_core::{Budget, Failure, PauseKind, Status, Stop, Tokens};
use goal_journal::Store;
use goal_settings::{Key, Layer, Sources};
use tempfile::TempDir;

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        fs::create_dir(project.folder()).unwrap();
        fs::create_dir(project.0.path().join("out")).unwrap();
        project
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("work")
    }

    fn store(&self) -> Store {
        Store::open(self.0.path().join("journal")).unwrap()
    }

    fn config(&self, options: &[(Key, &str)]) -> Config {
        let mut layer = Layer::new();
        layer.set_text(Key::AllowWrite, self.0.path().join("out").to_str().unwrap()).unwrap();
        options.iter().for_each(|(key, text)| layer.set_text(*key, text).unwrap());
        Config::new(self.folder(), Sources::new().flags(layer).load().unwrap())
    }

    fn used(&self, budget: Budget) -> u64 {
        self.store().state().goal().unwrap().meter(budget).used()
    }
}

/// The stop, and what the host was told of the journal.
fn run(mut engine: Engine, shutdown: &Shutdown) -> (Stop, Vec<EventDetail>) {
    engine.create_goal("x").unwrap();
    let mut told = Vec::new();
    let stop = engine.run(shutdown, |event| {
        if let Event::Recorded(event) = event {
            told.push(event.detail);
        }
    });
    (stop.unwrap().unwrap(), told)
}

struct Closure<F>(F);

impl<F: FnMut(&AgentTurn) -> Result<String, Failure> + Send> Agent for Closure<F> {
    fn run_turn(&mut self, turn: &AgentTurn) -> Result<String, Failure> {
        self.0(turn)
    }
}

#[test]
fn two_engines_run_at_once_and_one_ending_leaves_the_others_processes() {
    let (quick, slow) = (Project::new(), Project::new());
    let started = slow.0.path().join("out/started").display().to_string();
    let released = slow.0.path().join("released");
    let wait_for = |path: &str| format!("until test -e '{path}'; do sleep 0.01; done");
    let scripts = [
        format!("{}; touch done", wait_for(&started)),
        format!("touch '{started}'; {}; touch done", wait_for(&released.display().to_string())),
    ];
    thread::scope(|scope| {
        let [quick, slow] =
            [(&quick, &scripts[0]), (&slow, &scripts[1])].map(|(project, script)| {
                let config = project.config(&[(Key::Exec, script), (Key::Until, "test -e done")]);
                let engine = Engine::new(project.store(), config).unwrap();
                scope.spawn(|| run(engine, &Shutdown::new()))
            });
        let first = quick.join().unwrap();
        fs::write(&released, "").unwrap();
        for (stop, told) in [first, slow.join().unwrap()] {
            assert_eq!(stop.kind().status(), Status::Complete);
            let turns = told.iter().filter(|it| matches!(it, EventDetail::TurnStarted { .. }));
            assert_eq!(turns.count(), 1);
        }
    });
}

#[test]
fn a_second_engine_for_one_store_is_refused() {
    let project = Project::new();
    let open = || Engine::new(project.store(), project.config(&[(Key::Exec, "true")]));
    let mut first = open().unwrap();
    first.create_goal("x").unwrap();
    assert!(open().is_err());
}

#[test]
fn a_hosts_own_agent_that_never_stops_is_held_to_the_ceiling() {
    let project = Project::new();
    let agent = Closure(|turn: &AgentTurn| {
        for call in (0..1_000).take_while(|_| !turn.must_end()) {
            turn.model_called(Tokens::from_total(100));
            turn.tool_finished("read", &format!("file {call}"), Ok(&format!("text {call}")));
        }
        Ok(String::new())
    });
    let config = project.config(&[(Key::TokenBudget, "1000")]);
    let (stop, _) =
        run(Engine::with_agent(project.store(), config, agent).unwrap(), &Shutdown::new());
    assert_eq!(stop.kind().status(), Status::UsageLimited);
    // The ceiling, its overrun, and three calls for the hand-off.
    assert_eq!(project.used(Budget::Tokens), 1_000 + 100 + 300);
}

#[test]
fn one_failing_command_for_ever_pauses_within_sixty_model_calls() {
    let project = Project::new();
    let agent = Closure(|turn: &AgentTurn| {
        for _ in (0..1_000).take_while(|_| !turn.must_end()) {
            turn.model_called(Tokens::from_total(1));
            turn.tool_finished("shell", "make", Err("no such target"));
        }
        Ok(String::new())
    });
    let engine = Engine::with_agent(project.store(), project.config(&[]), agent).unwrap();
    assert_eq!(run(engine, &Shutdown::new()).0.kind().pause_kind(), Some(PauseKind::NoProgress));
    assert!(project.used(Budget::Tokens) <= 60);
}

#[test]
fn a_shutdown_ends_the_turn_and_pauses_the_goal() {
    let project = Project::new();
    let (began, has_begun) = mpsc::channel();
    let agent = Closure(move |turn: &AgentTurn| {
        began.send(()).unwrap();
        while !turn.must_end() {
            thread::yield_now();
        }
        Ok("GOAL COMPLETE: too late".to_owned())
    });
    let engine = Engine::with_agent(project.store(), project.config(&[]), agent).unwrap();
    let shutdown = Shutdown::new();
    let stop = thread::scope(|scope| {
        let running = scope.spawn(|| run(engine, &shutdown).0);
        has_begun.recv().unwrap();
        shutdown.request();
        running.join().unwrap()
    });
    assert_eq!((stop.kind().status(), project.used(Budget::Turns)), (Status::Paused, 0));
}
