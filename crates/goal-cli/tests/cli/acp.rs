//! `--acp`, against a scripted agent that speaks the protocol from a shell loop.

use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, assert_ends, assert_has};

/// Logs what it is sent in `$OUT/received`, and calls the test's `turn` for each prompt.
const AGENT: &str = r#"
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
update() { send '"method":"session/update","params":{"sessionId":"s1","update":{'"$1"'}}'; }
say() { update '"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}'; }
bill() { update '"sessionUpdate":"agent_message_chunk","_meta":{"usage":{"inputTokens":'"$1"',"outputTokens":0}}'; }
result() { send '"id":'"$id"',"result":{'"$1"'}'; }
error() { send '"id":'"$id"',"error":{"code":'"$1"',"message":"'"$2"'"}'; }
finish() { result '"stopReason":"end_turn"'; }
receive() { read -r frame && printf '%s\n' "$frame" >> "$OUT/received"; }
ask() {
  send '"id":"p","method":"session/request_permission","params":{"toolCall":{"toolCallId":"c","kind":"execute","title":"'"$1"'"},"options":[{"optionId":"granted","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}'
  receive && case $frame in *granted*) ;; *) false ;; esac
}
modes='"modes":{"availableModes":[{"id":"plan"},{"id":"yolo"}]}'
load() { bill 5000; say 'GOAL COMPLETE: replayed'; result "$modes"; }
serve() {
  $IDENTIFY $$ >> "$OUT/pids"
  while receive; do
    id=${frame#*\"id\":}; id=${id%%,*}
    case $frame in
      *'"method":"initialize"'*) result '"protocolVersion":1,"agentCapabilities":{"loadSession":true}'"$extensions" ;;
      *'"method":"session/new"'*) result '"sessionId":"s1",'"$modes" ;;
      *'"method":"session/load"'*) load ;;
      *'"method":"session/set_mode"'*) result ;;
      *'"method":"session/prompt"'*) echo >> "$OUT/prompts"; turn $(wc -l < "$OUT/prompts") ;;
    esac
  done
}
"#;

pub fn write_agent(sandbox: &Sandbox, functions: &str) {
    std::fs::write(sandbox.out().join("agent.sh"), format!("{AGENT}{functions}\nserve\n")).unwrap();
}

pub fn start(sandbox: &Sandbox, functions: &str, options: &[&str]) -> Running {
    write_agent(sandbox, functions);
    let judge: &[&str] = if options.contains(&"--judge") { &[] } else { &["--judge", "none"] };
    sandbox.spawn(&[&["run", "x", "--acp", r#"exec sh "$OUT/agent.sh""#], judge, options].concat())
}

/// The parameters of each `method` that the agent received.
pub fn received(sandbox: &Sandbox, method: &str) -> Vec<Value> {
    let log = sandbox.read_out("received");
    let frames = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    frames.filter(|frame| frame["method"] == method).map(|frame| frame["params"].clone()).collect()
}

const TWO_TURNS_THEN_DONE: &str = r#"turn() {
  bill 100; case $1 in 3) say 'GOAL COMPLETE: yes' ;; *) say "said $1" ;; esac; finish
}"#;

#[test]
fn one_conversation_spans_turns_and_a_resume_and_its_replay_is_neither_charged_nor_heard() {
    let sandbox = Sandbox::new();
    let options = ["--max-turns", "1", "--permissions", "all"];
    start(&sandbox, TWO_TURNS_THEN_DONE, &options).wait().exits(4);
    assert_eq!(sandbox.read_out("pids").lines().count(), 1);
    assert_ends(&sandbox.read_out("pids"));

    sandbox.goal(&["resume"]).exits(0);
    assert_has(&sandbox.current(), json!({"tokensUsed": 300, "turnCount": 3}));
    assert_eq!(received(&sandbox, "session/new").len(), 1);
    assert_eq!(received(&sandbox, "session/load")[0]["mcpServers"][0]["args"], json!(["mcp"]));
    let yolo = json!({"sessionId": "s1", "modeId": "yolo"});
    assert_eq!(received(&sandbox, "session/set_mode"), [yolo.clone(), yolo]);
}

#[test]
fn a_lost_conversation_is_replaced_by_one_that_is_given_the_hand_off() {
    let sandbox = Sandbox::new();
    let agent = format!("{TWO_TURNS_THEN_DONE}\nload() {{ error -32002 'no such session'; }}");
    start(&sandbox, &agent, &["--max-turns", "1"]).wait().exits(4);
    sandbox.goal(&["resume"]).exits(0).says("new conversation").says("no such session");
    assert!(received(&sandbox, "session/prompt")[2].to_string().contains("said 2"));
    assert!(received(&sandbox, "session/set_mode").is_empty(), "the default widens nothing");
}

#[test]
fn fresh_opens_a_session_for_each_turn() {
    let sandbox = Sandbox::new();
    start(&sandbox, TWO_TURNS_THEN_DONE, &["--fresh"]).wait().exits(0);
    assert_eq!(received(&sandbox, "session/new").len(), 3);
    sandbox.read_out("pids").lines().for_each(assert_ends);
}

#[test]
fn an_overflow_goes_on_in_a_new_conversation() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() { case $1 in
      1) say one; finish ;;
      2) error 400 'maximum context length exceeded' ;;
      *) say 'GOAL COMPLETE: yes'; finish ;;
    esac; }"#;
    start(&sandbox, agent, &[]).wait().exits(0).says("new conversation");
    assert_eq!(received(&sandbox, "session/new").len(), 2);
    assert_has(&sandbox.current(), json!({"turnCount": 2}));
}

#[test]
fn what_the_client_does_not_know_does_not_end_a_run() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() {
      echo 'not JSON'; echo '[1]'; printf '\377\n'; echo noise >&2
      head -c 9000000 /dev/zero | tr '\0' x; echo
      update '"sessionUpdate":"from_the_future"'
      send '"id":77,"result":{}'
      send '"id":"q","method":"future/request"'; receive
      say 'GOAL COMPLETE: yes'; result '"stopReason":"from_the_future"'
    }"#;
    start(&sandbox, agent, &[]).wait().exits(0).says("Skipped a message");
    assert!(sandbox.read_out("received").contains("-32601"));
}

#[test]
fn a_rate_limit_is_no_turn_and_a_bad_key_pauses() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() { case $1 in
      1) bill 100; error 429 'slow down' ;;
      2) say 'API Error: 401, rate limit exceeded'; finish ;;
      *) error -32000 'the key has expired' ;;
    esac; }"#;
    start(&sandbox, agent, &[]).wait().exits(3).says("slow down").says("the key has expired");
    let expected = json!({"pauseKind": "provider", "turnCount": 1, "tokensUsed": 100});
    assert_has(&sandbox.current(), expected);
}

#[test]
fn an_agent_that_dies_is_quoted() {
    let sandbox = Sandbox::new();
    let agent = "turn() { bill 100; echo 'out of memory' >&2; exit 9; }";
    start(&sandbox, agent, &[]).wait().exits(3).says("status 9").says("out of memory");
    assert_has(&sandbox.current(), json!({"pauseKind": "turn_failed", "tokensUsed": 100}));
}

#[test]
fn refusals_pause_and_name_the_flag() {
    let sandbox = Sandbox::new();
    let agent = "turn() { ask 'make all' && say 'GOAL COMPLETE: yes'; finish; }";
    start(&sandbox, agent, &[]).wait().exits(3).says("make all").says("--permissions all");
    assert_has(&sandbox.current(), json!({"pauseKind": "permission"}));
    sandbox.goal(&["resume", "--permissions", "all"]).exits(0);
}

#[test]
fn a_pause_keeps_the_spend_that_comes_with_the_cancellation() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() {
      sleep 600 & $IDENTIFY $! > "$OUT/new"; mv "$OUT/new" "$OUT/job"
      receive; result '"stopReason":"cancelled","usage":{"inputTokens":70,"outputTokens":7}'
    }"#;
    let runner = start(&sandbox, agent, &[]);
    let job = sandbox.read_out("job");
    sandbox.goal(&["pause"]).exits(0);
    runner.wait().exits(3);
    assert_ends(&job);
    assert_has(&sandbox.current(), json!({"tokensUsed": 77, "turnCount": 0}));
}

#[test]
fn an_agent_that_has_stopped_listening_is_timed_out() {
    let sandbox = Sandbox::new();
    let deaf = "serve() { exec sleep 600; }";
    start(&sandbox, deaf, &["--idle-timeout", "1s"]).wait().exits(3);
    assert_has(&sandbox.current(), json!({"pauseKind": "timeout"}));
}

#[test]
fn the_judge_is_refused_and_has_no_tools_and_is_charged() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() { case $1 in
      1) say 'GOAL COMPLETE: yes' ;;
      2) ask 'touch it' && touch changed ;;
      *) say '{\"decision\": \"accept\", \"reason\": \"seen\"}' ;;
    esac; result '"usage":{"inputTokens":100,"outputTokens":0}'; }"#;
    start(&sandbox, agent, &["--judge", "agent", "--permissions", "all"]).wait().exits(0);
    assert!(!sandbox.workspace().join("changed").exists());
    assert_eq!(received(&sandbox, "session/new")[1]["mcpServers"], json!([]));
    assert_eq!(received(&sandbox, "session/set_mode")[1]["modeId"], "plan");
    assert_has(&sandbox.current(), json!({"tokensUsed": 300}));
}

#[test]
fn a_missing_program_is_named_before_a_goal_is_made() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["run", "x", "--acp", "no-such-agent --acp"]).exits(2).says("no-such-agent");
    assert_eq!(sandbox.current(), Value::Null);
}
