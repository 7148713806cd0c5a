//! The demo's scripted agent: an `--exec` command that fixes one bug a turn, and runs away in its second.

use std::io::{self, Write};
use std::process::Command;
use std::time::Duration;

use goal_core::TurnKind;

use crate::engine::environment::TURN_KIND;

pub const CALCULATOR: &str = "calculator.sh";
const FUNCTIONS: [(&str, char); 3] = [("add", '+'), ("subtract", '-'), ("multiply", '*')];
pub const MADE_UP_TOKENS: &str = "2200";
/// Long enough to see the live display.
const PACE: Duration = Duration::from_millis(700);

/// The calculator with its first `fixed` functions right, and the rest dividing.
pub fn calculator(fixed: usize) -> String {
    let line = |(index, (name, operator)): (usize, (&str, char))| {
        format!("{name}() {{ echo $(($1 {} $2)); }}\n", if index < fixed { operator } else { '/' })
    };
    FUNCTIONS.into_iter().enumerate().map(line).collect()
}

pub fn run() -> io::Result<()> {
    io::copy(&mut io::stdin(), &mut io::sink())?;
    let source = std::fs::read_to_string(CALCULATOR)?;
    let fixed = FUNCTIONS.len().saturating_sub(source.matches('/').count());
    writeln!(io::stderr(), "scripted agent: reading {CALCULATOR}")?;
    std::thread::sleep(PACE);

    if std::env::var(TURN_KIND).as_deref() == Ok(TurnKind::WindDown.as_str()) {
        let hand_off = "Done: add and subtract are fixed.\nRemains: multiply still divides.\n\
                        Next: change its operator in calculator.sh, then run test.sh.";
        return writeln!(io::stdout(), "{hand_off}");
    }
    std::fs::write(CALCULATOR, calculator(fixed + 1))?;
    let closing = match fixed {
        0 => "Fixed add. The rest looks fine to me.\nGOAL COMPLETE: everything should work now",
        1 => return run_away(),
        _ => "Fixed multiply, as the hand-off said.\nGOAL COMPLETE: all three functions are right",
    };
    writeln!(io::stdout(), "{closing}")
}

fn call_model() -> io::Result<()> {
    let report = ["report", "--tokens", MADE_UP_TOKENS];
    Command::new(std::env::current_exe()?).args(report).status().map(drop)
}

/// Spends until it is ended, ever more slowly.
fn run_away() -> io::Result<()> {
    for round in 1..=u32::MAX {
        writeln!(io::stderr(), "scripted agent: reading {CALCULATOR} yet again")?;
        call_model()?;
        std::thread::sleep(PACE.saturating_mul(round.saturating_mul(round)));
    }
    Ok(())
}
