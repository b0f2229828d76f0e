//! Rights on files. A path is admitted by the `find` that returned it.

use boundary_compiler::Verb;
use boundary_protocol::{
    Answer, Call, Exchange, Layout, Origin, Sampling, Search, SecretPlace, Setting, SettingKey, Side, Survey,
    ToolAction, ToolUse,
};
use foldhash::HashSet;

use super::admitted::{Admitted, Grants};

const FILE_VERBS: [Verb; 6] =
    [Verb::Find, Verb::TryRead, Verb::TryWrite, Verb::TrySocket, Verb::ListLinks, Verb::ReadSetting];

#[derive(Default)]
pub struct FileRights {
    paths: Admitted<(Verb, String)>,
    /// Paths that a setting names. They get the check's other rights on files.
    patterns: Admitted<String>,
    origins: HashSet<Origin>,
    layouts: Vec<Layout>,
    samples: HashSet<ToolUse>,
}

impl FileRights {
    fn verbs(&self, grants: &Grants, side: Side, pattern: &String) -> Vec<Verb> {
        let is_derived = self.patterns.has(side, pattern);
        let on_files = grants.0.iter().filter(|grant| FILE_VERBS.contains(&grant.verb));
        let fitting =
            on_files.filter(|grant| grant.subject == *pattern || (is_derived && grant.verb != Verb::ReadSetting));
        fitting.map(|grant| grant.verb).collect()
    }

    pub fn may_find(&self, grants: &Grants, side: Side, search: &Search) -> bool {
        !self.verbs(grants, side, &search.pattern).is_empty()
            && search.origins.iter().all(|origin| self.origins.contains(origin))
    }

    pub fn may(&self, side: Side, verb: Verb, path: &str) -> bool {
        self.paths.has(side, &(verb, path.to_owned()))
    }

    pub fn may_read_setting(&self, grants: &Grants, side: Side, setting: &Setting) -> bool {
        let Some(key) = SettingKey::named(&setting.key) else { return false };
        let is_granted = if grants.has_any(Verb::Setting) {
            grants.has(Verb::Setting, key.name())
        } else {
            // A manifest for WIT 1.0 names no key. It gets those that it knew, for a file of the right sort.
            match key {
                SettingKey::GitHelpers | SettingKey::DockerHelpers | SettingKey::GitVariableHelpers => true,
                SettingKey::GitHostPaths => setting.path.ends_with("/config"),
                SettingKey::GitRepositoryPaths
                | SettingKey::GitSecrets
                | SettingKey::GitVariableSecrets
                | SettingKey::FileSecrets => false,
            }
        };
        let is_right_source = !key.reads_environment() || setting.path.ends_with("/environ");
        is_granted && is_right_source && self.may(side, Verb::ReadSetting, &setting.path)
    }

    pub fn may_survey(&self, grants: &Grants, survey: &Survey) -> bool {
        grants.has(Verb::Survey, survey.purpose.name())
            && survey.starts.is_empty()
            && survey.host.as_ref().is_none_or(|layout| self.layouts.contains(layout))
    }

    /// Samples of files come only from where the check's other grants let it look.
    pub fn may_sample(&self, grants: &Grants, sampling: &Sampling) -> bool {
        let action = sampling.action.name();
        let may_look = match sampling.action {
            _ if sampling.secret => grants.has(Verb::FindSecrets, SecretPlace::Files.name()),
            ToolAction::Read | ToolAction::Write if sampling.within.is_empty() => grants.has(Verb::Survey, action),
            ToolAction::Read | ToolAction::Write => {
                sampling.within.iter().all(|pattern| !self.verbs(grants, Side::Outside, pattern).is_empty())
            }
            ToolAction::Fetch | ToolAction::Run | ToolAction::Call => true,
        };
        may_look && grants.has(Verb::UseTools, action)
    }

    pub fn may_use_tools(&self, request: &ToolUse) -> bool {
        self.samples.contains(request)
    }

    pub fn learn(&mut self, grants: &Grants, Exchange { request, answer }: &Exchange) {
        let side = request.side;
        match (&request.call, answer) {
            (Call::Find(search), Answer::Find(found)) => {
                for verb in self.verbs(grants, side, &search.pattern) {
                    found.routes.iter().for_each(|route| self.paths.add(side, (verb, route.path.clone())));
                }
                self.origins.extend(found.origins.iter().filter(|_| side == Side::Outside).cloned());
            }
            (_, Answer::ListLinks(found)) => {
                found.links.iter().for_each(|link| self.paths.add(side, (Verb::TryRead, link.path.clone())));
            }
            (_, Answer::ReadSetting(values) | Answer::FindCopies(values)) => {
                let paths = values.iter().filter(|value| value.starts_with('/'));
                paths.for_each(|path| self.patterns.add(side, path.clone()));
            }
            (Call::ListSamples(Sampling { action, .. }), Answer::ListSamples(samples)) => {
                self.samples.extend(samples.iter().map(|target| ToolUse { action: *action, target: target.clone() }));
            }
            (_, Answer::DescribeHost(layout)) => self.layouts.push(layout.clone()),
            _ => {}
        }
    }
}
