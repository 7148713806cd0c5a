//! Works out what each pipeline's exit status means for the script as a whole.

use super::syntax::{Branch, Chain, Command, Pipeline, Script, Stage};

/// Programs that show what is piped to them, and pass whatever it says.
const VIEWERS: [&str; 4] = ["tee", "cat", "tail", "head"];

/// How a pipeline must end for the script to pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Success,
    Failure,
    Either,
}

#[derive(Clone)]
pub struct Role {
    pub wanted: Wanted,
    /// Its status is an answer that the script acts on, as after `if` or `!`.
    pub is_question: bool,
    /// A later stage of an enclosing pipeline judges what it prints.
    is_output_judged: bool,
}

/// What earlier commands have done to the shell that runs a pipeline.
#[derive(Clone, Default)]
pub struct Shell {
    /// The argument of each `cd` so far.
    pub folders: Vec<String>,
    /// As after `set -e`.
    pub exits_on_error: bool,
}

pub struct Step<'a> {
    pub pipeline: &'a Pipeline,
    pub role: Role,
    pub shell: Shell,
}

impl Step<'_> {
    /// The stages whose exit status counts, and not their output.
    pub fn deciding_stages(&self) -> &[Stage] {
        if self.role.wanted == Wanted::Either || self.role.is_output_judged {
            return &[];
        }
        &self.pipeline.stages[last_judge(self.pipeline)..]
    }
}

/// Every pipeline of `script`, each before those within it.
pub fn steps(script: &Script, wanted: Wanted, mut shell: Shell) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    let role = Role { wanted, is_question: false, is_output_judged: false };
    walk_list(&script.body, &role, &mut shell, &mut steps);
    steps
}

fn walk_list<'a>(list: &'a [Chain], outer: &Role, shell: &mut Shell, steps: &mut Vec<Step<'a>>) {
    for (number, chain) in list.iter().enumerate() {
        let of_chain = match list.get(number + 1) {
            _ if chain.is_background => Wanted::Either,
            None => outer.wanted,
            Some(next) => wanted_before(next, shell),
        };
        for (number, pipeline) in chain.pipelines.iter().enumerate() {
            let rest = &chain.pipelines[number + 1..];
            let role = Role {
                wanted: wanted_in_chain(rest, of_chain).negated_if(pipeline.is_negated),
                is_question: outer.is_question
                    || pipeline.is_negated
                    || success_leads_to_fail(rest),
                ..*outer
            };
            walk_pipeline(pipeline, &role, shell, steps);
        }
    }
}

fn walk_pipeline<'a>(
    pipeline: &'a Pipeline,
    role: &Role,
    shell: &mut Shell,
    steps: &mut Vec<Step<'a>>,
) {
    steps.push(Step { pipeline, role: role.clone(), shell: shell.clone() });
    if let [only] = &pipeline.stages[..] {
        return walk_command(&only.command, role, shell, steps);
    }
    let last_judge = last_judge(pipeline);
    for (number, stage) in pipeline.stages.iter().enumerate() {
        let role = Role { is_output_judged: role.is_output_judged || number < last_judge, ..*role };
        walk_command(&stage.command, &role, &mut shell.clone(), steps);
    }
}

fn walk_command<'a>(
    command: &'a Command,
    role: &Role,
    shell: &mut Shell,
    steps: &mut Vec<Step<'a>>,
) {
    let mut walk_branch = |branch: &'a Branch, of_condition| {
        let question = Role { wanted: of_condition, is_question: true, ..*role };
        walk_list(&branch.condition, &question, shell, steps);
        walk_list(&branch.body, role, &mut shell.clone(), steps);
    };
    match command {
        Command::Branches(branches) => {
            for (number, branch) in branches.iter().enumerate() {
                walk_branch(branch, wanted_of_condition(branch, &branches[number + 1..]));
            }
        }
        Command::Loop(branch) => walk_branch(branch, Wanted::Either),
        Command::Subshell(body) => walk_list(body, role, &mut shell.clone(), steps),
        Command::Group(body) => walk_list(body, role, shell, steps),
        Command::Simple { words, .. } => shell.follow(words),
        Command::Other => {}
    }
}

impl Shell {
    fn follow(&mut self, words: &[String]) {
        let Some((program, arguments)) = words.split_first() else { return };
        match program.as_str() {
            "cd" => self.folders.push(arguments.last().map_or("~", String::as_str).to_owned()),
            "set" => {
                for (place, option) in arguments.iter().enumerate() {
                    let next = arguments.get(place + 1).map(String::as_str);
                    let is_errexit =
                        option.contains('e') || option.ends_with('o') && next == Some("errexit");
                    if is_errexit && option.starts_with(['-', '+']) {
                        self.exits_on_error = option.starts_with('-');
                    }
                }
            }
            _ => {}
        }
    }
}

impl Wanted {
    fn negated_if(self, is_negated: bool) -> Self {
        match self {
            Self::Success if is_negated => Self::Failure,
            Self::Failure if is_negated => Self::Success,
            same => same,
        }
    }
}

/// The index of the last stage that is more than a viewer, or else of the first.
fn last_judge(pipeline: &Pipeline) -> usize {
    pipeline.stages.iter().rposition(|stage| !VIEWERS.contains(&stage.program())).unwrap_or(0)
}

/// What is wanted of a chain that `next` follows, on a new line or after `;`.
fn wanted_before(next: &Chain, shell: &Shell) -> Wanted {
    let reader = next.pipelines.first().and_then(|pipeline| pipeline.stages.first());
    let Some(reader) = reader.filter(|it| it.reads_last_status() || it.words() == ["exit"]) else {
        return if shell.exits_on_error { Wanted::Success } else { Wanted::Either };
    };
    let words: Vec<&str> = reader.words().iter().map(String::as_str).collect();
    let holds_after_failure = match words[..] {
        ["test" | "[", "$?", "-ne" | "!=" | "-gt", "0", ..] => true,
        ["test" | "[", "$?", "-eq" | "=", status, ..] => status != "0",
        _ => return Wanted::Success,
    };
    let of_comparison = wanted_in_chain(&next.pipelines[1..], Wanted::Success);
    of_comparison.negated_if(holds_after_failure)
}

/// What is wanted of a pipeline that `rest` follows in its chain.
fn wanted_in_chain(rest: &[Pipeline], of_chain: Wanted) -> Wanted {
    if success_leads_to_fail(rest) {
        return Wanted::Failure;
    }
    let exits_on_success = rest.iter().any(|it| !it.is_fallback && program_of(it) == "exit");
    match rest.iter().find(|pipeline| pipeline.is_fallback) {
        _ if exits_on_success => Wanted::Success,
        Some(fallback) if always_passes(fallback) => Wanted::Either,
        Some(_) if of_chain == Wanted::Either => Wanted::Success,
        _ => of_chain,
    }
}

fn wanted_of_condition(branch: &Branch, others: &[Branch]) -> Wanted {
    if ends_in_failure(&branch.body) {
        Wanted::Failure
    } else if others.iter().any(|other| ends_in_failure(&other.body)) {
        Wanted::Success
    } else {
        Wanted::Either
    }
}

/// As in `build | grep warning && exit 1`, where `rest` is what follows the first pipeline.
fn success_leads_to_fail(rest: &[Pipeline]) -> bool {
    rest.iter().any(|pipeline| !pipeline.is_fallback && always_fails(pipeline))
}

fn ends_in_failure(list: &[Chain]) -> bool {
    list.last().is_some_and(|chain| success_leads_to_fail(&chain.pipelines))
}

fn always_fails(pipeline: &Pipeline) -> bool {
    let ([stage], false) = (&pipeline.stages[..], pipeline.is_negated) else { return false };
    match (&stage.command, stage.program()) {
        (Command::Group(body) | Command::Subshell(body), _) => ends_in_failure(body),
        (_, "exit" | "return") => stage.words().get(1).is_some_and(|it| it != "0" && it != "$?"),
        (_, program) => program == "false",
    }
}

fn always_passes(pipeline: &Pipeline) -> bool {
    matches!(program_of(pipeline), "true" | ":" | "echo" | "printf")
        || pipeline.stages.last().is_some_and(|stage| stage.words() == ["exit", "0"])
}

fn program_of(pipeline: &Pipeline) -> &str {
    pipeline.stages.last().map_or("", Stage::program)
}
