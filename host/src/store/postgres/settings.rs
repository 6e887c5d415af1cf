//! What a `postgres://` URL says. The drivers of the two hosts would each read it in their own way.
//!
//! No error quotes the URL: in a malformed one, any part may be a piece of the password.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use crate::Error;
use crate::protocol::FailureCode;
use crate::protocol::sql::POSTGRES_SETTINGS;

pub(super) struct Settings(HashMap<String, String>);

pub(super) fn malformed(why: impl Display) -> Error {
    Error::new(FailureCode::BadRequest, format!("the PostgreSQL URL cannot be used: {why}"))
}

impl Settings {
    pub(super) fn parse(url: &str) -> Result<Self, Error> {
        let (_, rest) = url.split_once("://").ok_or_else(|| malformed("it must start with `postgres://`"))?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (server, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (host, port) = server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, ""));
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let parts = [("user", user), ("password", password), ("host", host), ("port", port), ("dbname", dbname)];
        let parameters = query.split('&').filter(|pair| !pair.is_empty());

        let from_environment = |(name, variable): (&str, _)| Some((name.into(), std::env::var(variable).ok()?));
        let mut settings: HashMap<_, _> = POSTGRES_SETTINGS.into_iter().filter_map(from_environment).collect();
        for (name, value) in parts.into_iter().chain(parameters.map(|pair| pair.split_once('=').unwrap_or_default())) {
            let names = POSTGRES_SETTINGS.map(|(name, _)| name);
            if !names.contains(&name) {
                return Err(malformed(format!("it has a parameter other than {}", names.join(", "))));
            }
            let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
            let decoded =
                percent_decode_str(value).decode_utf8().ok().filter(|_| value.split('%').skip(1).all(is_escape));
            let value = decoded.ok_or_else(|| malformed("it has a stray `%`"))?;
            settings.extend((!value.is_empty()).then(|| (name.into(), value.into())));
        }
        Ok(Self(settings))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The URL without its credentials.
    pub(super) fn place(&self) -> String {
        let dbname = self.get("dbname").or(self.get("user")).unwrap_or_default();
        format!("postgres://{}:{}/{dbname}", self.host(), self.get("port").unwrap_or("5432"))
    }

    /// Only a server on this machine is trusted unasked. A socket never has TLS.
    pub(super) fn sslmode(&self) -> Result<&str, Error> {
        let is_local = matches!(self.host(), "localhost" | "127.0.0.1" | "::1");
        let usual = if is_local && self.get("sslrootcert").is_none() { "disable" } else { "verify-full" };
        match self.get("sslmode").unwrap_or(usual) {
            _ if self.host().starts_with('/') => Ok("disable"),
            "verify-ca" if self.get("sslrootcert").is_none() => Err(malformed("`verify-ca` needs `sslrootcert`")),
            mode @ ("disable" | "require" | "verify-ca" | "verify-full") => Ok(mode),
            _ => Err(malformed("`sslmode` must be disable, require, verify-ca or verify-full")),
        }
    }

    pub(super) fn connect_timeout(&self) -> Result<Duration, Error> {
        Ok(Duration::from_secs(self.number("connect_timeout", 10)?.into()))
    }

    pub(super) fn config(&self) -> Result<Config, Error> {
        let mut config = Config::new();
        config.host(self.host()).port(self.number("port", 5432)?);
        config.ssl_mode(if self.sslmode()? == "disable" { SslMode::Disable } else { SslMode::Require });
        config.application_name(self.get("application_name").unwrap_or("dimgate"));
        self.get("user").map(|user| config.user(user));
        self.get("password").map(|password| config.password(password));
        self.get("dbname").map(|dbname| config.dbname(dbname));
        self.get("options").map(|options| config.options(options));
        Ok(config)
    }

    fn host(&self) -> &str {
        self.get("host").unwrap_or("localhost")
    }

    fn number(&self, name: &str, usual: u16) -> Result<u16, Error> {
        let number = self.get(name).map_or(Some(usual), |text| text.parse().ok()).filter(|number| *number > 0);
        number.ok_or_else(|| malformed(format!("`{name}` must be a number from 1 to 65535")))
    }
}
