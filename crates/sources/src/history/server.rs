//! Prometheus's HTTP API, as Thanos, Mimir, VictoriaMetrics and Grafana's proxy have it too.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::*;
use basics::{Seconds, hinted};
use evidence::Monitoring;
use serde::de::DeserializeOwned;
use transport::PROMETHEUS_PASSWORD_VARIABLE;
use ureq::Agent;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri, header};
use ureq::tls::{PemItem, RootCerts, TlsConfig, TlsProvider, parse_pem};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use super::series::{Matrix, Millis, Reply, Series, Span, joined};
use crate::saved_text;

const DEADLINE: Duration = Duration::from_mins(1);
const MOST_REPLY_BYTES: u64 = 256 << 20;
/// VictoriaMetrics refuses a query of more than 16,384 bytes.
const MOST_QUERY_BYTES: usize = 12_000;
const LONGEST_QUERY: Millis = 6 * 3_600_000;
/// A shorter one is split by its names or its hosts.
const SHORTEST_QUERY: Millis = 120_000;
/// So that a server which refuses everything is not asked for ever.
const MOST_REFUSALS: usize = 2000;
/// A query that the server gave up on has already cost it much.
const REFUSALS_IN_A_TIMEOUT: usize = 100;

pub struct Server {
    agent: Agent,
    /// With no user and no password.
    url: String,
    headers: HeaderMap,
    deadline: Duration,
    refusals: AtomicUsize,
    warnings: Mutex<Vec<String>>,
}

/// Series of these names, whose label has one of these values.
#[derive(Clone, Copy)]
pub(super) struct Selector<'a> {
    pub names: &'a [&'a str],
    pub label: &'a str,
    pub values: &'a [&'a str],
}

#[derive(Default)]
pub(super) struct Answer {
    pub series: Vec<Series>,
    pub is_partial: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{words}")]
struct TooLarge {
    words: String,
    cost: usize,
}

impl std::fmt::Display for Selector<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // A JSON string is a PromQL one.
        let any_of = |words: &[&str]| {
            serde_json::Value::from(
                words.iter().map(|it| regex::escape(it)).collect::<Vec<_>>().join("|"),
            )
        };
        write!(f, "{{__name__=~{}", any_of(self.names))?;
        if !self.values.is_empty() {
            write!(f, ",{}=~{}", self.label, any_of(self.values))?;
        }
        f.write_str("}")
    }
}

#[derive(Debug)]
struct SystemResolver;

impl Resolver for SystemResolver {
    fn resolve(
        &self,
        uri: &Uri,
        _: &ureq::config::Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        const MOST_ADDRESSES: usize = 16;
        let port =
            uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        let (host, patience) = (uri.host().unwrap_or_default(), DEADLINE.min(*timeout.after));
        let mut found = self.empty();
        let addresses = transport::resolver::look_up(host, port, patience)?;
        addresses.into_iter().take(MOST_ADDRESSES).for_each(|address| found.push(address));
        Ok(found)
    }
}

fn secret_in(path: &Path) -> Result<String> {
    Ok(saved_text::read(path)?.trim().to_owned())
}

fn authorities_in(path: &Path) -> Result<RootCerts> {
    let text = saved_text::read(path)?;
    let certificates: Vec<_> = parse_pem(text.as_bytes())
        .filter_map(|item| if let Ok(PemItem::Certificate(it)) = item { Some(it) } else { None })
        .collect();
    ensure!(
        !certificates.is_empty(),
        hinted(format!("{} holds no certificate", path.display()), "give a PEM file")
    );
    Ok(RootCerts::new_with_certs(&certificates))
}

impl Server {
    /// Nothing is sent yet. No error quotes a credential.
    pub fn new(url: &str, site: &Monitoring, deadline: Option<Duration>) -> Result<Self> {
        let not_a_url = || {
            hinted(
                "the address of Prometheus is no URL",
                "write it as http://prometheus:9090, with any path after it",
            )
        };
        let uri: Uri = url.trim().parse().ok().context(not_a_url())?;
        let scheme =
            uri.scheme_str().filter(|it| ["http", "https"].contains(it) && uri.query().is_none());
        let (scheme, authority) = scheme.zip(uri.authority()).context(not_a_url())?;
        let (login, host) = authority.as_str().rsplit_once('@').unzip();
        let path = uri.path().trim_end_matches('/').trim_end_matches("/api/v1");
        let url = format!("{scheme}://{}{path}", host.unwrap_or(authority.as_str()));

        let basic = |login: &str| format!("Basic {}", BASE64_STANDARD.encode(login));
        let authorization = match (&site.token_file, &site.user) {
            (Some(file), _) => Some(format!("Bearer {}", secret_in(file)?)),
            (None, Some(user)) => {
                let password = site.password_file.as_deref().map(secret_in).transpose()?;
                let password =
                    password.or_else(|| std::env::var(PROMETHEUS_PASSWORD_VARIABLE).ok());
                let lacking = hinted(
                    format!("the user {user} has no password"),
                    format!(
                        "set {PROMETHEUS_PASSWORD_VARIABLE}, or give --prometheus-password-file"
                    ),
                );
                Some(basic(&format!("{user}:{}", password.context(lacking)?)))
            }
            (None, None) => login.map(basic),
        };
        let mut headers = HeaderMap::new();
        for line in
            authorization.map(|it| format!("Authorization: {it}")).iter().chain(&site.headers)
        {
            let header = line.split_once(':').and_then(|(name, value)| {
                Some((
                    name.trim().parse::<HeaderName>().ok()?,
                    value.trim().parse::<HeaderValue>().ok()?,
                ))
            });
            let (name, value) = header.context(hinted(
                "a header or a token is not one line of text",
                "write a header as 'Name: value'",
            ))?;
            headers.insert(name, value);
        }

        let roots =
            site.ca_file.as_deref().map_or(Ok(RootCerts::PlatformVerifier), authorities_in)?;
        let deadline = deadline.unwrap_or(DEADLINE);
        let config = Agent::config_builder()
            .tls_config(
                TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).build(),
            )
            .timeout_global(Some(deadline))
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("fabric-doctor/", env!("CARGO_PKG_VERSION")));
        let (refusals, warnings) = Default::default();
        let agent = Agent::with_parts(config.build(), DefaultConnector::new(), SystemResolver);
        Ok(Self { agent, url, headers, deadline, refusals, warnings })
    }

    /// What the server warned of. It may name the site's other servers, so no record keeps it.
    pub fn warnings(&self) -> Vec<String> {
        basics::distinct(self.warnings.lock().map(|it| it.clone()).unwrap_or_default())
    }

    /// The values that a label had in that time, or in blocks of storage that touch it.
    pub(super) fn values_of(
        &self,
        label: &str,
        among: Option<Selector<'_>>,
        span: Span,
    ) -> Result<Vec<String>> {
        let mut request = self.agent.get(format!("{}/api/v1/label/{label}/values", self.url));
        request = request
            .query("start", (span.from / 1000).to_string())
            .query("end", (span.to / 1000 + 1).to_string());
        if let Some(selector) = among {
            request = request.query("match[]", selector.to_string());
        }
        request.headers_mut().into_iter().for_each(|own| own.extend(self.headers.clone()));
        Ok(self.read::<Vec<String>>(request.call())?.0.unwrap_or_default())
    }

    /// Raw samples. A query that is too large is split, by time first.
    pub(super) fn samples(&self, selector: Selector<'_>, span: Span) -> Result<Answer> {
        let Selector { names, values, .. } = selector;
        let is_long = selector.to_string().len() > MOST_QUERY_BYTES;
        let may_fit = !is_long && span.length() <= LONGEST_QUERY;
        let refusal = match may_fit.then(|| self.query(selector, span)) {
            Some(Ok(answer)) => return Ok(answer),
            None => String::new(),
            Some(Err(error)) => {
                let TooLarge { words, cost } = error.downcast()?;
                let is_spent = self.refusals.fetch_add(cost, Ordering::Relaxed) > MOST_REFUSALS;
                ensure!(!is_spent, self.too_large(&words));
                words
            }
        };
        let middle = span.from + span.length() / 2;
        let parts = if !is_long && span.length() > SHORTEST_QUERY {
            [Span { to: middle, ..span }, Span { from: middle, ..span }]
                .map(|span| (selector, span))
        } else if values.len() > 1 {
            <[_; 2]>::from(values.split_at(values.len() / 2))
                .map(|values| (Selector { values, ..selector }, span))
        } else if names.len() > 1 {
            <[_; 2]>::from(names.split_at(names.len() / 2))
                .map(|names| (Selector { names, ..selector }, span))
        } else {
            bail!(self.too_large(&refusal));
        };
        let (first, second) =
            (self.samples(parts[0].0, parts[0].1)?, self.samples(parts[1].0, parts[1].1)?);
        let is_partial = first.is_partial || second.is_partial;
        Ok(Answer { series: joined(first.series.into_iter().chain(second.series)), is_partial })
    }

    fn too_large(&self, words: &str) -> basics::Hinted {
        hinted(
            format!("{} refuses even small queries: {words}", self.url),
            "ask for a shorter window or fewer hosts, or have its limits raised",
        )
    }

    fn query(&self, selector: Selector<'_>, span: Span) -> Result<Answer> {
        // Servers differ on whether a range holds its first instant, so each takes a second more.
        let to = span.to / 1000 + 1;
        let (query, time) = (format!("{selector}[{}s]", to - span.from / 1000 + 1), to.to_string());
        let form = [
            ("query", &*query),
            ("time", &time),
            // For Thanos, and then for VictoriaMetrics.
            ("partial_response", "false"),
            ("max_source_resolution", "0s"),
            ("deny_partial_response", "1"),
        ];
        let mut request = self.agent.post(format!("{}/api/v1/query", self.url));
        request.headers_mut().into_iter().for_each(|own| own.extend(self.headers.clone()));
        let (matrix, is_partial) = self.read::<Matrix>(request.send_form(form))?;
        let matrix = matrix.with_context(|| format!("{} gave a reply with no data", self.url))?;
        Ok(Answer { series: matrix.into_series(), is_partial })
    }

    /// The data, and whether it may be incomplete.
    fn read<T: DeserializeOwned>(
        &self,
        sent: Result<ureq::http::Response<ureq::Body>, ureq::Error>,
    ) -> Result<(Option<T>, bool)> {
        let (url, mut response) = (&self.url, sent.map_err(|error| self.explain(&error))?);
        let body = response.body_mut().with_config().limit(MOST_REPLY_BYTES).reader();
        let mut bytes = Vec::new();
        std::io::Read::read_to_end(&mut std::io::Read::take(body, MOST_REPLY_BYTES), &mut bytes)
            .map_err(|error| self.explain(&error.into()))?;
        ensure!(
            (bytes.len() as u64) < MOST_REPLY_BYTES,
            TooLarge { words: "the reply is too long".to_owned(), cost: 1 }
        );
        let status = response.status();
        let reply = serde_json::from_slice::<Reply<T>>(&bytes).ok();
        let hint = match (status.as_u16(), reply) {
            (200, Some(reply)) if reply.error.is_empty() => {
                let is_partial = reply.is_partial || !reply.warnings.is_empty();
                self.warnings.lock().into_iter().for_each(|mut all| all.extend(reply.warnings.iter().cloned()));
                return Ok((reply.data, is_partial));
            }
            (401 | 403, _) => "check the token, or the user and the password".to_owned(),
            (300..=399, _) => {
                let to = response.headers().get(header::LOCATION).and_then(|it| it.to_str().ok());
                let to = to.and_then(|it| it.split(['?', '#']).next()?.split("/api/v1").next());
                format!("no redirect is followed, so that credentials stay with this server; it points to {}", to.unwrap_or("nowhere"))
            }
            (_, Some(Reply { error: words, .. })) if !words.is_empty() => {
                let has = |marks: &[&str]| marks.iter().any(|mark| words.to_lowercase().contains(mark));
                if has(&["deadline", "timed out", "timeout"]) {
                    bail!(TooLarge { words, cost: REFUSALS_IN_A_TIMEOUT });
                }
                ensure!(!has(&["too many", "too long", "exceed", "more than", "limit"]), TooLarge { words, cost: 1 });
                bail!("{url} answered {status}: {words}");
            }
            (200 | 404 | 405, _) => "that is no reply of Prometheus's API; give the URL up to /api/v1, with any path that the server is under".to_owned(),
            _ => "try again when the server is well".to_owned(),
        };
        bail!(hinted(format!("{url} answered {status}"), hint))
    }

    fn explain(&self, error: &ureq::Error) -> anyhow::Error {
        let url = &self.url;
        anyhow!(match error {
            ureq::Error::BodyExceedsLimit(_) =>
                return anyhow!(TooLarge { words: error.to_string(), cost: 1 }),
            ureq::Error::Timeout(_) => hinted(
                format!("{url} gave no answer in {}", Seconds::from(self.deadline)),
                "try again, or allow longer with --command-timeout"
            ),
            ureq::Error::NativeTls(_) | ureq::Error::Tls(_) => hinted(
                format!("cannot trust {url}: {error}"),
                "give the authority that signed its certificate with --prometheus-ca"
            ),
            _ => hinted(
                format!("cannot reach {url}: {error}"),
                "check the address, and any proxy in the environment"
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_a_query() {
        let selector =
            Selector { names: &["up"], label: "instance", values: &["a.b:1", r#"x"} or {y=".*"#] };
        assert_eq!(
            selector.to_string(),
            r#"{__name__=~"up",instance=~"a\\.b:1|x\"\\} or \\{y=\"\\.\\*"}"#
        );
    }

    #[test]
    fn a_password_in_the_url_is_in_no_message() {
        let server =
            Server::new("https://ana:hunter2@prom:9090/a/api/v1/", &Monitoring::default(), None)
                .unwrap();
        assert_eq!(server.url, "https://prom:9090/a");
        assert_eq!(server.headers[header::AUTHORIZATION], "Basic YW5hOmh1bnRlcjI=");
    }
}
