//! Fills a manifest's grant templates in from a check.

use boundary_protocol::{AllowedHosts, Endpoint, Url};

use crate::grant::{Grant, Subject, Template};
use crate::plan::Check;
use crate::target;

impl Check {
    /// The check with the grants that a manifest's templates give it.
    pub(crate) fn granted(self, templates: &[String]) -> Self {
        let mut grants = Vec::new();
        for template in templates.iter().filter_map(|template| Template::parse(template).ok()) {
            template.grant(&self, &mut grants);
        }
        grants.shrink_to_fit();
        Self { grants, ..self }
    }
}

impl Template<'_> {
    /// Adds this template's grants to a check. A subject that the verb cannot take earns nothing,
    /// which lets one kind mix paths and endpoints.
    pub fn grant(&self, check: &Check, grants: &mut Vec<Grant>) {
        let holds = self.condition.is_none_or(|(name, value)| match name {
            "expected" => check.expected.keyword() == value,
            "listed" => check.listed == (value == "true"),
            "target" => target::endpoint(&check.target).is_some() == (value == "endpoint"),
            _ => check.options.get(name).is_some_and(|option| option == value),
        });
        if !holds {
            return;
        }
        let mut subjects: Vec<String> = match self.placeholder() {
            Some((before, name, after)) => {
                values(name, check).iter().map(|value| [before, value, after].concat()).collect()
            }
            None => vec![self.subject.to_owned()],
        };
        // A range gets a grant for each allowed name, and comparing all of those would be quadratic.
        let known = grants.len().min(64);
        subjects.sort_unstable();
        subjects.dedup();
        for subject in subjects {
            let subject = match self.verb.subject() {
                Subject::Path => target::is_path(&subject).then_some(subject),
                Subject::Endpoint => Endpoint::parse(&subject, None).ok().map(|endpoint| endpoint.to_string()),
                Subject::Url => Url::parse(&subject).ok().map(|url| url.to_string()),
                Subject::Word | Subject::Nothing => Some(subject),
            };
            let grant = subject.map(|subject| Grant { verb: self.verb, subject });
            grants.extend(grant.filter(|grant| !grants[..known].contains(grant)));
        }
    }
}

fn values(placeholder: &str, check: &Check) -> Vec<String> {
    let endpoint = || target::endpoint(&check.target).into_iter();
    let words = |name: &str| check.options.get(name).into_iter().flat_map(|words| words.split_whitespace());
    let allowed = || check.related.iter().filter_map(|allowed| AllowedHosts::parse(allowed).ok());
    let bare = |endpoint: Endpoint| Url::root(&Endpoint { port: 80, ..endpoint }).authority();
    match placeholder {
        "target" => vec![check.target.clone()],
        "endpoint" => endpoint().map(|endpoint| endpoint.to_string()).collect(),
        "host" => endpoint().map(bare).collect(),
        "root" => check.options.get("root").cloned().into_iter().collect(),
        "related" => {
            check.related.iter().filter_map(|allowed| target::endpoint(allowed)).map(|to| to.to_string()).collect()
        }
        "related-host" => allowed().map(|allowed| bare(allowed.url.endpoint)).collect(),
        "related-port" => allowed().map(|allowed| allowed.url.endpoint.port.to_string()).collect(),
        "look-alike" => allowed().flat_map(|allowed| allowed.look_alikes()).map(|url| url.to_string()).collect(),
        "first" => words("first").map(|address| Url::root(&Endpoint::new(address, 80)).authority()).collect(),
        option => words(option).map(String::from).collect(),
    }
}
