//! The address guard. It is the resolver that connections use, so a name can't pass the check with one
//! address and then connect to another.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use infi_domain::delivery::outcome::Fault;
use infi_domain::problem::Problem;
use infi_domain::webhook::address::AddressRule;
use infi_domain::webhook::url::WebhookUrl;
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::base::settings::Resolver;

const DNS_TIMEOUT_ON_SAVE: Duration = Duration::from_secs(3);

type Lookup = Shared<BoxFuture<'static, Result<Vec<IpAddr>, Option<i32>>>>;

/// Each lookup takes a thread and can't be cancelled, so connections to one name share the one under way.
/// A name whose DNS hangs then holds a single thread.
#[derive(Default)]
pub struct SystemResolver(Arc<Mutex<HashMap<String, Lookup>>>);

impl Resolver for SystemResolver {
    fn lookup(&self, name: &str) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> {
        let start = || {
            let (under_way, name) = (self.0.clone(), name.to_owned());
            let task = tokio::task::spawn_blocking(move || {
                let found = (name.as_str(), 0).to_socket_addrs().map_err(|error| error.raw_os_error());
                under_way.lock().remove(&name);
                Ok(found?.map(|address| address.ip()).collect())
            });
            task.map(|joined| joined.unwrap_or(Err(None))).boxed().shared()
        };
        let lookup = self.0.lock().entry(name.to_owned()).or_insert_with(start).clone();
        let error =
            |code: Option<i32>| code.map_or_else(|| io::ErrorKind::NotFound.into(), io::Error::from_raw_os_error);
        lookup.map(move |found| found.map_err(error)).boxed()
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
        let mut addresses = match self.resolver.lookup(name).await {
            Err(error) if super::fault::is_our_shortage(&error) => return Err(Fault::Interrupted),
            found => found.unwrap_or_default(),
        };
        let fault = if addresses.is_empty() { Fault::NameNotFound } else { Fault::ForbiddenAddress };
        addresses.retain(|address| self.permits(*address));
        if addresses.is_empty() { Err(fault) } else { Ok(addresses) }
    }

    /// An `https` name that doesn't resolve yet is accepted: every connection is checked again.
    pub async fn check_on_save(&self, url: &WebhookUrl) -> Result<(), Problem> {
        let name = url.address.host_str().unwrap_or_default();
        let passes = match url.literal_address() {
            Some(address) => self.permits(address),
            None => match tokio::time::timeout(DNS_TIMEOUT_ON_SAVE, self.permitted(name)).await {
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
