//! `merchant` and `user`. They work beside a running server, and never create a database.

use anyhow::Result;
use clap::{Args, Subcommand};
use infi_domain::access::role::Role;
use infi_engine::random_token;

use super::installation::open;
use super::options::Options;

#[derive(Subcommand)]
pub enum MerchantCommand {
    /// Add a merchant
    Add {
        /// The id that the platform sends in X-Infi-Merchant
        merchant_id: String,
        /// The name shown in the dashboard
        #[arg(long)]
        name: String,
        /// The balance before its first event
        #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
        opening_balance_cents: i64,
    },
}

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a user, and print a generated password
    Add {
        email: String,
        /// viewer, member or admin of a merchant; or support or operator, for staff
        #[arg(long)]
        role: Role,
        /// The merchant's id. Staff have none
        #[arg(long)]
        merchant: Option<String>,
        #[command(flatten)]
        password: Password,
    },
    /// Give a user a new password, and end their sign-ins
    ResetPassword {
        email: String,
        /// Also forget their authenticator, for a lost phone
        #[arg(long)]
        reset_totp: bool,
        #[command(flatten)]
        password: Password,
    },
}

#[derive(Args)]
pub struct Password {
    /// Read the password from standard input instead of generating one
    #[arg(long)]
    password_stdin: bool,
}

impl Password {
    /// The password, and what to tell of it.
    fn obtain(&self) -> Result<(String, String)> {
        if !self.password_stdin {
            let password = random_token()[..24].to_owned();
            return Ok((password.clone(), format!("\nPassword: {password}")));
        }
        let line = std::io::stdin().lines().next().transpose()?;
        Ok((line.unwrap_or_default(), String::new()))
    }
}

impl MerchantCommand {
    pub async fn run(self, options: &Options) -> Result<()> {
        let Self::Add { merchant_id, name, opening_balance_cents } = self;
        let engine = open(options).await?;
        let merchant = engine
            .merchants()
            .add_merchant(&engine.access().local_operator().into(), &merchant_id, &name, opening_balance_cents)
            .await?;
        println!("Added the merchant {}.", merchant.merchant_id);
        engine.runtime().stop().await;
        Ok(())
    }
}

impl UserCommand {
    pub async fn run(self, options: &Options) -> Result<()> {
        let engine = open(options).await?;
        match self {
            Self::Add { email, role, merchant, password } => {
                let (password, told) = password.obtain()?;
                engine
                    .users()
                    .add_user(engine.access().local_operator(), merchant.as_deref(), &email, role, &password)
                    .await?;
                println!("Added {email} as {}.{told}", role.name());
            }
            Self::ResetPassword { email, reset_totp, password } => {
                let (password, told) = password.obtain()?;
                engine.users().reset_password(engine.access().local_operator(), &email, &password, reset_totp).await?;
                println!("{email} has a new password, and was signed out everywhere.{told}");
            }
        }
        engine.runtime().stop().await;
        Ok(())
    }
}
