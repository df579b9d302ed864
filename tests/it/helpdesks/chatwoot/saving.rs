use serde_json::json;

use super::{Chatwoot, Run, simulator::TOKEN};
use crate::{
    helpdesks::{
        simulator::{CALLBACK_SECRET, Simulator},
        unconnected,
    },
    support::with,
};

#[tokio::test]
async fn saving_says_what_is_wrong() {
    let (app, chatwoot) = unconnected::<Chatwoot>().await;
    for (change, cause) in [
        (json!({"/token": "a-bot-token"}), "not a bot's"),
        (json!({"/account_id": "2"}), "no access to account 2"),
        (json!({"/desks/billing": "99"}), "no team 99, given for desk billing"),
        (json!({"/reply_as": "8"}), "own user, 5, or an agent bot; account 1 has no bot 8"),
    ] {
        let answer = app.admin.post("/v1/connectors", with(chatwoot.settings(), change)).await;
        assert!(answer.text.contains(cause) && !answer.text.contains("-token"), "{}", answer.text);
        answer.expect(422);
    }
    assert!(app.admin.all("/v1/connectors").await.is_empty());
}

#[tokio::test]
async fn a_saved_connector_hides_its_secrets_and_notices_a_reset_token() {
    let Run { app, helpdesk: chatwoot, path } = Run::start().await;
    let shown = app.admin.get(&path).await;
    assert!(!shown.text.contains(TOKEN) && !shown.text.contains(CALLBACK_SECRET), "{}", shown.text);
    assert_eq!(shown.json["own_user_id"], "5");

    let test = async || app.admin.post(&format!("{path}/test"), json!({})).await.expect(200);
    assert_eq!(test().await["ok"], true);
    chatwoot.account().token = "reset".into();
    assert_eq!(test().await["ok"], false);
}
