//! The command line.

mod log;

use std::{net::ToSocketAddrs, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, bail};
use clap::{Parser, Subcommand};
use handoffd::{
    config::Config,
    embedded::{backup, restore},
    server::{Server, local_url, open_database},
    store::{WallClock, forget_secrets},
};
use tokio::{runtime::Builder, task::spawn_blocking};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<CliCommand>,
    #[command(flatten)]
    config: Config,
    /// What to log, as a level and any `module=level` pairs. `debug` adds every read.
    #[arg(long, env = "HANDOFFD_LOG", default_value = log::DEFAULT_FILTER, value_parser = log::read_filter, global = true)]
    log: String,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Run the service. This is the default.
    Serve,
    /// Exit with 0 if the service at the listen address is ready.
    Health,
    /// Print the OpenAPI document.
    Openapi,
    /// Dump the private Postgres to a file, whether or not the service is running.
    Backup { file: PathBuf },
    /// Restore a dump into the private Postgres of a new data folder.
    Restore { file: PathBuf },
    /// After the secret key is lost: delete subscriptions, unsent replies and connectors' credentials.
    ForgetSecrets,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    log::start(&cli.log);
    // One core is left to Postgres and the kernel: a worker that must wait for a core holds up a batch.
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, 8);
    // Many systems allow only 1,024 open files unless asked.
    let _ = rlimit::increase_nofile_limit(16_384);
    let mut builder = if workers == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    // Polls for I/O far more often than tokio's default, since a whole batch waits on each answer from Postgres.
    let runtime = builder.worker_threads(workers).event_interval(7).enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(cli)));
    log::flush();
    outcome.inspect_err(|error| eprintln!("handoffd: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn run(cli: Cli) -> anyhow::Result<()> {
    let config = cli.config.checked()?;
    match cli.command.unwrap_or(CliCommand::Serve) {
        CliCommand::Serve => Server::start(&config, WallClock::default()).await?.run(stop_signal()?).await?,
        CliCommand::Health => {
            let address = config.listen.to_socket_addrs()?.next().context("HANDOFFD_LISTEN names no address")?;
            let client =
                reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(5)).build()?;
            let answer = client.get(format!("{}/readyz", local_url(address))).send().await;
            answer.and_then(reqwest::Response::error_for_status).context("not ready")?;
        }
        CliCommand::Backup { .. } | CliCommand::Restore { .. } if config.database_url.is_some() => {
            bail!(
                "DATABASE_URL is set, and this command is for the private Postgres; use pg_dump or pg_restore on your own server"
            )
        }
        CliCommand::Backup { file } => {
            spawn_blocking(move || backup(&config.data_dir()?, &config.postgres_sources(), &file)).await??
        }
        CliCommand::Restore { file } => {
            spawn_blocking(move || restore(&config.data_dir()?, &config.postgres_sources(), &file)).await??
        }
        CliCommand::ForgetSecrets => {
            let (url, _private_postgres) = open_database(&config).await?;
            forget_secrets(&url).await?;
            println!(
                "The database holds no secrets now. Start handoffd, make the subscriptions again, and give each connector its credentials."
            );
        }
        CliCommand::Openapi => print!("{}", handoffd::api::openapi_yaml()),
    }
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
