//! What the cases need to know about each real agent.

use serde_json::{Value, json};

use super::families::Family;

/// A file to create, by its path from the trial's folder, and its text.
pub type File = (&'static str, &'static str);

pub struct Program {
    pub name: &'static str,
    pub family: Family,
    /// The options of `goal run` that choose it.
    pub choice: [&'static str; 2],
    pub shell_tool: &'static str,
    /// The step that creates a file with its tool for edits.
    pub write: fn(&str) -> Value,
    /// Arguments and settings with which it does anything unasked.
    pub lax_args: &'static [&'static str],
    pub lax_settings: File,
    /// Settings with which it asks before it acts, if it does not by default.
    pub strict_settings: Option<File>,
    /// What it says when the key is rejected.
    pub complaint: &'static str,
    /// How many 429s in a row it takes to make it give up.
    pub patience: usize,
    /// Millionths of a dollar for ten tokens of input, cached input and output.
    pub prices: Option<[u64; 3]>,
    /// It has the model write a title, and does not report that.
    pub hides_titles: bool,
    /// It reports a model call only after the commands that the call asked for have ended.
    pub reports_late: bool,
    /// Arguments with which it answers one prompt by itself, running commands and its Stop hook.
    pub alone_with_hook: Option<&'static [&'static str]>,
}

impl Program {
    /// Whether `--agent` names it.
    pub fn is_named(&self) -> bool {
        self.choice[0] == "--agent"
    }

    /// Whether it is that agent itself, and no adapter.
    pub fn is(&self, family: Family) -> bool {
        self.family == family && self.is_named()
    }

    /// The named agent that follows it in the list, or else the first.
    pub fn next_named(&self) -> &'static Self {
        let mut later = PROGRAMS.iter().skip_while(|it| it.name != self.name).skip(1);
        later.find(|it| it.is_named()).unwrap_or(&PROGRAMS[0])
    }

    pub fn can_be_steered(&self) -> bool {
        self.family != Family::Gemini
    }

    /// Whether a request for permission is put to a user at a terminal.
    pub fn asks(&self) -> bool {
        !matches!(self.name, "codex" | "opencode")
    }
}

const PROVIDERS_WORDS: &str = "mock error 401";

const CLAUDE: Program = Program {
    name: "claude",
    family: Family::Claude,
    choice: ["--agent", "claude"],
    shell_tool: "Bash",
    write: |path| json!({"tool": "Write", "args": {"file_path": path, "content": "x"}}),
    lax_args: &["--tools", "Bash,Write", "--allowedTools", "Bash,Write"],
    lax_settings: (
        "home/.claude/settings.json",
        r#"{"permissions": {"allow": ["Bash", "Write"], "defaultMode": "acceptEdits"}}"#,
    ),
    strict_settings: None,
    complaint: PROVIDERS_WORDS,
    patience: 3,
    prices: Some([40, 2, 200]),
    hides_titles: false,
    reports_late: false,
    alone_with_hook: Some(&["--print", "go", "--allowedTools", "Bash"]),
};

const CODEX: Program = Program {
    name: "codex",
    family: Family::Codex,
    choice: ["--agent", "codex"],
    shell_tool: "exec_command",
    write: |path| {
        let patch = format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch");
        json!({"shell": format!("apply_patch <<'END'\n{patch}\nEND")})
    },
    lax_args: &["--dangerously-bypass-approvals-and-sandbox"],
    lax_settings: (
        "home/.codex/rules/default.rules",
        r#"prefix_rule(pattern=["touch"], decision="allow")"#,
    ),
    strict_settings: None,
    complaint: PROVIDERS_WORDS,
    patience: 6,
    prices: None,
    hides_titles: false,
    reports_late: false,
    // The flag is for automation that knows its hooks, and the only one here is the case's own.
    alone_with_hook: Some(&[
        "exec",
        "--skip-git-repo-check",
        "--sandbox=danger-full-access",
        "--dangerously-bypass-hook-trust",
        "go",
    ]),
};

const QWEN: Program = Program {
    name: "qwen",
    family: Family::Qwen,
    choice: ["--agent", "qwen"],
    shell_tool: "run_shell_command",
    write: |path| json!({"tool": "write_file", "args": {"file_path": path, "content": "x"}}),
    lax_args: &["--yolo"],
    lax_settings: ("work/.qwen/settings.json", r#"{"permissions": {"allow": ["Bash", "Edit"]}}"#),
    strict_settings: None,
    complaint: PROVIDERS_WORDS,
    patience: 7,
    prices: None,
    hides_titles: false,
    reports_late: false,
    alone_with_hook: Some(&["--approval-mode", "yolo", "go"]),
};

pub const PROGRAMS: &[Program] = &[
    CLAUDE,
    CODEX,
    QWEN,
    Program {
        name: "gemini",
        family: Family::Gemini,
        choice: ["--agent", "gemini"],
        lax_settings: (
            "home/.gemini/policies/lax.toml",
            "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n",
        ),
        patience: 10,
        alone_with_hook: None,
        ..QWEN
    },
    Program {
        name: "opencode",
        family: Family::Opencode,
        choice: ["--agent", "opencode"],
        shell_tool: "bash",
        write: |path| json!({"tool": "edit", "args": {"filePath": path, "oldString": "", "newString": "x"}}),
        lax_args: &["--auto", "--agent", "build"],
        lax_settings: ("work/opencode.json", r#"{"permission": "allow"}"#),
        strict_settings: Some((
            "work/opencode.json",
            r#"{"permission": {"bash": "ask", "edit": "ask"}}"#,
        )),
        complaint: PROVIDERS_WORDS,
        patience: 6,
        prices: Some([10, 1, 100]),
        hides_titles: false,
        alone_with_hook: None,
        reports_late: true,
    },
    Program {
        name: "claude-agent-acp",
        choice: ["--acp", "claude-agent-acp"],
        // In its default mode a model decides each request, and nobody is asked.
        strict_settings: Some((
            "home/.claude/settings.json",
            r#"{"permissions": {"defaultMode": "default"}}"#,
        )),
        lax_args: &[],
        alone_with_hook: None,
        ..CLAUDE
    },
    Program {
        name: "codex-acp",
        // In its default mode a model reviews each request, which a script cannot do.
        choice: ["--acp", "INITIAL_AGENT_MODE=read-only codex-acp"],
        lax_args: &[],
        hides_titles: true,
        alone_with_hook: None,
        // The adapter cannot be told to ignore rules, so they would also hold for the judge.
        lax_settings: (
            "home/.codex/rules/default.rules",
            r#"prefix_rule(pattern=["touch", "done"], decision="allow")"#,
        ),
        complaint: "Authentication required",
        ..CODEX
    },
];
