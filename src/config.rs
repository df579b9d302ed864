//! The settings, each a flag and an environment variable.

use std::{net::IpAddr, path::PathBuf};

use anyhow::{Context, anyhow, bail};
use chrono::TimeDelta;
use clap::{Args, builder::FalseyValueParser};
use ipnet::IpNet;

use crate::{domain::desk::Delay, embedded::Sources, store::ConnectionBudget};

const DEFAULT_LISTEN: &str = "127.0.0.1:8080";
pub const MIN_SECRET_KEY_LENGTH: usize = 32;

#[derive(Args, Clone, Default)]
pub struct Config {
    /// PostgreSQL 15 or later. Without it, a private Postgres runs in the data folder.
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, global = true)]
    pub database_url: Option<String>,
    /// The most connections that this replica opens to Postgres; at least 8 [default: 16].
    #[arg(long, env = "HANDOFFD_DB_CONNECTIONS", global = true)]
    pub db_connections: Option<String>,
    /// The address to serve on.
    #[arg(long, env = "HANDOFFD_LISTEN", default_value = DEFAULT_LISTEN, global = true)]
    pub listen: String,
    /// Holds the private Postgres, keys.env and secret.key [default: the platform's data folder].
    #[arg(long, env = "HANDOFFD_DATA_DIR", global = true)]
    pub data_dir: Option<String>,
    /// An admin key of 24 characters or more. Without it, the first start writes keys to keys.env.
    #[arg(long, env = "HANDOFFD_ADMIN_KEY", hide_env_values = true, global = true)]
    pub admin_key: Option<String>,
    /// Encrypts stored secrets; 32 characters or more [default: secret.key in the data folder].
    #[arg(long, env = "HANDOFFD_SECRET_KEY", hide_env_values = true, global = true)]
    pub secret_key: Option<String>,
    /// The secret key before a change. The start encrypts again what is stored under it.
    #[arg(long, env = "HANDOFFD_OLD_SECRET_KEY", hide_env_values = true, global = true)]
    pub old_secret_key: Option<String>,
    /// The base of links in notes and messages [default: from the listen address].
    #[arg(long, env = "HANDOFFD_PUBLIC_URL", global = true)]
    pub public_url: Option<String>,
    /// Non-public addresses that deliveries may reach, as CIDR blocks separated by commas.
    #[arg(long, env = "HANDOFFD_ALLOW_TARGETS", global = true)]
    pub allow_targets: Option<String>,
    /// After this much silence, a conversation that the agent has answered starts afresh [default: 24h].
    #[arg(long, env = "HANDOFFD_IDLE_AFTER", global = true)]
    pub idle_after: Option<String>,
    /// Erase the text of tickets that no desk has open and that have been quiet for this long, like 90d [default: never].
    #[arg(long, env = "HANDOFFD_RETENTION", global = true)]
    pub retention: Option<String>,
    /// Use the private Postgres although the listen address is not loopback.
    #[arg(long, env = "HANDOFFD_EMBEDDED", value_parser = FalseyValueParser::new(), global = true)]
    pub embedded: bool,
    /// The folder of the private Postgres's programs, or `download` [default: the newest installed].
    #[arg(long, env = "HANDOFFD_POSTGRES_BIN", global = true)]
    pub postgres_bin: Option<String>,
    /// The base URL from which Postgres is downloaded when none is installed.
    #[arg(long, env = "HANDOFFD_POSTGRES_MIRROR", hide_env_values = true, global = true)]
    pub postgres_mirror: Option<String>,
}

impl Config {
    pub fn checked(mut self) -> anyhow::Result<Self> {
        // Compose and unit files pass an unset variable as an empty one.
        for setting in [
            &mut self.database_url,
            &mut self.db_connections,
            &mut self.data_dir,
            &mut self.admin_key,
            &mut self.secret_key,
            &mut self.old_secret_key,
            &mut self.public_url,
            &mut self.idle_after,
            &mut self.retention,
            &mut self.postgres_bin,
            &mut self.postgres_mirror,
        ] {
            *setting = setting.take().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        }
        self.listen = Some(self.listen.trim()).filter(|value| !value.is_empty()).unwrap_or(DEFAULT_LISTEN).into();
        // The driver ignores the scheme, and would send another product's password to its port.
        if self
            .database_url
            .as_ref()
            .is_some_and(|url| !matches!(url.split_once("://"), Some(("postgres" | "postgresql", _))))
        {
            bail!(
                "DATABASE_URL must look like postgres://user:password@host/database; unset it for a private Postgres"
            );
        }
        let fits_a_header = |key: &str| key.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        if self.admin_key.as_ref().is_some_and(|key| key.len() < 24 || !fits_a_header(key)) {
            bail!("HANDOFFD_ADMIN_KEY must be 24 or more printable ASCII characters; `openssl rand -hex 24` makes one");
        }
        if self.secret_key.as_ref().is_some_and(|key| key.chars().count() < MIN_SECRET_KEY_LENGTH) {
            bail!(
                "HANDOFFD_SECRET_KEY must be {MIN_SECRET_KEY_LENGTH} characters or more; `openssl rand -hex 32` makes one"
            );
        }
        let is_web = |url: &String| url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if self.public_url.as_ref().is_some_and(|url| !is_web(url)) {
            bail!("HANDOFFD_PUBLIC_URL must be an http or https URL, like https://handoffs.example.com");
        }
        if self.postgres_mirror.as_ref().is_some_and(|url| !is_web(url)) {
            bail!("HANDOFFD_POSTGRES_MIRROR must be an http or https URL");
        }
        if self.embedded && self.database_url.is_some() {
            bail!("--embedded asks for the private Postgres, but DATABASE_URL is set too; give one of them");
        }
        Ok(self)
    }

    pub fn allowed_targets(&self) -> anyhow::Result<Vec<IpNet>> {
        let blocks =
            self.allow_targets.iter().flat_map(|list| list.split([',', ';', ' '])).filter(|block| !block.is_empty());
        let read = |block: &str| {
            let parsed = block.parse().or_else(|_| block.parse::<IpAddr>().map(IpNet::from));
            parsed.with_context(|| {
                format!("HANDOFFD_ALLOW_TARGETS has `{block}`, which is no CIDR block like 10.1.0.0/16")
            })
        };
        blocks.map(read).collect()
    }

    pub fn connections(&self) -> anyhow::Result<ConnectionBudget> {
        let total = self.db_connections.as_ref().map_or(Some(16), |text| text.parse::<u16>().ok().map(u32::from));
        let expected =
            || format!("HANDOFFD_DB_CONNECTIONS must be a whole number, {} or more", ConnectionBudget::MIN_TOTAL);
        total.filter(|total| *total >= ConnectionBudget::MIN_TOTAL).map(ConnectionBudget::of).with_context(expected)
    }

    pub fn idle_after(&self) -> anyhow::Result<TimeDelta> {
        let delay = Delay::try_from(self.idle_after.clone().unwrap_or_else(|| "24h".into()));
        let delay = delay.map_err(|complaint| anyhow!("HANDOFFD_IDLE_AFTER {complaint}"))?;
        Ok(delay.length().unwrap_or(TimeDelta::MAX))
    }

    pub fn retention(&self) -> anyhow::Result<Option<TimeDelta>> {
        // Days alone: `6m` meant as months would erase after six minutes.
        let read = |text: &String| {
            let days = text.to_lowercase().trim_end_matches("ays").strip_suffix('d')?.trim().parse::<u16>().ok();
            days.filter(|days| *days > 0).map(|days| TimeDelta::days(days.into()))
        };
        let expected = "HANDOFFD_RETENTION must be a number of days, like 90d; unset it to keep text for ever";
        self.retention.as_ref().map(|text| read(text).context(expected)).transpose()
    }

    pub fn postgres_sources(&self) -> Sources {
        Sources::new(self.postgres_bin.as_deref(), self.postgres_mirror.as_deref())
    }

    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        let platform = || Some(directories::ProjectDirs::from("", "", "handoffd")?.data_dir().to_owned());
        self.data_dir
            .as_ref()
            .map(PathBuf::from)
            .or_else(platform)
            .context("there is no home folder; set HANDOFFD_DATA_DIR")
    }
}
