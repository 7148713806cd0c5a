//! Drives an agent in the current folder until a command passes:
//! `cargo run --example run_agent -- claude "make the tests pass" "cargo test" /tmp/my.journal`

use goal_cli::{Config, Engine, Event, Shutdown};
use goal_core::view::EventDetail;
use goal_journal::Store;
use goal_settings::{Key, Layer, Sources};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [agent, objective, until, journal] = &arguments[..] else {
        return Err("usage: run_agent AGENT OBJECTIVE COMMAND JOURNAL".into());
    };

    // Every option of `goal run` is a setting, written as for its flag.
    let mut options = Layer::new();
    options.set_text(Key::Agent, agent)?;
    options.set_text(Key::Until, until)?;
    options.set_text(Key::Permissions, "all")?;
    options.set_text(Key::MaxTurns, "20")?;
    let config = Config::new(std::env::current_dir()?, Sources::new().flags(options).load()?);

    // After a crash the journal has the Goal already, and the engine goes on with it.
    let store = Store::open(journal)?;
    let is_new = store.state().goal().is_none();
    let mut engine = Engine::new(store, config)?;
    if is_new {
        engine.create_goal(objective)?;
    }

    // From any thread, `shutdown.request()` pauses the Goal and ends the agent.
    let shutdown = Shutdown::new();
    let stop = engine.run(&shutdown, |event| match event {
        Event::Recorded(event) => match event.detail {
            EventDetail::TurnStarted { turn, .. } => eprintln!("turn {turn}"),
            EventDetail::Check { command, passed, .. } => eprintln!("{command}: passed={passed}"),
            _ => {}
        },
        Event::Notice(words) => eprintln!("warning: {words}"),
        _ => {}
    })?;
    println!("{}", stop.as_ref().map_or("The Goal was cleared.", |stop| stop.reason()));
    Ok(())
}
