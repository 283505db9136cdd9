//! The address guard. It is the resolver that connections use, so a name can't pass the check with one
//! address and then connect to another.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use infi_domain::address::AddressRule;
use infi_domain::outcome::Fault;
use infi_domain::problem::Problem;
use infi_domain::webhook_url::WebhookUrl;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

const PATIENCE_ON_SAVE: Duration = Duration::from_secs(3);

pub trait Resolver: Send + Sync {
    fn lookup(&self, name: &str) -> BoxFuture<'static, io::Result<Vec<IpAddr>>>;
}

pub struct SystemResolver;

impl Resolver for SystemResolver {
    fn lookup(&self, name: &str) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> {
        let host = (name.to_owned(), 0);
        Box::pin(async move { Ok(tokio::net::lookup_host(host).await?.map(|address| address.ip()).collect()) })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?}")]
pub struct Unresolved(pub Fault);

#[derive(Clone)]
pub struct Guard {
    pub rule: AddressRule,
    pub resolver: Arc<dyn Resolver>,
    pub https: bool,
}

impl Guard {
    pub fn permits(&self, address: IpAddr) -> bool {
        self.rule.permits(address, self.https)
    }

    async fn permitted(&self, name: &str) -> Result<Vec<IpAddr>, Fault> {
        let mut addresses = self.resolver.lookup(name).await.unwrap_or_default();
        let fault = if addresses.is_empty() { Fault::NameNotFound } else { Fault::ForbiddenAddress };
        addresses.retain(|address| self.permits(*address));
        if addresses.is_empty() { Err(fault) } else { Ok(addresses) }
    }

    /// An `https` name that doesn't resolve yet is accepted: every connection is checked again.
    pub async fn check_on_save(&self, url: &WebhookUrl) -> Result<(), Problem> {
        let name = url.address.host_str().unwrap_or_default();
        let passes = match url.literal_address() {
            Some(address) => self.permits(address),
            None => match tokio::time::timeout(PATIENCE_ON_SAVE, self.permitted(name)).await {
                Ok(Ok(_)) => true,
                Ok(Err(Fault::ForbiddenAddress)) => false,
                _ => self.https && !name.trim_end_matches('.').ends_with(".localhost"),
            },
        };
        let rule =
            if self.https { "deve apontar para um endereço público" } else { "deve usar https e ser pública" };
        let message =
            format!("A URL {rule}. Redes internas, como localhost, só valem se estiverem em INFI_ALLOW_NETWORKS.");
        passes.then_some(()).ok_or_else(|| Problem::invalid("forbidden_address", message))
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses = guard.permitted(name.as_str()).await.map_err(Unresolved)?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
