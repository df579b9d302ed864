//! Each query that is written for one plan gets it, on empty tables and on analysed ones. A plan is made once
//! for each connection, so one made on an empty database must still be good when it has grown.

use handoffd::store::planned::*;
use regex::Regex;
use sqlx::{AssertSqlSafe, Row};

use crate::support::{App, handoff};

const BY_VERSION: &str = "events_ticket_id_version_key";

/// Each query with the indexes on the large tables that it must use, and no others.
const PLANS: &[(&str, &[&str])] = &[
    (AUDIT_OF_ACTION, &["audit_log_by_action"]),
    (AUDIT_OF_SUBJECT, &["audit_log_by_subject"]),
    (OWNERSHIPS, &["tickets_pkey"]),
    (TICKETS, &[BY_VERSION, "tickets_pkey"]),
    (TICKETS_TO_WRITE, &[BY_VERSION, "idempotency_keys_pkey", "tickets_pkey"]),
    (CLEAR_CHUNK, &["events_pkey", BY_VERSION, "idempotency_keys_pkey"]),
    (HISTORY, &[BY_VERSION, "tickets_pkey"]),
    (FILTERED_FEED, &["events_by_kind", "events_pkey", "tickets_pkey"]),
    (AT_DESKS, &[BY_VERSION, "tickets_by_deadline", "tickets_by_queue", "tickets_pkey"]),
    (OF_ASSIGNEE, &[BY_VERSION, "tickets_by_assignee", "tickets_pkey"]),
    (CANDIDATES_AT_DESKS, &["tickets_by_deadline", "tickets_by_queue", "tickets_pkey"]),
    (CANDIDATES_OF_ASSIGNEE, &["tickets_by_assignee", "tickets_pkey"]),
    (BY_CUSTOMER, &["tickets_by_customer"]),
    (BY_HANDOFF, &["tickets_by_handoff"]),
    (BY_ID, &["tickets_pkey"]),
    (BY_ENDING, &["tickets_by_ending"]),
    (ANY_AT_DESKS, &["tickets_by_deadline", "tickets_by_queue"]),
    (ANY_OF_ASSIGNEE, &["tickets_by_assignee"]),
    (HAVING_EVIDENCE, &[BY_VERSION]),
    (IN_ORDER, &[BY_VERSION, "tickets_pkey"]),
    (WITH_EVIDENCE, &[BY_VERSION, "tickets_pkey"]),
    (DUE_TICKETS, &["tickets_by_timer", "tickets_by_wait"]),
    (DEADLINES, &["tickets_by_queue"]),
    (HAS_OPEN_TICKETS, &["tickets_by_queue"]),
    (LATEST_OF_TYPE, &["events_by_kind", "events_pkey", "tickets_pkey"]),
    (OUTCOMES, &[BY_VERSION, "tickets_pkey"]),
    (SUMS, &["tallies_by_time", "tallies_pkey", "tally_sums_pkey"]),
];

async fn check_plans(app: &App) {
    let scan = Regex::new(
        r"(?:Seq Scan|using (\w+)) on (?:tickets|events|tallies|tally_sums|idempotency_keys|audit_log)\b.*\n(.*)",
    )
    .unwrap();
    for &(sql, expected) in PLANS {
        let count = (1..).take_while(|n| sql.contains(&format!("${n}"))).count();
        let explain =
            format!("{SESSION}; prepare it as {sql}; explain execute it ({})", vec!["null"; count].join(", "));
        let rows = sqlx::raw_sql(AssertSqlSafe(explain)).fetch_all(&mut app.database.connect().await).await.unwrap();
        let plan: String = rows.iter().map(|row| row.get::<String, _>(0) + "\n").collect();
        let mut used = Vec::new();
        for found in scan.captures_iter(&plan) {
            assert!(found[2].contains("Index Cond"), "a whole table or index is read:\n{plan}");
            used.extend(found.get(1).map(|index| index.as_str()));
        }
        used.sort_unstable();
        used.dedup();
        assert_eq!(used, expected, "{plan}");
    }
    let explain =
        format!("{SESSION}; set enable_bitmapscan = on; prepare it as {BY_EVIDENCE}; explain execute it (1, 1)");
    let rows = sqlx::raw_sql(AssertSqlSafe(explain)).fetch_all(&mut app.database.connect().await).await.unwrap();
    assert!(rows.iter().any(|row| row.get::<&str, _>(0).contains("Bitmap Index Scan on events_by_evidence")));
}

#[tokio::test]
async fn every_tuned_query_uses_its_indexes() {
    let app = App::start().await;
    check_plans(&app).await;
    app.database.execute("analyze").await;
    check_plans(&app).await;
    for round in 0..10 {
        let hand_off = async |n| app.agent.hand_off("refunds", handoff(&format!("T-{round}-{n}"))).await.expect(201);
        futures_util::future::join_all((0..100).map(hand_off)).await;
    }
    app.database.execute("analyze").await;
    check_plans(&app).await;
}
