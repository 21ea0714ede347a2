//! What RBAC and pod security allow in the operator's namespace. The login shows whether exec works.

use runbooks::Runbooks;
use transport::kubernetes::{Cluster, Refusal};

use super::items::CheckTopic;
use super::{Item, ItemStatus};

pub(super) fn items(node: &str, cluster: &Cluster, runbooks: &Runbooks) -> Vec<Item> {
    let item = |key: &str, refusal: Option<&Refusal>, mend: Option<&str>| {
        let why = refusal.map(|it| it.0.trim_end_matches('.')).unwrap_or_default();
        let say = |key: &str| runbooks.say(&format!("preflight.{key}"), &[("why", &why)]);
        let status = if mend.is_some() { ItemStatus::Limited } else { ItemStatus::Ok };
        Item {
            topic: CheckTopic::Cluster,
            device: node.to_owned(),
            status,
            detail: say(key),
            mend: mend.map(say),
        }
    };
    let allows = |verb, subresource| cluster.kubectl().allows(verb, subresource);
    let jobs = match (allows("list", None), allows("get", Some("log"))) {
        // The login's item quotes the same error.
        (Err(_), _) | (_, Err(_)) => return Vec::new(),
        (Ok(true), Ok(true)) => item("jobs", None, None),
        (Ok(true), _) => item("no-logs", None, Some("no-logs-mend")),
        _ => item("no-pods", None, Some("no-pods-mend")),
    };
    let debug = cluster.admits_a_debug_pod(node).map(|admitted| match &admitted {
        Ok(()) => item("debug", None, None),
        Err(why) if why.0.contains("PodSecurity") => {
            item("no-debug", Some(why), Some("pod-security-mend"))
        }
        Err(why) => item("no-debug", Some(why), Some("no-debug-mend")),
    });
    std::iter::once(jobs).chain(debug).collect()
}
