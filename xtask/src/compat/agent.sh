#!/bin/sh
# An agent that speaks ACP. Each turn takes the step in $OUT/step, and each conversation that it
# begins or loads gets a line in $OUT/conversations.

field() { printf '%s\n' "$request" | sed -nE "s/.*\"$1\":\"?([^\",}]*).*/\\1/p"; }
respond() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$(field id)" "$1"; }

while read -r request; do
  case $(field method) in
    initialize)
      respond '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
    session/new)
      echo "began fence-talk" >> "$OUT/conversations"
      respond '{"sessionId":"fence-talk"}' ;;
    session/load)
      echo "loaded $(field sessionId)" >> "$OUT/conversations"
      respond '{}' ;;
    session/prompt)
      sh "$OUT/step" < /dev/null >&2
      respond '{"stopReason":"end_turn"}' ;;
    *)
      [ -z "$(field id)" ] || respond '{}' ;;
  esac
done
