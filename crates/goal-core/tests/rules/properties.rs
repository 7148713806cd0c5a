//! What must hold after any sequence of commands.

use std::num::NonZeroU64;
use std::time::Duration;

use goal_core::{
    Assurance, Budget, Command, Event, Evidence, Failure, GoalRef, Grant, Host, Permit, Price,
    Progress, Record, Rule, State, Status, Task, Timestamp, Tokens, TurnEnd, TurnKind, Usage,
    Verdict,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::rig::{COMPLETE, Rig, live, new_goal};

const CLOSINGS: [&str; 6] =
    ["work", "", "talk", COMPLETE, "GOAL BLOCKED: a", "GOAL BLOCKED (external): b"];

/// Which command, a number that varies it, and milliseconds by which the clock moves first.
type Step = (u8, u64, i64);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec((0..54u8, 0..720u64, -2_000..40_000i64), 1..120)
}

fn config() -> Config {
    Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

fn command(rig: &Rig, stale: Option<Permit>, (choice, n, _): Step) -> Option<Command> {
    let fresh = || {
        let goal = new_goal(rig.history.len() as u128 + 1).grant(Grant::turns(1 + n % 5).unwrap());
        let goal = goal.grant(Grant::tokens(500 + n).unwrap()).rule(Rule::Checkpoints(true));
        goal.rule(Rule::Grace(n.is_multiple_of(2).then_some(Duration::from_secs(20))))
    };
    let Some(goal) = rig.state.goal().map(|goal| goal.reference()) else {
        return Some(Command::create(fresh()));
    };
    let goal = GoalRef::new(goal.id(), goal.revision() + u64::from(n % 20 == 19));
    let permit = if n % 10 == 9 { stale } else { rig.try_permit() };
    let pick = |count: usize| n as usize / 7 % count;
    Some(match choice {
        0 => Command::replace(goal, fresh()),
        1 => Command::edit(goal, format!("objective {n}")),
        2 => Command::pause(goal, None),
        3 => {
            [Command::interrupt(goal), Command::shut_down(), Command::clear(goal)][pick(3)].clone()
        }
        4..=8 => Command::resume(goal),
        9..=11 => Command::say(goal, format!("message {}.", rig.history.len())),
        12 => Command::set_ceiling(
            goal,
            Budget::ALL[pick(4)],
            NonZeroU64::new(n % 9 * 10u64.pow(n as u32 % 5)),
        ),
        13 | 14 => Command::attach(Host::ALL[pick(3)]),
        15 => [Command::detach(), Command::host_lost()][pick(2)].clone(),
        16 | 17 => Command::tick(),
        18..=20 => Command::spend(permit?, Usage::from(Tokens::from_total(n)).with_cost_micros(n)),
        21 => Command::request_wait(permit?, Duration::from_secs(1 + n), None),
        22 => {
            Command::fail_turn(permit?, [Failure::Passing, Failure::Agent][pick(2)]("why".into()))
        }
        23 => Command::add_evidence(permit?, Evidence::agent_text("evidence")),
        24..=26 => {
            let price = n.is_multiple_of(3).then_some(Price::new(1_000_000, 1, 2));
            let agents =
                [live("a").price(price), live("b").steerable(false), live("c").overrun(None)];
            Command::declare_agents(agents.into_iter().cycle().skip(pick(3)).take(1 + pick(2)))
        }
        27..=29 => Command::say_now(goal, format!("message {}.", rig.history.len())),
        30 => Command::interrupt_to_say(goal, format!("message {}.", rig.history.len())),
        31..=33 => Command::confirm_delivery(permit?, 1 + pick(2) as u64),
        34 => {
            let reset = rig.now.after(Duration::from_secs(n));
            let limits =
                [Failure::PassingUntil("why".into(), reset), Failure::OutOfQuota("why".into())];
            Command::fail_turn(permit?, limits[pick(2)].clone())
        }
        35 => Command::spend(permit?, Tokens::from_total(n)),
        36 => Command::expect_model_call(permit?, pick(6) as u32),
        37 => [Command::cut_loop(permit?, "why"), Command::set_question(permit?, Some("may I"))]
            [pick(2)]
        .clone(),
        _ => match rig.next() {
            "verify" => {
                let verdicts = [
                    Verdict::accept(Assurance::Judge, ""),
                    Verdict::missing("why"),
                    Verdict::reject("no"),
                ];
                Command::give_verdict(permit?, verdicts[pick(6).min(2)].clone())
            }
            _ => {
                let progress = [Progress::unmeasured(), Progress::counted(1), Progress::counted(0)];
                let end =
                    TurnEnd::new(CLOSINGS[pick(6)], progress[(n as usize % 4).min(2)].clone());
                Command::finish_turn(permit?, end)
            }
        },
    })
}

/// Plays `steps`, and shows `check` the state before each accepted command, its records, and the rig.
fn play(steps: &[Step], mut check: impl FnMut(&Rig, &[Record], &Rig)) {
    let mut rig = Rig::running();
    let mut stale = None;
    for &step in steps {
        rig.now = Timestamp::from_millis(rig.now.as_millis().saturating_add_signed(step.2));
        let Some(command) = command(&rig, stale, step) else { continue };
        let before = Rig { state: rig.state.clone(), history: Vec::new(), now: rig.now };
        if let Ok(records) = rig.try_send(command) {
            check(&before, &records, &rig);
        }
        stale = before.try_permit().filter(|permit| !rig.state.holds(*permit)).or(stale);
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn folding_stored_events_or_a_snapshot_gives_the_live_state(steps in steps()) {
        let mut folded = Rig::running().state;
        play(&steps, |_, records, rig| {
            let stored = serde_json::to_string(records).unwrap();
            serde_json::from_str::<Vec<Record>>(&stored).unwrap().iter().for_each(|record| folded.apply(record));
            assert_eq!(folded, rig.state);
            if rig.history.len().is_multiple_of(5) {
                folded = serde_json::from_str(&serde_json::to_string(&folded).unwrap()).unwrap();
            }
        });
    }

    #[test]
    fn meters_never_fall(steps in steps()) {
        play(&steps, |before, _, rig| {
            let (Some(old), Some(new)) = (before.state.goal(), rig.state.goal()) else { return };
            for budget in Budget::ALL.iter().filter(|_| old.id() == new.id()) {
                assert!(new.meter(*budget).used() >= old.meter(*budget).used());
            }
        });
    }

    #[test]
    fn there_is_at_most_one_permit_and_none_is_used_twice(steps in steps()) {
        let mut issued = vec![Rig::running().permit()];
        let mut running = true;
        play(&steps, |_, records, rig| {
            for record in records {
                match &record.event {
                    Event::TurnStarted { permit, .. } => {
                        assert!(!running && !issued.contains(permit));
                        issued.push(*permit);
                        running = true;
                    }
                    Event::VerificationStarted { .. } => assert!(!std::mem::replace(&mut running, true)),
                    Event::TurnFinished { .. } | Event::Cancelled { .. } | Event::VerdictGiven { .. } => {
                        assert!(std::mem::replace(&mut running, false));
                    }
                    Event::Stopped { .. } | Event::Created { .. } | Event::Cleared => assert!(!running),
                    _ => {}
                }
            }
            assert!(issued.iter().filter(|permit| rig.state.holds(**permit)).count() <= 1);
        });
    }

    #[test]
    fn each_window_ends_in_exactly_one_finished_wind_down(steps in steps()) {
        let mut state = Rig::running().state;
        let mut wind_downs = 0;
        play(&steps, |_, records, _| {
            for record in records {
                let is_spent = |state: &State| {
                    state.goal().is_some_and(|goal| Budget::ALL.iter().any(|budget| goal.meter(*budget).is_spent()))
                };
                match &record.event {
                    Event::TurnFinished { kind: TurnKind::WindDown, .. } if is_spent(&state) => wind_downs += 1,
                    Event::Stopped { stop } if stop.kind().status() == Status::UsageLimited => assert_eq!(wind_downs, 1),
                    _ => {}
                }
                assert!(wind_downs <= 1);
                state.apply(record);
                if !is_spent(&state) {
                    wind_downs = 0;
                }
            }
        });
    }

    #[test]
    fn no_message_is_lost_or_delivered_twice(steps in steps()) {
        let mut owed: Vec<String> = Vec::new();
        play(&steps, |before, records, rig| {
            for record in records {
                match &record.event {
                    Event::MessageQueued { text } => owed.push(text.clone()),
                    Event::MessageDropped { text } => assert_eq!(&owed.remove(0), text),
                    Event::MessageDelivered { text, .. } => {
                        owed.remove(owed.iter().position(|message| message == text).unwrap());
                    }
                    Event::TurnFinished { .. } => {
                        let prompt = before.prompt();
                        owed.retain(|message| !prompt.contains(message));
                    }
                    _ => {}
                }
            }
            let live = rig.state.goal().filter(|goal| goal.status() != Status::Complete);
            assert_eq!(live.iter().flat_map(|goal| goal.unanswered_messages()).collect::<Vec<_>>(), owed);
        });
    }

    #[test]
    fn no_turn_goes_on_past_its_allowance_and_none_is_cut_twice(steps in steps()) {
        let mut cuts = 0;
        play(&steps, |_, records, rig| {
            for record in records {
                match record.event {
                    Event::TurnStarted { .. } => cuts = 0,
                    Event::TurnCut { .. } => cuts += 1,
                    _ => {}
                }
                assert!(cuts <= 1);
            }
            let Some(Task::Turn(turn)) = rig.state.task() else { return };
            assert_eq!(turn.is_cut(), cuts == 1);
            let in_turn = [Budget::Tokens, Budget::Cost, Budget::Time];
            assert!(in_turn.into_iter().all(|budget| turn.allowance(budget) != Some(0)));
        });
    }

    #[test]
    fn a_declared_agent_has_every_turn_and_every_limit_leaves_a_hand_off(steps in steps()) {
        let mut declared = 0;
        play(&steps, |before, records, rig| {
            let mut is_assigned = true;
            for record in records {
                match &record.event {
                    Event::AgentsDeclared { agents } => declared = agents.len(),
                    Event::Attached { .. } | Event::Detached | Event::HostLost => declared = 0,
                    Event::TurnStarted { .. } => is_assigned = declared == 0,
                    Event::TurnAssigned { .. } => is_assigned = true,
                    Event::TurnFinished { kind: TurnKind::WindDown, .. } if before.goal().agent().is_some() => {
                        assert!(rig.goal().hand_off().is_some_and(|words| !words.is_empty()));
                    }
                    _ => {}
                }
            }
            assert!(is_assigned);
        });
    }

    #[test]
    fn an_attached_active_goal_always_has_something_running_or_scheduled(steps in steps()) {
        play(&steps, |_, _, rig| {
            let is_active = rig.state.goal().is_some_and(|goal| goal.status() == Status::Active);
            assert_eq!(rig.state.task().is_some(), is_active && rig.state.host().is_some());
            assert!(rig.next() != "wait" || rig.state.next_tick(rig.now).is_some_and(|due| !due.is_zero()));
        });
    }

    #[test]
    fn records_out_of_order_do_no_harm(steps in steps(), stride in 2..9usize) {
        let mut history = Vec::new();
        play(&steps, |_, records, _| history.extend_from_slice(records));
        let mut rig = Rig::running();
        history.iter().rev().step_by(stride).for_each(|record| rig.state.apply(record));
        rig.send(Command::attach(Host::Resident));
        let is_active = rig.state.goal().is_some_and(|goal| goal.status() == Status::Active);
        prop_assert_eq!(rig.state.task().is_some(), is_active);
    }

    #[test]
    fn any_closing_text_ends_a_turn_and_stays_plain(closing in "(GOAL |COMPLETE|BLOCKED|[*_`~(): \n\r\x1b\\[\\]é]|(?s:.)){0,30}") {
        let mut rig = Rig::running();
        rig.finish(&closing, 0);
        prop_assert_eq!(rig.used(Budget::Turns), 1);
        let stored = serde_json::to_string(&rig.history).unwrap();
        prop_assert!(!stored.contains("\\u001b"));
    }
}
