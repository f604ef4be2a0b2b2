//! Where a server is.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use reqwest::Url;

use super::{Error, Result};

const USUAL_SOCKET: &str = "/run/lessor/lessor.sock";
const USUAL_PORT: u16 = 7460;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    base: Url,
    pub socket: Option<PathBuf>,
}

impl Address {
    pub fn usual() -> Result<Self> {
        if Path::new(USUAL_SOCKET).exists() { USUAL_SOCKET } else { "127.0.0.1" }.parse()
    }

    pub fn uses_tls(&self) -> bool {
        self.base.scheme() == "https"
    }

    pub fn is_local(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        match host.parse::<IpAddr>().map(|ip| ip.to_canonical()) {
            Ok(ip) => ip.is_loopback() || ip.is_unspecified(),
            Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        }
    }

    /// Each segment stays one segment, whatever it holds.
    pub fn url(&self, segments: &[&str]) -> Result<Url> {
        // No escape keeps these from being read as steps along the path.
        if let Some(step) =
            segments.iter().find(|segment| matches!(segment.trim(), "" | "." | ".."))
        {
            return Err(Error::Invalid(format!("{step:?} is not a name or an id")));
        }
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(segments);
        Ok(url)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let invalid = || {
            Error::Invalid(format!(
                "{text:?} is not a server's address: write http://HOST:PORT, https://HOST:PORT, \
                 HOST:PORT or unix:PATH"
            ))
        };

        if let Some(path) = text.strip_prefix("unix:").or(text.starts_with('/').then_some(text)) {
            // Absolute, so that it still holds for a job that changes folder.
            let socket = std::path::absolute(path.strip_prefix("//").unwrap_or(path));
            let socket = Some(socket.map_err(|_| invalid())?);
            return Ok(Self { socket, .."http://localhost".parse()? });
        }

        let has_port = text.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
        let url = match (text.contains("://"), has_port) {
            (true, _) => text.to_owned(),
            (false, true) => format!("http://{text}"),
            (false, false) => format!("http://{}:{USUAL_PORT}", text.trim_end_matches('/')),
        };
        let base = Url::parse(&url).map_err(|_| invalid())?;
        if !base.username().is_empty() || base.password().is_some() {
            let remedy = "a server's address takes no user or password: set LESSOR_TOKEN instead";
            return Err(Error::Invalid(remedy.to_owned()));
        }
        let is_plain = base.query().is_none() && base.fragment().is_none();
        if !matches!(base.scheme(), "http" | "https") || !is_plain {
            return Err(invalid());
        }
        Ok(Self { base, socket: None })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.socket {
            Some(path) => write!(formatter, "unix:{}", path.display()),
            None => formatter.write_str(self.base.as_str().trim_end_matches('/')),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> Address {
        text.parse().unwrap()
    }

    #[test]
    fn every_form_is_read_and_reads_back() {
        for (typed, meant) in [
            ("gpu-07", "http://gpu-07:7460"),
            ("gpu-07:80", "http://gpu-07"),
            (" localhost:9000/\n", "http://localhost:9000"),
            ("[::1]", "http://[::1]:7460"),
            ("[::1]:9000", "http://[::1]:9000"),
            ("HTTPS://example.org/gpus/", "https://example.org/gpus"),
            ("unix:/run/a.sock", "unix:/run/a.sock"),
            ("unix:///run/a.sock", "unix:/run/a.sock"),
            ("/run/a.sock", "unix:/run/a.sock"),
        ] {
            assert_eq!(address(typed).to_string(), meant);
            assert_eq!(address(meant).to_string(), meant);
        }
    }

    #[test]
    fn what_is_no_address_is_refused_without_repeating_a_password() {
        for typed in ["", "unix:", "ftp://a", "a:port", "http://", "http://a?b", "me:secret@a:1"] {
            let error = typed.parse::<Address>().unwrap_err().to_string();
            assert!(error.contains("address") && !error.contains("secret"), "{error}");
        }
    }

    #[test]
    fn loopback_is_known_in_every_spelling() {
        for local in ["127.0.0.2", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0", "LocalHost", "/a"] {
            assert!(address(local).is_local(), "{local}");
        }
        for remote in ["10.0.0.1", "localhost.example.org", "notlocalhost"] {
            assert!(!address(remote).is_local(), "{remote}");
        }
    }

    #[test]
    fn a_name_cannot_reach_another_route() {
        let server = address("http://a/gpus/");
        let url = server.url(&["leases", "../mode?force=true#"]).unwrap();
        assert_eq!(url.as_str(), "http://a/gpus/leases/..%2Fmode%3Fforce=true%23");
        assert!(server.url(&["leases", ".."]).is_err());
        assert!(server.url(&["leases", ""]).is_err());
    }
}
