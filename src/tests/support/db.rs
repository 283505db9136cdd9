use std::sync::Arc;

use infi_engine::Database;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};
use tempfile::TempDir;

/// An empty database of its own, and a folder.
#[derive(Clone)]
pub struct Db {
    pub folder: Arc<TempDir>,
    pub url: Option<String>,
}

fn server_url() -> String {
    std::env::var("INFI_TEST_POSTGRES_URL").expect("no PostgreSQL: run the tests through scripts/with-postgres")
}

impl Db {
    pub fn sqlite() -> Self {
        Self { folder: Arc::new(TempDir::new().unwrap()), url: None }
    }

    pub async fn postgres() -> Self {
        Self::postgres_with("").await
    }

    /// `options` go to `CREATE DATABASE`.
    pub async fn postgres_with(options: &str) -> Self {
        let name = format!("test_{}", &infi_engine::random_token()[..16]);
        let db = Self { url: Some(server_url().replace("/postgres?", &format!("/{name}?"))), ..Self::sqlite() };
        db.on_server(&format!("CREATE DATABASE {name} {options}")).await;
        // No test may depend on the database and the process sharing a zone.
        db.on_server("ALTER DATABASE {db} SET timezone = 'America/Sao_Paulo'").await;
        db
    }

    pub fn database(&self) -> Database {
        self.url.clone().map_or_else(|| Database::Sqlite(self.folder.path().into()), Database::Postgres)
    }

    /// Runs a statement from outside the database, with `{db}` standing for its name.
    pub async fn on_server(&self, statement: &str) {
        let name = url::Url::parse(self.url.as_ref().unwrap()).unwrap().path()[1..].to_owned();
        let mut connection = PgConnection::connect(&server_url()).await.unwrap();
        connection.execute(AssertSqlSafe(statement.replace("{db}", &name))).await.unwrap();
    }

    pub async fn drop_connections(&self) {
        self.on_server("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{db}'").await;
    }

    pub async fn sqlite_connection(&self) -> SqliteConnection {
        SqliteConnection::connect(Database::sqlite_file(self.folder.path()).to_str().unwrap()).await.unwrap()
    }

    /// It sees the tables of both files.
    pub async fn sqlite_with_index(&self) -> SqliteConnection {
        let (mut connection, index) = (self.sqlite_connection().await, self.folder.path().join("index.db"));
        sqlx::query("ATTACH $1 AS indexed").bind(index.to_str()).execute(&mut connection).await.unwrap();
        connection
    }

    pub async fn try_run(&self, statement: &str) -> sqlx::Result<()> {
        let statement = AssertSqlSafe(statement.to_owned());
        match &self.url {
            Some(url) => PgConnection::connect(url).await?.execute(statement).await.map(drop),
            None => self.sqlite_with_index().await.execute(statement).await.map(drop),
        }
    }

    pub async fn run(&self, statement: &str) {
        self.try_run(statement).await.unwrap();
    }

    pub async fn count(&self, table: &str) -> i64 {
        let query = AssertSqlSafe(format!("SELECT count(*) FROM {table}"));
        match &self.url {
            Some(url) => sqlx::query_scalar(query).fetch_one(&mut PgConnection::connect(url).await.unwrap()).await,
            None => sqlx::query_scalar(query).fetch_one(&mut self.sqlite_with_index().await).await,
        }
        .unwrap()
    }

    /// Whether the text is stored in the clear anywhere.
    pub async fn holds(&self, text: &str) -> bool {
        let Some(url) = &self.url else {
            let files =
                std::fs::read_dir(self.folder.path()).unwrap().map(|entry| std::fs::read(entry.unwrap().path()));
            return files.flatten().any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()));
        };
        let mut connection = PgConnection::connect(url).await.unwrap();
        let tables = sqlx::query_scalar("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'");
        let tables: Vec<String> = tables.fetch_all(&mut connection).await.unwrap();
        for table in tables {
            let query =
                format!("SELECT EXISTS (SELECT FROM {table} t WHERE strpos(t::text, $1) + strpos(t::text, $2) > 0)");
            let query = sqlx::query_scalar(AssertSqlSafe(query)).bind(text).bind(hex::encode(text));
            if query.fetch_one(&mut connection).await.unwrap() {
                return true;
            }
        }
        false
    }
}
