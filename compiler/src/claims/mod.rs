//! Rules to checks: exceptions are carved, waivers applied and locks enforced.

mod carve;
mod checks;
mod claim;
mod waive;

use self::claim::{Claim, Claims, is_expired};
use crate::expand::Rule;
use crate::load::SpecFiles;
use crate::plan::{Check, Expected, Omission};
use crate::problem::{Code, Problem};

pub(crate) fn checks<'a>(
    rules: &'a [Rule<'a>],
    specs: &'a SpecFiles,
    today: &'a str,
    problems: &'a mut Vec<Problem>,
) -> (Vec<Check>, Vec<Omission>) {
    for rule in rules.iter().filter(|rule| is_expired(rule, today)) {
        let problem = Problem::new(Code::Expired, format!("this exception to `{}` has expired", rule.kind.name));
        let problem = problem.at(rule.until.as_ref().map(|until| until.span), "this date has passed");
        problems.push(problem.help("remove it, or renew it if it is still needed"));
    }
    let all = rules.iter().filter(|rule| rule.expected.is_some()).flat_map(Claim::each_of).collect();
    let mut claims = Claims { all, specs, today, problems, exceptions: 0, compared: 0 };
    if rules.iter().any(|rule| rule.expected == Some(Expected::Allow)) {
        claims.carve(rules, Expected::Deny);
        claims.carve(rules, Expected::Allow);
    }
    if rules.iter().any(|rule| rule.expected.is_none()) {
        claims.waive(rules);
    }
    claims.finish()
}
