//! What Prometheus reads.

use serde_json::json;

use crate::{
    deliveries::{self, receiver::Receiver},
    support::{Answer, App, Client, Database, eventually, handoff, postgres, time},
};

pub async fn scrape(client: &Client) -> String {
    let answer = client.get("/metrics").await;
    assert!(answer.status == 200 && answer.text.ends_with("# EOF\n"), "{}", answer.text);
    answer.text
}

pub fn value(scrape: &str, series: &str) -> Option<f64> {
    let start = format!("handoffd_{series} ");
    scrape.lines().find_map(|line| line.strip_prefix(&start)).map(|value| value.parse().unwrap())
}

async fn scrape_until(client: &Client, series: &str, expected: f64) -> String {
    eventually(series, async || Some(scrape(client).await).filter(|text| value(text, series) == Some(expected))).await
}

#[tokio::test]
async fn requests_count_by_pattern_and_strange_ones_collapse() {
    let app = App::start().await;
    for id in ["secret-1", "secret-2"] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
        app.agent.reply(id, "Too late.").await.expect(409);
        Answer::of(app.agent.request(id.parse().unwrap(), &format!("/{id}"))).await.expect(404);
    }
    let text = scrape(&app.admin).await;
    let handoffs = r#"{route="/v1/desks/{desk}/handoffs",method="POST",status="201"}"#;
    for (series, expected) in [
        (&*format!("http_requests_total{handoffs}"), 2.0),
        (&format!("http_request_duration_seconds_count{handoffs}"), 2.0),
        (r#"http_requests_total{route="unmatched",method="other",status="404"}"#, 2.0),
        (r#"refusals_total{code="human_took_over"}"#, 2.0),
        ("commit_batch_size_sum", 4.0),
    ] {
        assert_eq!(value(&text, series), Some(expected), "{series} in {text}");
    }
    assert!(!text.contains("secret"), "{text}");
    assert!(!scrape(&app.replica().await).await.contains("human_took_over"), "each instance counts for itself");
}

#[tokio::test]
async fn queues_show_their_depth_and_the_oldest_running_deadline() {
    let app = App::start().await;
    app.admin.desk("idle", json!({})).await;
    for id in ["resolved", "paused", "claimed", "queued"] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
        app.advance(chrono::TimeDelta::minutes(1));
    }
    app.helpdesk.act("resolved", "resolve", json!({})).await.expect(200);
    app.helpdesk.act("paused", "pause", json!({})).await.expect(200);
    let due_at = time(&app.helpdesk.act("claimed", "claim", json!({})).await.expect(200)["sla"]["due_at"]);

    let text = scrape_until(&app.admin, r#"queue_depth{desk="refunds",status="queued"}"#, 2.0).await;
    assert_eq!(value(&text, r#"queue_depth{desk="refunds",status="claimed"}"#), Some(1.0));
    assert_eq!(value(&text, r#"queue_depth{desk="idle",status="queued"}"#), Some(0.0));
    let deadline = |desk| value(&text, &format!(r#"queue_oldest_deadline_timestamp_seconds{{desk="{desk}"}}"#));
    assert_eq!((deadline("refunds"), deadline("idle")), (Some(due_at.timestamp() as f64), None));
}

#[tokio::test]
async fn a_target_has_a_backlog_until_it_is_deleted_and_the_alerts_name_real_series() {
    let (app, receiver) = (deliveries::app().await, Receiver::start().await);
    let failing = deliveries::listen(axum::Router::new()).await;
    let healthy = receiver.subscribe(&app.admin, json!({})).await.id;
    let made = app.admin.post("/v1/subscriptions", json!({"kind": "webhook", "url": failing})).await.expect(201);
    let id = made["id"].as_str().unwrap();
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    app.agent.reply("T-1", "Too late.").await.expect(409);
    scrape_until(&app.admin, r#"queue_depth{desk="refunds",status="queued"}"#, 1.0).await;
    let retrying = |text: &str, id: &str| value(text, &format!(r#"delivery_retrying{{target="{id}"}}"#));
    let text =
        eventually("a retry", async || Some(scrape(&app.admin).await).filter(|text| retrying(text, id) > Some(0.0)))
            .await;
    assert_eq!(retrying(&text, &healthy), Some(0.0));

    let names = regex::Regex::new("handoffd_[a-z_]+").unwrap();
    for name in
        names.find_iter(concat!(include_str!("../../examples/alerts.yml"), include_str!("../../docs/running.md")))
    {
        assert!(text.lines().any(|line| line.starts_with(name.as_str())), "no {} in {text}", name.as_str());
    }

    app.admin.delete(&format!("/v1/subscriptions/{id}")).await.expect(204);
    assert!(!scrape(&app.admin).await.contains(id));
}

#[tokio::test]
async fn a_scrape_still_works_while_the_database_is_down() {
    let app = App::start().await;
    let prometheus = app.admin.new_key("prometheus", "metrics", &[]).await;
    scrape_until(&prometheus, "database_up", 1.0).await;

    let (server, name) = (Database { url: postgres().url() }, app.database.name());
    server.execute(&format!("alter database {name} allow_connections false")).await;
    server.execute(&format!("select pg_terminate_backend(pid) from pg_stat_activity where datname = '{name}'")).await;
    eventually("keys go unchecked", async || (app.agent.get("/v1/tools").await.status == 503).then_some(())).await;

    for scraper in [&prometheus, &app.admin] {
        let text = scrape(scraper).await;
        assert_eq!(value(&text, "database_up"), Some(0.0));
        assert!(value(&text, r#"refusals_total{code="unavailable"}"#) >= Some(1.0) && !text.contains("queue_depth"));
    }
    app.helpdesk.get("/metrics").await.refused(403, "forbidden");
    Client::new(&app.admin.base, "never-made").get("/metrics").await.refused(503, "unavailable");
}
