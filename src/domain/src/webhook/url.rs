//! The one parser of webhook URLs, used on save and on send.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::problem::Problem;
use crate::{HIDDEN, text};

const MAX_LENGTH: usize = 2048;

#[derive(Clone, PartialEq)]
pub struct WebhookUrl {
    /// Without credentials: the identity that deliveries keep.
    pub address: Url,
    /// `user:password`, still percent-encoded.
    pub credentials: Option<String>,
}

impl WebhookUrl {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let invalid = |reason: &str| Problem::invalid("invalid_url", format!("A URL {reason}."));
        let mut address = Url::parse(text::line("url", text, MAX_LENGTH)?).map_err(|error| match error {
            url::ParseError::RelativeUrlWithoutBase => invalid("deve começar com https://"),
            url::ParseError::InvalidPort => invalid("tem uma porta inválida"),
            _ => invalid("não tem um nome de servidor válido"),
        })?;
        if !matches!(address.scheme(), "https" | "http") {
            return Err(invalid("deve começar com https://"));
        }
        if address.as_str().len() > MAX_LENGTH {
            return Err(invalid(&format!("passa do limite de {MAX_LENGTH} caracteres depois de codificada")));
        }
        if address.domain().is_some_and(|name| name.contains(['"', '`', '{', '}'])) {
            return Err(invalid("não tem um nome de servidor válido"));
        }
        let credentials = match (address.username(), address.password()) {
            ("", None) => None,
            (user, password) => Some(format!("{user}:{}", password.unwrap_or_default())),
        };
        address.set_fragment(None);
        address.set_username("").and(address.set_password(None)).map_err(|()| invalid("não tem servidor"))?;
        Ok(Self { address, credentials })
    }

    pub fn is_https(&self) -> bool {
        self.address.scheme() == "https"
    }

    /// The host, when it is an address in any of its spellings. Such hosts never reach a resolver.
    pub fn literal_address(&self) -> Option<IpAddr> {
        match self.address.host()? {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
    }

    pub fn basic_authorization(&self) -> Option<String> {
        let credentials: Vec<u8> = percent_decode_str(self.credentials.as_ref()?).collect();
        Some(format!("Basic {}", STANDARD.encode(credentials)))
    }

    /// Decoded. A user with no password is a token, and counts as one.
    pub fn password(&self) -> Option<String> {
        let (user, password) = self.credentials.as_ref()?.split_once(':')?;
        Some(percent_decode_str(if password.is_empty() { user } else { password }).decode_utf8_lossy().into_owned())
    }

    /// The URL as people see it. A user with no password is a token, and is hidden too.
    pub fn shown(&self) -> String {
        let login = match self.credentials.as_ref().and_then(|credentials| credentials.split_once(':')) {
            None => return self.address.to_string(),
            Some((_, "")) => HIDDEN.to_owned(),
            Some((user, _)) => format!("{user}:{HIDDEN}"),
        };
        self.address.as_str().replacen("://", &format!("://{login}@"), 1)
    }

    /// An edited URL that still shows the mask keeps the credentials behind it.
    pub fn or_credentials_of(self, before: &Self) -> Result<Self, Problem> {
        let (user, password) = self.credentials.as_ref().and_then(|both| both.split_once(':')).unwrap_or_default();
        let Some((old_user, old_password)) = before.credentials.as_ref().and_then(|both| both.split_once(':')) else {
            return Ok(self);
        };
        let credentials = match (user, password) {
            (HIDDEN, "") => format!("{old_user}:{old_password}"),
            (_, HIDDEN) => format!("{user}:{old_password}"),
            _ => return Ok(self),
        };
        if self.address.origin() != before.address.origin() {
            return Err(Problem::invalid("invalid_url", "O servidor mudou: digite de novo a senha que vai na URL."));
        }
        Ok(Self { credentials: Some(credentials), ..self })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parsed(text: &str) -> WebhookUrl {
        WebhookUrl::parse(text).unwrap()
    }

    #[test]
    fn reads_urls_as_pasted() {
        assert_eq!(parsed(" https://Ação.example \n").shown(), "https://xn--ao-siap.example/");
        assert_eq!(parsed("https://a.example:443/h?q=%22x%22&b=+#top").shown(), "https://a.example/h?q=%22x%22&b=+");
        assert_eq!(parsed("http://2130706433/").literal_address(), Some([127, 0, 0, 1].into()));
    }

    #[test]
    fn credentials_are_sent_hidden_and_kept() {
        let url = parsed("https://user:p%40ss@a.example/h");
        assert_eq!(url.basic_authorization().unwrap(), "Basic dXNlcjpwQHNz");
        assert_eq!(url.shown(), "https://user:***@a.example/h");
        assert_eq!(parsed("https://token@a.example/").shown(), "https://***@a.example/");
        assert!(parsed(&url.shown()).or_credentials_of(&url).unwrap() == url);
        assert!(parsed("https://user:***@b.example/h").or_credentials_of(&url).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_saved_address_parses_to_itself(text in "https?://([a-z]{0,2}:[a@%]{0,2}@)?[a-zç0-9.]{1,9}(/[ -~ç]{0,12})?") {
            if let Ok(url) = WebhookUrl::parse(&text) {
                let again = parsed(url.address.as_str());
                prop_assert!(again.address == url.address && again.credentials.is_none());
            }
        }
    }
}
