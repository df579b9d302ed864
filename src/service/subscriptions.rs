//! Operations on subscriptions.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Collection, Service, TargetHealth, setup};
use crate::{
    domain::{
        DateTime,
        event_type::EventType,
        ids::DeskId,
        key::Caller,
        problem::Problem,
        setup::{IdempotencyHeaders, Operation, already_used},
        target::{Channel, Subscription, SubscriptionKind, SubscriptionRequest, Target},
    },
    outbound::webhook::new_secret,
    store::Settings,
};

#[derive(Serialize, ToSchema)]
#[schema(as = Subscription)]
pub struct SubscriptionView {
    pub id: Uuid,
    pub kind: SubscriptionKind,
    /// Without its query or password, and for Slack without its path.
    pub url: String,
    pub desks: Vec<DeskId>,
    /// Empty for all.
    pub types: Vec<EventType>,
    /// For `replies`: the start of the ids of its tickets.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub prefix: Option<String>,
    pub created_at: DateTime,
    pub health: TargetHealth,
    /// Signs the deliveries. Shown only when it is made, and to a repeat of that request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub secret: Option<String>,
}

fn view(target: &Target, health: TargetHealth) -> Option<SubscriptionView> {
    let subscription = target.subscription()?;
    Some(SubscriptionView {
        id: target.id,
        kind: subscription.kind,
        url: subscription.shown_url(),
        desks: subscription.desks.clone(),
        types: subscription.types.clone(),
        prefix: target.reply_prefix().map(Into::into),
        created_at: target.created_at,
        health,
        secret: None,
    })
}

impl Service {
    pub async fn subscribe(
        &self,
        caller: &Caller,
        body: Value,
        retry: Option<IdempotencyHeaders<'_>>,
    ) -> Result<SubscriptionView, Problem> {
        let settings = self.settings_for_admin(caller).await?;
        let repeatable = retry.map(|retry| retry.of(Operation::Subscribe, &body));
        // The DNS lookup can be slow, so it runs before the settings are locked. Its error is held back,
        // because a repeat of an accepted request must still be answered.
        let checked = async {
            let request = SubscriptionRequest::read(body, &settings.desks)?;
            self.outbound.check(&request.url).await?;
            Ok::<_, Problem>(request)
        };
        let checked = checked.await;
        let mut edit = self.store.edit_settings().await?;
        if let Some(receipt) = setup::earlier(&mut edit, repeatable.as_ref()).await? {
            let made = edit.current.targets.get(&receipt.subject).and_then(Target::subscription);
            let secret = made.ok_or_else(|| already_used("a subscription that has since been deleted"))?.secret.clone();
            drop(edit);
            let view = self.subscription(caller, &receipt.subject.to_string()).await?;
            return Ok(SubscriptionView { secret: Some(secret.reveal().into()), ..view });
        }
        let request = checked?;
        let secret = new_secret();
        let channel = Channel::Subscription(Subscription::new(request, secret.clone()));
        let target = Target { id: Uuid::now_v7(), created_at: self.now(), channel };
        setup::record(&mut edit, repeatable.as_ref(), target.id).await?;
        let save = |current: &Settings| {
            let prefix = target.reply_prefix();
            match current.targets.values().find(|other| prefix.is_some() && other.reply_prefix() == prefix) {
                Some(other) => {
                    let complaint =
                        format!("is that of the subscription {}; a ticket's replies have one route", other.id);
                    Err(Problem::invalid_field("/prefix", &complaint))
                }
                None => Ok(target),
            }
        };
        let view = view(&self.save_target_in(edit, caller, save).await?, TargetHealth::default());
        Ok(SubscriptionView { secret: Some(secret), ..view.ok_or_else(Problem::internal)? })
    }

    pub async fn subscriptions(&self, caller: &Caller) -> Result<Vec<SubscriptionView>, Problem> {
        self.views(caller, view).await
    }

    pub async fn subscription(&self, caller: &Caller, id: &str) -> Result<SubscriptionView, Problem> {
        self.view(caller, Collection::Subscriptions, id, view).await
    }

    pub async fn rotate_secret(&self, caller: &Caller, id: &str) -> Result<SubscriptionView, Problem> {
        let (before, secret) = (self.subscription(caller, id).await?, new_secret());
        let rotate = |settings: &_| {
            let mut target = Collection::Subscriptions.find(settings, id)?.clone();
            if let Channel::Subscription(subscription) = &mut target.channel {
                subscription.rotate(secret.clone(), self.now());
            }
            Ok(target)
        };
        self.save_target(caller, rotate).await?;
        Ok(SubscriptionView { secret: Some(secret), ..before })
    }
}
