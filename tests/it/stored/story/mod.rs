//! The visits that leave one of every kind of record, with every field of the stored JSON set somewhere.

mod helpdesks;
mod settings;
mod tickets;
mod unfinished;

use chrono::{DateTime, TimeDelta, Utc};
pub use helpdesks::bot_reply_callback;
pub use settings::repeatable_key;
pub use tickets::repeatable_reply;
pub use unfinished::UNSENT_TEXT;

use crate::support::{App, Client, eventually};

/// Later than the clock of any machine that opens the fixture.
const START: &str = "2100-01-04T09:00:00Z";

/// Returns the callers, by name. One reply is being sent, so the database must be dumped at once.
pub async fn run(app: &App) -> Vec<(&'static str, Client)> {
    settings::desks(app).await;
    // The simulators go by this machine's time.
    let intercom = helpdesks::conversations(app).await;
    tickets::early(app).await;
    app.advance(START.parse::<DateTime<Utc>>().unwrap() - app.clock.now());
    let callers = settings::keys(app).await;
    tickets::by_agents(app).await;
    app.advance(TimeDelta::minutes(5));
    tickets::by_people(app).await;
    quiet_for(app, TimeDelta::zero()).await;
    settings::subscriptions(app).await;
    helpdesks::during_outage(app, &intercom).await;
    quiet_for(app, TimeDelta::minutes(5)).await;
    unfinished::rescue_and_replies(app).await;
    quiet_for(app, TimeDelta::minutes(1)).await;
    callers
}

/// Lets time pass until the background tasks are done and nothing comes due within `margin`. Otherwise the answers would depend
/// on how soon they are asked for.
async fn quiet_for(app: &App, margin: TimeDelta) {
    let due_by = async |at: DateTime<Utc>| {
        let sql = format!(
            "select (select count(*) from tallies where seq > (select summed_to from tally_cursor))
                  + (select count(*) from target_progress join targets on id = target_id
                     where position < (select max(seq) from events) and not disabled and paused_until is null
                       and strpos(settings, '\"replies\"') = 0)
                  + (select count(*) from tickets where least(wake_at, send_at) <= '{at}')
                  + (select count(*) from deliveries where retry_at <= '{at}')
                  + (select count(*) from helpdesk_watches where is_urgent and look_at <= '{at}')"
        );
        app.database.count(&sql).await
    };
    eventually("nothing is due", async || {
        if due_by(app.clock.now() + margin).await == 0 {
            return Some(());
        }
        if due_by(app.clock.now()).await == 0 {
            app.advance(margin);
        }
        None
    })
    .await;
}
