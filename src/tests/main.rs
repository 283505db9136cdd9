//! Tests on real parts: real databases, sockets and processes. Run them through `scripts/test`, which
//! starts the PostgreSQL that half of them need.

/// Runs each `async fn(Db)` once on each database.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $test() {
                super::$test($crate::support::Db::sqlite()).await;
            }
        )*}
        mod postgres {$(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $test() {
                super::$test($crate::support::Db::postgres().await).await;
            }
        )*}
    };
}

mod access;
mod alerts;
mod answers;
mod commands;
mod crashes;
mod guide;
mod history;
mod layers;
mod masking;
mod money;
mod people;
mod publishing;
mod queue;
mod reconciliation;
mod recoveries;
mod repairs;
mod resending;
mod retries;
mod schemas;
mod self_service;
mod sessions;
mod support;
mod upgrade;
mod urls;
mod webhooks;
