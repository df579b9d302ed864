//! Evidence that leads nowhere is refused, and evidence that may lead nowhere is flagged.

use serde_json::json;

use super::{names, rows, send};
use crate::support::App;

const EVIDENCE: &str = "/packet/evidence_ids";

#[tokio::test]
async fn what_is_certainly_no_id_is_refused() {
    let app = App::start().await;
    let table = json!([
        [["00000000-0000-0000-0000-000000000000"], "placeholder"],
        [["https://shop.example/orders/undefined"], "placeholder"],
        [[{"kind": "order", "url": "https://shop.example/orders/{id}"}], "placeholder"],
        [[{"kind": "order", "id": "the customer says it never came"}], "no_evidence"],
        [[{"id": "客户说包裹一直没有送到。"}], "no_evidence"],
    ]);
    for row in rows(&table) {
        let problem = send(&app, &json!({EVIDENCE: row[0]})).await.expect(422);
        assert!(names(&problem["errors"], EVIDENCE, row[1].as_str().unwrap()), "{row}: {problem}");
    }
}

#[tokio::test]
async fn doubtful_evidence_is_stored_with_a_warning() {
    let app = App::start().await;
    let table = json!([
        [{"id": "orderNumber"}],
        [{"kind": "promo_code", "id": "NONE", "note": "the code for no delivery fee"}],
        [{"id": "1"}, {"id": "2"}],
        [{"kind": "order", "url": "https://example.com/orders/7"}],
        [{"kind": "order", "missing": "missing"}],
    ]);
    for evidence in rows(&table) {
        let ticket = send(&app, &json!({EVIDENCE: evidence})).await.expect(201);
        assert!(names(&ticket["handoff"]["warnings"], EVIDENCE, "doubtful_evidence"), "{ticket}");
        assert_eq!(ticket.pointer(EVIDENCE), Some(evidence));
    }
    let real = json!([{"kind": "order", "id": "1"}, {"kind": "company", "id": "Acme Freight Ltd"}]);
    assert_eq!(send(&app, &json!({EVIDENCE: real})).await.expect(201)["handoff"]["warnings"], json!([]));
}

#[tokio::test]
async fn a_secret_in_words_is_masked_in_an_id_and_a_kind() {
    let app = App::start().await;
    let card = "4242".repeat(4);
    let evidence = json!([
        {"kind": format!("card {card}"), "id": "9f3c"},
        {"id": format!("paid by card {card}"), "note": "twice"},
        {"id": format!("卡号{card}")},
        format!("card:{card}"),
    ]);
    let ticket = send(&app, &json!({EVIDENCE: evidence})).await.expect(201);
    assert!(!ticket.to_string().contains(&card), "{ticket}");
    assert_eq!(ticket["packet"]["evidence_ids"][1], json!({"note": "paid by card ************4242; twice"}));
}
