//! Making, listing and revoking keys, across replicas.

use serde_json::json;

use crate::support::{App, Database, Process, eventually, handoff};

#[tokio::test]
async fn a_key_works_on_another_replica_at_once_and_until_it_is_revoked() {
    let database = Database::create().await;
    let (here, there) = tokio::join!(Process::on(&database), Process::on(&database));
    let mut agent = there.admin.clone();
    for round in 0..10 {
        let desk = format!("desk-{round}");
        agent = here.admin.new_key(&format!("agent-{round}"), "agent", &[]).await.at(&there.admin);
        agent.get("/v1/desks").await.expect(200);
        here.admin.desk(&desk, json!({})).await;
        agent.hand_off(&desk, handoff(&desk)).await.expect(201);
    }

    let listed = there.admin.all("/v1/keys?limit=3").await;
    assert_eq!(listed.len(), 10);
    assert!(!json!(listed).to_string().contains(&agent.key) && !database.holds(&agent.key));
    let id = &listed.iter().find(|key| key["name"] == "agent-9").unwrap()["id"];
    for _ in 0..2 {
        here.admin.delete(&format!("/v1/keys/{}", id.as_str().unwrap())).await.expect(204);
    }
    agent.at(&here.admin).get("/v1/desks").await.refused(401, "unauthorized");
    eventually("the other replica refuses", async || (agent.get("/v1/desks").await.status == 401).then_some(())).await;
    let listed = there.admin.all("/v1/keys").await;
    let revoked: Vec<_> = listed.iter().filter(|key| key["revoked_at"].is_string()).map(|key| &key["id"]).collect();
    assert_eq!(revoked, [id]);
}

#[tokio::test]
async fn a_bad_request_makes_no_key_and_names_the_fault() {
    let app = App::start().await;
    for (body, pointer) in [
        (json!({"role": "agent"}), "/name"),
        (json!({"name": " ", "role": "agent"}), "/name"),
        (json!({"name": "bot"}), "/role"),
        (json!({"name": "bot", "role": "root"}), "/role"),
        (json!({"name": "team", "role": "helpdesk", "desks": ["unknown"]}), "/desks/0"),
        (json!({"name": "team", "role": "helpdesk", "desk": "refunds"}), "/desk"),
        (json!({"name": "bot", "role": "agent", "desks": ["refunds"]}), "/desks/0"),
        (json!({"name": "graphs", "role": "metrics", "desks": ["refunds"]}), "/desks/0"),
        (json!({"name": "boss", "role": "admin", "desks": ["refunds"]}), "/desks/0"),
    ] {
        let problem = app.admin.post("/v1/keys", body).await.expect(422);
        assert_eq!(problem["errors"][0]["pointer"], pointer, "{problem}");
    }
    for id in ["not-an-id", "0193a0c0-0000-7000-8000-000000000000"] {
        app.admin.delete(&format!("/v1/keys/{id}")).await.refused(404, "not_found");
    }
    for caller in [&app.agent, &app.helpdesk] {
        caller.post("/v1/keys", json!({"name": "boss", "role": "admin"})).await.refused(403, "forbidden");
    }
    assert_eq!(app.admin.all("/v1/keys").await.len(), 2);
}
