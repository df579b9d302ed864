//! Searches whose matches lie behind many tickets that do not match.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chrono::TimeDelta;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{App, handoff, with};

/// Copies the row of the ticket `original`, as `{original}-1` and so on.
async fn copy_ticket(app: &App, original: &str, count: usize) {
    let sql = format!(
        r#"create temp table copies as select tickets.* from tickets, generate_series(1, {count}) where id = '{original}';
           create temp sequence suffix;
           update copies set id = id || '-' || nextval('suffix');
           insert into tickets select * from copies"#
    );
    app.database.execute(&sql).await;
}

fn list_ids(tickets: &[Value]) -> Vec<&str> {
    tickets.iter().map(|ticket| ticket["ticket_id"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn old_open_tickets_fill_the_first_page_without_loading_the_resolved_ones() {
    let app = App::start().await;
    let open_ids: Vec<_> = (0..1_001).map(|index| format!("open-{index:04}")).collect();
    for ids in open_ids.chunks(100) {
        let hand_off = async |id: &String| {
            app.agent.hand_off("refunds", with(handoff(id), json!({"/customer": "c-71"}))).await.expect(201)
        };
        join_all(ids.iter().map(hand_off)).await;
    }
    app.advance(TimeDelta::minutes(1));
    let other_agent = app.admin.new_key("other-agent", "agent", &[]).await;
    other_agent
        .hand_off("refunds", with(handoff("resolved"), json!({"/packet/evidence_ids": ["INV-7"]})))
        .await
        .expect(201);
    app.helpdesk.act("resolved", "resolve", json!({})).await.expect(200);
    // Loading any of these would be a 500.
    app.database.execute("update tickets set state = 'unreadable' where id = 'resolved'").await;
    copy_ticket(&app, "resolved", 40_000).await;

    let newest_first = app.helpdesk.all("/v1/tickets?sort=recent&limit=500").await;
    let mut sorted_ids = list_ids(&newest_first);
    sorted_ids.sort_unstable();
    assert_eq!(sorted_ids, open_ids);
    for filter in ["", "&desk=refunds", "&customer=c-71", "&evidence=INV-441", "&agent=inbox-agent"] {
        let page = app.helpdesk.get(&format!("/v1/tickets?sort=recent{filter}")).await.expect(200);
        assert_eq!(list_ids(page["data"].as_array().unwrap()), list_ids(&newest_first[..50]), "{filter}");
    }
    let page = app.helpdesk.get("/v1/tickets?agent=inbox-agent&status=resolved").await.expect(200);
    assert_eq!(page, json!({"data": [], "next_cursor": null, "has_more": false}));
}

#[tokio::test]
async fn a_page_stops_at_its_bound_with_a_cursor_that_names_no_hidden_ticket() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.agent.hand_off("refunds", handoff("open")).await.expect(201);
    app.advance(TimeDelta::minutes(1));
    app.agent.hand_off("legal", handoff("hidden")).await.expect(201);
    copy_ticket(&app, "open", 17_000).await;
    copy_ticket(&app, "hidden", 40_000).await;

    let first = app.helpdesk.get("/v1/tickets?sort=recent&limit=3").await.expect(200);
    assert_eq!((&first["data"], &first["has_more"]), (&json!([]), &json!(true)));
    let cursor = first["next_cursor"].as_str().unwrap();
    assert!(!String::from_utf8(URL_SAFE_NO_PAD.decode(cursor).unwrap()).unwrap().contains("hidden"));
    let replica = app.helpdesk.at(&app.replica().await);
    let second = replica.get(&format!("/v1/tickets?sort=recent&limit=3&cursor={cursor}")).await.expect(200);
    assert_eq!(list_ids(second["data"].as_array().unwrap()), ["open-9999", "open-9998", "open-9997"]);
}
