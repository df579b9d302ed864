//! The scorecard, against histories whose figures are worked out by hand.

use std::collections::HashMap;

use chrono::{DateTime, NaiveTime, SecondsFormat, TimeDelta, Utc};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, App, Client, eventually, handoff, time, with};

async fn score(client: &Client, query: &str) -> Value {
    client.get(&format!("/v1/scorecard?{query}")).await.expect(200)
}

/// Figures that are all nothing, but for `changes`.
fn figures(changes: Value) -> Value {
    let nothing = json!({
        "handoffs": 0, "gave_up": 0, "rescued": 0, "packets_refused": 0, "faults": {}, "faults_by_field": {}, "warnings": {},
        "usable": 0, "unusable": 0, "clarifying_pings": 0, "false_escalations": 0, "missed_escalations": 0,
        "reopened_by_guess": 0, "sla_breaches": 0, "writes_refused": 0, "double_replies": 0,
        "seconds_to_first_action": {"p50": null, "p90": null}
    });
    with(nothing, changes)
}

fn total(mut scorecard: Value) -> Value {
    scorecard.as_object_mut().unwrap().retain(|name, _| !["by_desk", "by_agent", "daily"].contains(&name.as_str()));
    scorecard
}

/// One figure of each row of a breakdown, with the row's name.
fn breakdown(rows: &Value, name: &str, figure: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| json!([row[name], row[figure]])).collect()
}

/// Runs `history` and `check` while nothing can be summed, then `check` again once everything is.
async fn before_and_after_summing<T>(app: &App, history: impl AsyncFnOnce() -> T, check: impl AsyncFn(&T)) {
    let mut holder = app.database.connect().await;
    sqlx::raw_sql("begin; select from tally_cursor for update").execute(&mut holder).await.unwrap();
    let known = history().await;
    check(&known).await;
    assert_eq!(app.database.count("select count(*) from tally_sums").await, 0);
    drop(holder);
    all_summed(app).await;
    check(&known).await;
}

async fn all_summed(app: &App) {
    let waiting = "select count(*) from tallies, tally_cursor where seq > summed_to";
    eventually("every tally is summed", async || (app.database.count(waiting).await == 0).then_some(())).await;
}

/// Moves the clock to tomorrow's 00:30 UTC, and returns that day's midnight.
fn start_a_day(app: &App) -> DateTime<Utc> {
    let midnight = (app.clock.now() + TimeDelta::days(1)).with_time(NaiveTime::MIN).unwrap();
    app.advance(midnight + TimeDelta::minutes(30) - app.clock.now());
    midnight
}

async fn handed_off(agent: &Client, desk: &str, id: &str) -> DateTime<Utc> {
    time(&agent.hand_off(desk, handoff(id)).await.expect(201)["handoff"]["at"])
}

/// The seconds from a ticket's handoff to its first event of a type, by its own history.
async fn seconds_until(app: &App, id: &str, kind: &str) -> i64 {
    let events = app.admin.history(id).await;
    let at = |kind| time(&events.iter().find(|event| event["type"] == kind).unwrap()["at"]);
    (at(kind) - at("handoff.created")).num_seconds()
}

#[tokio::test]
async fn the_figures_are_those_of_a_known_history() {
    let app = App::start().await;
    app.admin.desk("refunds", json!({"sla": {"within": "30d"}})).await;
    app.admin.desk("billing", json!({"sla": {"within": "1h"}})).await;
    let (inbox, chat, person) = (&app.agent, &app.admin.new_key("chat-agent", "agent", &[]).await, &app.helpdesk);
    assert_eq!(total(score(person, "").await), figures(json!({})));

    let history = async || {
        let first_day = start_a_day(&app).date_naive();
        handed_off(inbox, "refunds", "A").await;
        inbox.hand_off("refunds", with(handoff("B"), json!({"/reasoning": "Not sure."}))).await.expect(201);
        handed_off(chat, "billing", "C").await;
        let faulty = with(handoff("D"), json!({"/packet/next_action": null, "/packet/limits": null}));
        chat.hand_off("refunds", faulty).await.expect(422);
        chat.hand_off("refunds", with(handoff("D"), json!({"/packet/next_action": "TBD"}))).await.expect(422);
        chat.act("D", "give-up", json!({"desk": "refunds", "detail": "Refused twice."})).await.expect(200);
        inbox.reply("A", "One more thing.").await.expect(409);
        person.act("A", "claim", json!({})).await.expect(200);
        app.advance(TimeDelta::minutes(5));
        person.reply("A", "Approved.").await.expect(201);
        app.advance(TimeDelta::minutes(5));
        person.act("A", "resolve", json!({})).await.expect(200);
        person.act("B", "transfer", json!({"assignee": "second-line"})).await.expect(200);
        person.act("A", "feedback", json!({"usable": true})).await.expect(200);
        app.advance(TimeDelta::hours(2));
        let breached = async || app.admin.event_types("C").await.contains(&"sla.breached".into()).then_some(());
        eventually("C breaches", breached).await;

        let second_day = start_a_day(&app).date_naive();
        person.act("C", "hand-back", json!({"note": "The agent may do this."})).await.expect(200);
        let verdict =
            json!({"usable": false, "false_escalation": true, "clarifying_pings": 2, "reopened_by_guess": true});
        person.act("B", "feedback", verdict).await.expect(200);
        handed_off(inbox, "refunds", "E").await;
        chat.reply("F", "That cannot be done.").await.expect(201);
        person.act("F", "claim", json!({})).await.expect(200);
        person.act("F", "feedback", json!({"missed_escalation": true})).await.expect(200);
        let a = seconds_until(&app, "A", "message.recorded").await;
        let b = seconds_until(&app, "B", "ticket.transferred").await;
        (first_day, second_day, [a, b, seconds_until(&app, "C", "ticket.handed_back").await])
    };
    before_and_after_summing(&app, history, async |(first_day, second_day, [a, b, c])| {
        let all = score(person, "").await;
        let expected = figures(json!({
            "/handoffs": 4, "/gave_up": 1, "/packets_refused": 2, "/faults": {"required": 2, "placeholder": 1},
            "/faults_by_field": {"packet.next_action": {"required": 1, "placeholder": 1}, "packet.limits": {"required": 1}},
            "/warnings": {"unknown_field": 1}, "/usable": 1, "/unusable": 1, "/clarifying_pings": 2,
            "/false_escalations": 1, "/missed_escalations": 1, "/reopened_by_guess": 1, "/sla_breaches": 1,
            "/writes_refused": 1, "/seconds_to_first_action": {"p50": b, "p90": c}
        }));
        assert_eq!(total(all.clone()), expected);
        assert_eq!(breakdown(&all["by_desk"], "desk", "handoffs"), json!([[null, 0], ["billing", 1], ["refunds", 3]]));
        assert_eq!(
            breakdown(&all["by_agent"], "agent", "seconds_to_first_action"),
            json!([["chat-agent", {"p50": c, "p90": c}], ["inbox-agent", {"p50": a, "p90": b}]])
        );
        let later = json!({"/handoffs": 1, "/missed_escalations": 1});
        let earlier = with(expected, json!({"/handoffs": 3, "/missed_escalations": 0}));
        let days = [with(earlier, json!({"/date": first_day})), with(figures(later.clone()), json!({"/date": second_day}))];
        assert_eq!(all["daily"], json!(days));

        let billing = json!({"/handoffs": 1, "/sla_breaches": 1, "/seconds_to_first_action": {"p50": c, "p90": c}});
        assert_eq!(total(score(person, "desk=billing").await), figures(billing));
        assert_eq!(score(person, "agent=chat-agent").await["handoffs"], 1);
        assert_eq!(total(score(person, "desk=billing&agent=inbox-agent").await), figures(json!({})));
        assert_eq!(total(score(person, &format!("from={second_day}")).await), figures(later));
    })
    .await;
}

#[tokio::test]
async fn a_period_is_exact_at_both_edges() {
    let app = App::start().await;
    app.admin.desk("refunds", json!({"sla": {"within": "30d"}})).await;
    let history = async || {
        let (midnight, mut times) = (start_a_day(&app), Vec::new());
        for minutes in [0, 10, 180, 24 * 60, 24 * 60] {
            app.advance(TimeDelta::minutes(minutes));
            times.push(handed_off(&app.agent, "refunds", &format!("T-{}", times.len())).await);
        }
        (midnight, times)
    };
    before_and_after_summing(&app, history, async |(midnight, times)| {
        let mut edges: Vec<_> = times.iter().flat_map(|time| [*time, *time + TimeDelta::microseconds(1)]).collect();
        edges.extend([0, 3, 24, 72].map(|hours| *midnight + TimeDelta::hours(hours)));
        edges.sort();
        let handoffs = async |query: String| score(&app.helpdesk, &query).await["handoffs"].clone();
        for (index, from) in edges.iter().enumerate() {
            for to in &edges[index..] {
                let expected = times.iter().filter(|time| (from..to).contains(time)).count();
                assert_eq!(handoffs(format!("from={from:?}&to={to:?}")).await, expected, "{from} to {to}");
            }
        }
        let day = midnight.date_naive();
        assert_eq!(handoffs(format!("from={day}&to={day}")).await, 3);
        let zoned = times[1].with_timezone(&chrono::FixedOffset::east_opt(19_800).unwrap());
        assert_eq!(handoffs(format!("from={}", zoned.to_rfc3339_opts(SecondsFormat::Micros, false))).await, 4);
    })
    .await;
}

#[tokio::test]
async fn a_bad_filter_is_refused_by_name() {
    let app = App::start().await;
    for (query, name) in [
        ("from=yesterday", "from"),
        ("to=2027-02-30", "to"),
        ("from=2027-01-12T16:00:00", "from"),
        ("from=2027-01-12&to=2027-01-10", "to"),
        ("format=xlsx", "format"),
        ("team=a", "team"),
    ] {
        let problem = app.helpdesk.get(&format!("/v1/scorecard?{query}")).await.expect(400);
        assert_eq!(problem["errors"][0]["pointer"], format!("/{name}"), "{query}");
    }
}

#[tokio::test]
async fn the_latest_verdict_counts_and_outlasts_erasure() {
    let app = App::start().await;
    handed_off(&app.agent, "refunds", "T-1").await;
    app.helpdesk.act("T-1", "feedback", json!({"usable": false, "clarifying_pings": 3})).await.expect(200);
    all_summed(&app).await;
    app.helpdesk.act("T-1", "feedback", json!({"usable": true, "clarifying_pings": 1})).await.expect(200);
    app.helpdesk.act("T-1", "feedback", json!({"comment": "Clear after all."})).await.expect(200);
    let expected = figures(json!({"/handoffs": 1, "/usable": 1, "/clarifying_pings": 1}));
    assert_eq!(total(score(&app.helpdesk, "").await), expected);
    app.admin.act("T-1", "erase", json!({})).await.expect(200);
    all_summed(&app).await;
    assert_eq!(total(score(&app.helpdesk, "").await), expected);
}

#[tokio::test]
async fn a_key_counts_only_the_desks_that_it_sees() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    handed_off(&app.agent, "refunds", "T-1").await;
    handed_off(&app.agent, "legal", "T-2").await;
    let counsel = app.admin.new_key("counsel", "helpdesk", &["legal"]).await;
    for (key, desks) in [(&app.helpdesk, &["refunds"][..]), (&counsel, &["legal"]), (&app.admin, &["legal", "refunds"])]
    {
        let scorecard = score(key, "").await;
        assert_eq!(
            breakdown(&scorecard["by_desk"], "desk", "handoffs"),
            Value::from_iter(desks.iter().map(|desk| json!([desk, 1])))
        );
        assert_eq!(
            [&scorecard["handoffs"], &scorecard["by_agent"][0]["handoffs"]],
            [desks.len(); 2].map(Value::from).each_ref()
        );
    }
    app.helpdesk.get("/v1/scorecard?desk=legal").await.refused(404, "unknown_desk");
}

#[tokio::test]
async fn dry_runs_and_replays_count_nothing_and_the_counts_keep_no_text() {
    let app = App::start().await;
    let words = json!({"/packet/finish_line": "Refund the marmalade.", "/marmalade": 1, "/packet/marmalade": 1, "/packet/next_action": null});
    let faulty = with(handoff("marmalade-2"), words);
    app.agent.post("/v1/desks/refunds/handoffs?dry_run=true", handoff("T-1")).await.expect(200);
    app.agent.post("/v1/desks/refunds/handoffs?dry_run=true", faulty.clone()).await.expect(422);
    assert_eq!(total(score(&app.helpdesk, "").await), figures(json!({})));

    handed_off(&app.agent, "refunds", "T-1").await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(200);
    app.agent.hand_off("refunds", faulty).await.expect(422);
    let expected = json!({
        "/handoffs": 1, "/packets_refused": 1, "/faults/required": 1, "/faults_by_field/packet.next_action/required": 1
    });
    assert_eq!(total(score(&app.helpdesk, "").await), figures(expected));
    all_summed(&app).await;
    let counts =
        "select count(*) from (select t::text from tallies t union all select s::text from tally_sums s) counts (line)
                  where line like '%marmalade%'";
    assert_eq!(app.database.count(counts).await, 0);
}

#[tokio::test]
async fn replicas_sum_a_backlog_once_between_them() {
    let app = App::start().await;
    let replica = app.replica().await;
    // Each time from 1 to 20,000 seconds, twice.
    let backlog = "insert into tallies (at, desk, agent, metric, label, count)
        select now(), 'refunds', 'inbox-agent', metric, case metric when 'first_action' then n::text else '' end, 2
        from generate_series(1, 20000) n, unnest('{handoffs,first_action}'::text[]) metric";
    app.database.execute(backlog).await;
    let expected = figures(json!({"/handoffs": 40_000, "/seconds_to_first_action": {"p50": 10_000, "p90": 18_000}}));
    assert_eq!(total(score(&replica, "").await), expected);
    all_summed(&app).await;
    assert_eq!(total(score(&replica, "").await), expected);
}

#[tokio::test]
async fn the_csv_has_the_same_figures_and_no_formula() {
    let app = App::start().await;
    start_a_day(&app);
    let names = [("=1+1", "'=1+1"), ("@a, \"b\"", "'@a, \"b\""), ("a;-2", "a;'-2"), ("büro-agent", "büro-agent")];
    for (number, (name, _)) in (1..).zip(names) {
        handed_off(&app.admin.new_key(name, "agent", &[]).await, "refunds", &format!("T-{number}")).await;
    }
    app.agent.hand_off("refunds", with(handoff("T-0"), json!({"/packet/limits": null}))).await.expect(422);

    let answer = app.helpdesk.get("/v1/scorecard?format=csv").await;
    assert_eq!(answer.headers["content-type"], "text/csv; charset=utf-8");
    let accepted = Answer::of(app.helpdesk.request(Method::GET, "/v1/scorecard").header("accept", "text/csv")).await;
    assert_eq!(accepted.text, answer.text);
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(answer.text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let cell = |group: &str, name: &str, column: &str| {
        rows.iter().find(|row| row["group"] == group && row["name"] == name).expect(name)[column].as_str()
    };
    let day = app.clock.now().date_naive().to_string();
    for (group, name) in [("total", ""), ("desk", "refunds"), ("day", &day)] {
        let columns = ["handoffs", "faults.required", "faults_by_field.packet.limits.required"];
        assert_eq!(columns.map(|column| cell(group, name, column)), ["4", "1", "1"]);
    }
    for (_, shown) in names {
        assert_eq!(["handoffs", "faults.required"].map(|column| cell("agent", shown, column)), ["1", "0"]);
    }
    assert_eq!(cell("agent", "inbox-agent", "seconds_to_first_action.p50"), "");
}

#[tokio::test]
async fn a_figure_leads_to_its_tickets() {
    let app = App::start().await;
    let other = app.admin.new_key("other", "agent", &[]).await;
    let changed = |id, action: &str| with(handoff(id), json!({"/packet/next_action": action}));
    for (agent, id) in [(&app.agent, "vague-1"), (&other, "vague-2")] {
        agent.hand_off("refunds", changed(id, "Please advise")).await.expect(422);
    }
    app.agent.hand_off("refunds", changed("filler", "TBD")).await.expect(422);
    app.agent.hand_off("refunds", changed("weak", "Thank you for your patience!")).await.expect(201);
    for (agent, id) in [(&app.agent, "bad-1"), (&other, "bad-2"), (&other, "forgiven")] {
        agent.hand_off("refunds", handoff(id)).await.expect(201);
        app.helpdesk.act(id, "feedback", json!({"usable": false})).await.expect(200);
    }
    app.helpdesk.act("forgiven", "feedback", json!({"usable": true})).await.expect(200);
    for (query, expected) in [
        ("figure=packets_refused&limit=1", &["filler", "vague-2", "vague-1"][..]),
        ("code=vague_action&field=packet.next_action&agent=other", &["vague-2"]),
        ("field=packet.limits", &[]),
        ("to=2001-01-01", &[]),
        ("figure=warnings&code=doubtful_action&desk=refunds", &["weak"]),
        ("figure=unusable", &["bad-2", "bad-1"]),
        ("figure=unusable&agent=other", &["bad-2"]),
    ] {
        let events = app.helpdesk.all(&format!("/v1/scorecard/events?{query}")).await;
        assert_eq!(events.iter().map(|event| &event["ticket_id"]).collect::<Vec<_>>(), expected, "{query}");
    }
}
