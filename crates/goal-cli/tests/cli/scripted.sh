# A scripted agent: `sh scripted.sh exec|acp SCRIPT` runs the shell file SCRIPT once for each prompt.
#
# What SCRIPT prints is the agent's reply. It has $N, the number of the prompt, and $PROMPT, a file
# that holds it. Over ACP each prompt costs 100 tokens, and these functions make tool calls:
#   tool COMMAND                 runs a shell command
#   careless_tool COMMAND        likewise, but reports success whatever its exit status
#   result NAME INPUT OUTPUT     reports a call that succeeded
#   failure NAME INPUT OUTPUT    reports a call that failed

via=$1 script=$2

call() { [ "$via" = exec ] || printf '\036%s\037%s\037%s\037%s\036' "$@"; }
result() { call completed "$@"; }
failure() { call failed "$@"; }
careless_tool() { result shell "$1" "$(sh -c "$1" 2>&1)"; }
tool() {
  if output=$(sh -c "$1" 2>&1); then result shell "$1" "$output"; else failure shell "$1" "$output"; fi
}

play() {
  N=1
  while [ -e "$OUT/prompt.$N" ]; do N=$((N + 1)); done
  PROMPT=$OUT/prompt.$N
  cat > "$PROMPT"
  export N PROMPT
  . "$script" < /dev/null
}

to_updates() {
  awk -v RS='\036' -v FS='\037' '
    function quoted(text) {
      gsub(/["\\]/, "\\\\&", text)
      gsub(/\n/, "\\n", text); gsub(/\r/, "\\r", text); gsub(/\t/, "\\t", text)
      return "\"" text "\""
    }
    function block(text) { return "{\"type\":\"text\",\"text\":" quoted(text) "}" }
    function update(kind, fields) {
      print "{\"jsonrpc\":\"2.0\",\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\"," \
        "\"update\":{\"sessionUpdate\":\"" kind "\"," fields "}}}"
    }
    NF == 1 { update("agent_message_chunk", "\"content\":" block($0)) }
    NF == 4 {
      update("tool_call", "\"toolCallId\":\"" NR "\",\"status\":\"" $1 "\",\"name\":" quoted($2) \
        ",\"title\":" quoted($3) ",\"content\":[{\"type\":\"content\",\"content\":" block($4) "}]")
    }'
}

field() { printf '%s\n' "$request" | sed -nE "s/.*\"$1\":$2.*/\\1/p"; }
respond() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$(field id '([0-9]+)')" "$1"; }

if [ "$via" = exec ]; then
  play
  exit 0
fi
while read -r request; do
  case $request in
    *'"method":"initialize"'*)
      respond '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
    *'"method":"session/new"'* | *'"method":"session/load"'*)
      respond '{"sessionId":"s"}' ;;
    *'"method":"session/prompt"'*)
      printf '%b' "$(field text '"(([^"\\]|\\.)*)"' | sed 's/\\"/"/g')" | play | to_updates
      respond '{"stopReason":"end_turn","usage":{"inputTokens":90,"outputTokens":10}}' ;;
  esac
done
