#!/usr/bin/env bash
# Runs both workflows in real n8n, against a real handoffd and a scripted model, all on loopback.
# Needs Node 26, curl, jq, and n8n (on PATH, or N8N_BIN).
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
handoffd=${HANDOFFD_BIN:-$here/../../../target/debug/handoffd}
n8n=${N8N_BIN:-n8n}
for program in "$handoffd" "$n8n" node curl jq; do
  command -v "$program" >/dev/null || { echo "Not found: $program" >&2; exit 1; }
done

work=$(mktemp -d)
finish() {
  local status=$? pid
  for pid in $(jobs -p); do kill "$pid" 2>/dev/null || true; done
  wait
  ((status == 0)) || tail -n 20 "$work"/*.log >&2
  rm -rf "$work"
}
trap finish EXIT

eventually() {
  for _ in {1..90}; do
    "$@" >/dev/null 2>&1 && return
    sleep 1
  done
  echo "Never true: $*" >&2
  return 1
}
free_port() { node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close() })'; }

# Bare environments, so that a developer's own databases are never used.
bare=(env -i "PATH=$PATH" "HOME=$HOME")
"${bare[@]}" HANDOFFD_DATA_DIR="$work/handoffd" HANDOFFD_LISTEN=127.0.0.1:0 "$handoffd" 2>"$work/handoffd.log" &
handoffd_pid=$!
node "$here/model.mjs" >"$work/model.log" &
eventually grep '"listening"' "$work/handoffd.log"
eventually test -s "$work/model.log"
url=$(jq -r 'select(.message == "listening").url' "$work/handoffd.log")
key() { sed -n "s/^HANDOFFD_$1_KEY=//p" "$work/handoffd/keys.env"; }
http() { curl -sS --fail-with-body --noproxy '*' --max-time 120 "$@"; }
admin() { http -X "$1" "$url/v1/$2" -H "Authorization: Bearer $(key ADMIN)" "${@:3}"; }
admin PUT desks/support -d '{"description": "Refunds.", "customer_notice": "A person will reply."}' >/dev/null

port=$(free_port)
in_n8n=("${bare[@]}" "N8N_USER_FOLDER=$work" N8N_LISTEN_ADDRESS=127.0.0.1 "N8N_PORT=$port"
  N8N_RUNNERS_BROKER_LISTEN_ADDRESS=127.0.0.1 "N8N_RUNNERS_BROKER_PORT=$(free_port)"
  N8N_DIAGNOSTICS_ENABLED=false N8N_VERSION_NOTIFICATIONS_ENABLED=false N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED=false
  N8N_TEMPLATES_ENABLED=false N8N_DYNAMIC_BANNERS_ENABLED=false N8N_PERSONALIZATION_ENABLED=false
  N8N_COMMUNITY_PACKAGES_ENABLED=false N8N_VERIFIED_PACKAGES_ENABLED=false N8N_LICENSE_AUTO_RENEW_ENABLED=false
  "N8N_DISABLED_MODULES=mcp-registry,instance-reporting" N8N_DISABLE_UI=true "$n8n")
jq -n --arg key "$(key AGENT)" --arg model "$(head -n 1 "$work/model.log")" '[
  {id: "handoffdAgentKey", name: "handoffd agent key", type: "httpBearerAuth", data: {token: $key}},
  {id: "supportModelKey1", name: "Model key", type: "openAiApi", data: {apiKey: "scripted", url: $model}}
]' >"$work/credentials.json"
jq -s --arg url "$url" '(.. | objects | select(.name == "url").value) = $url' "$here"/../{handoff,agent}.json >"$work/workflows.json"
{
  "${in_n8n[@]}" import:credentials --input="$work/credentials.json"
  "${in_n8n[@]}" import:workflow --input="$work/workflows.json"
  for id in $(jq -r '.[].id' "$work/workflows.json"); do "${in_n8n[@]}" publish:workflow --id="$id"; done
} >"$work/import.log" 2>&1
"${in_n8n[@]}" start >"$work/n8n.log" 2>&1 &
webhook=http://127.0.0.1:$port/webhook/support
# n8n registers webhooks after it listens. Once this one is there, the answer to a GET suggests POST.
registered() { [[ $(http "$webhook") == *POST* ]]; }
eventually registered

# Runs the agent on a ticket with these model turns. Leaves what the customer got and the model was told in $seen.
converse() {
  local ticket=$1 before sent failed=false
  shift
  before=$(wc -l <"$work/model.log")
  sent=$(jq -n --arg id "$ticket" '{record_id: $id, thread_url: "https://mail.example/1", message: ($ARGS.positional | tojson)}' --jsonargs "$@" |
    http "$webhook" -H 'Content-Type: application/json' -d @- 2>>"$work/curl.log") || failed=true
  seen=$(tail -n "+$((before + 1))" "$work/model.log" |
    jq -s --argjson sent "${sent:-null}" --argjson failed "$failed" '{sent: $sent.text, $failed, told: map(fromjson? // .) | flatten}')
}
stored() { seen=$(admin GET "tickets/$(jq -rn --arg id "$1" '$id | @uri')"); }
expect() {
  jq -e "$2" <<<"$seen" >/dev/null || { echo "FAILED: $1: $seen" >&2; exit 1; }
  echo "ok: $1"
}

good=$(jq -n '{finish_line: "Refund posted or refusal sent.", next_step: "Approve the 740 refund on order 9f3c.",
  asked: "Refund \"all\" of it,\nsays Zoë {{ 1 + 1 }}", promised: "An answer today", unsure: "Whether sales agreed",
  facts: ([{claim: "The total is 740 USD", source: "order 9f3c"}] | tojson), deadline: "2099-01-12T15:00:00Z", owner: "refund-lead"}')
vague=$(jq '.next_step = "Please look into this"' <<<"$good")
least=$(jq '{finish_line, next_step}' <<<"$good")
reply='"Your order ships today."'
notice='.sent == "A person will reply."'
silent='.sent == null and .failed == false'

converse good "$good" "$reply"
expect "a good call sends the notice and not the model's text" "$notice and .told[0].human_took_over"
stored good
expect "every input is stored" "$good as \$in | .packet.finish_line == \$in.finish_line and .packet.next_action == \$in.next_step
  and .packet.evidence_ids == [{kind: \"record\", id: \"good\"}] and .packet.limits.deadline == \$in.deadline and .owner.assignee == \$in.owner
  and .context == {asked: \$in.asked, promised: [\$in.promised], unsure: [\$in.unsure], facts: (\$in.facts | fromjson), thread_url: \"https://mail.example/1\"}"
converse good "$reply"
expect "a customer who writes while queued gets no model run" "$silent and .told == []"
stored good
expect "the person sees that message" '.last_customer_message.body | test("ships today")'
admin POST tickets/good/resolve -d '{"summary": "Refunded in full."}' >/dev/null
converse good "$reply"
stored good
expect "a customer who returns after a resolve reopens the ticket" '.reopened != null'

converse repaired "$vague" "$least" "$reply"
expect "a 422 goes back to the model, in the tool's own names" '.told[0] | (.problem | test(".next_step. names no step"))
  and .human_took_over == false and .agent_must_stop == false'
expect "the repaired call is accepted" "$notice and .told[1].human_took_over"

converse mistyped "$(jq '.facts |= fromjson' <<<"$good")" "$good" "$reply"
expect "arguments that n8n itself refuses can be repaired" "$notice and .told[1].human_took_over"

converse stubborn "$vague"
expect "a model that never repairs ends in the notice" "$notice"
stored stubborn
expect "its ticket is given up" '.human_took_over and .packet == null'
converse quitter "$vague" '"A colleague has it now."'
stored quitter
expect "a model that replies after a 422 ends in give-up too" '.last_agent_reply == null and (.handoff.give_up.detail | test("next_step"))'

converse 'inbox/#7 é' "$reply"
expect "a reply is sent" ".sent == $reply"
stored 'inbox/#7 é'
expect "that reply was recorded" ".last_agent_reply.body == $reply"

admin POST tickets/locked/claim >/dev/null
converse locked "$reply"
expect "a locked ticket gets no reply" "$silent"

kill "$handoffd_pid"
wait "$handoffd_pid"
converse down "$reply"
expect "with handoffd down no reply is sent, and the run fails" '.sent == null and .failed'
