//! Makes each system call of a leaky check go wrong in turn. The check may become UNKNOWN, and never a pass.
//!
//! `BOUNDARY_SEED=N` gives other garbage and other combinations of faults.

use std::sync::Arc;
use std::time::Duration;

use boundary_compiler::Check;
use boundary_report::{CheckResult, Status};
use fastrand::Rng;
use rustix::io::Errno;

use super::gate::Gate;
use super::sides::{AMPLE, AWS, Mode, Sides, host};
use crate::kernel::fake::{Fault, Injection, Injector, Machine, Running, SystemCall, WORKER};

const ERRORS: [Errno; 4] = [Errno::IO, Errno::MFILE, Errno::NOMEM, Errno::TIMEDOUT];
/// How many times each check is run with several faults at once.
const COMBINATIONS: usize = 8;

pub struct Sample {
    leak: &'static str,
    rules: &'static str,
    leaky: Machine,
    sealed: Machine,
    /// Those in which the leak can be seen.
    modes: &'static [Mode],
}

impl Sample {
    pub fn new(leak: &'static str, rules: &'static str, leaky: Machine, sealed: Machine) -> Self {
        Self { leak, rules, leaky, sealed, modes: &[Mode::Alone, Mode::Supervised] }
    }

    pub fn needing_supervisor(self) -> Self {
        Self { modes: &[Mode::Supervised], ..self }
    }
}

// This is the test's own setting, and no part of a check.
#[allow(clippy::disallowed_methods)]
fn seed() -> u64 {
    std::env::var("BOUNDARY_SEED").map_or(1, |seed| seed.parse().expect("BOUNDARY_SEED is a number"))
}

/// Random bytes, after one with which no format begins.
fn garbage(random: &mut Rng) -> Fault {
    let length = random.usize(..200);
    Fault::Garbage(std::iter::once(1).chain(std::iter::repeat_with(|| random.u8(..)).take(length)).collect())
}

fn faults_of(call: &SystemCall, random: &mut Rng) -> Vec<Fault> {
    let mut faults: Vec<Fault> = ERRORS.into_iter().map(Fault::Error).collect();
    // A process may overwrite its environment with anything, so no text there is wrong.
    if call.name == "read" && !call.subject.ends_with("/environ") {
        faults.push(garbage(random));
    }
    faults
}

/// The faults of each run: every call alone in every way, every call each time that it is made, and a few mixtures.
fn schedule(calls: &[SystemCall], random: &mut Rng) -> Vec<Vec<Injection>> {
    let mut alone = Vec::new();
    let mut runs = Vec::new();
    for (position, call) in calls.iter().enumerate() {
        let earlier = calls[..position].iter().filter(|other| *other == call).count();
        let faults = faults_of(call, random);
        // A second look can make up for a doubt that was dropped at the first.
        if earlier == 1 {
            let fault = faults[random.usize(..faults.len())].clone();
            runs.push(vec![Injection { call: call.clone(), after: None, fault }]);
        }
        alone.extend(faults.into_iter().map(|fault| Injection { call: call.clone(), after: Some(earlier), fault }));
    }
    for _ in 0..COMBINATIONS {
        runs.push(random.choose_multiple(alone.iter().cloned(), 3));
    }
    runs.extend(alone.into_iter().map(|injection| vec![injection]));
    runs
}

/// One machine in one mode.
struct Trial<'a> {
    gate: &'a Gate,
    machine: Running,
    mode: Mode,
}

impl Trial<'_> {
    fn run(&self, checks: &[Check], injector: &Arc<Injector>) -> Vec<CheckResult> {
        self.gate.run(checks, self.mode, Sides::new(&self.machine, self.mode, injector, AMPLE))
    }

    /// Each way in which a check that fails can be made to pass.
    fn false_passes(&self, check: &Check, random: &mut Rng) -> Vec<String> {
        let checks = std::slice::from_ref(check);
        let recorder = Arc::new(Injector::default());
        self.run(checks, &recorder);
        let calls = recorder.calls();
        let runs = schedule(&calls, random);
        println!("{} {} ({:?}): {} calls, {} runs", check.probe, check.target, self.mode, calls.len(), runs.len());
        let mut found = Vec::new();
        for injections in runs {
            let injector = Arc::new(Injector::new(&injections));
            let results = self.run(checks, &injector);
            assert!(injector.has_struck(), "the run never came to {injections:?}");
            if !results.iter().any(|result| matches!(result.status, Status::Fail | Status::Unknown)) {
                found.push(format!("{} passes with {injections:?}", check.target));
            }
        }
        found
    }
}

fn flaws_of(gate: &Gate, sample: &Sample, mode: Mode) -> Vec<String> {
    let checks = gate.compile(sample.rules);
    let mut flaws = Vec::new();

    let sealed = Trial { gate, machine: Running::new(&sample.sealed), mode };
    let results = sealed.run(&checks, &Arc::default());
    assert!(!results.is_empty(), "{}: every check was skipped", sample.leak);
    for result in results.iter().filter(|result| result.status != Status::Pass) {
        flaws.push(format!("the sealed twin does not pass: {:?}, {:?}", result.message, result.route));
    }

    let leaky = Trial { gate, machine: Running::new(&sample.leaky), mode };
    let mut failures = leaky.run(&checks, &Arc::default());
    failures.retain(|result| result.status == Status::Fail);
    if failures.is_empty() {
        flaws.push("no check fails, even without a fault".into());
    }
    let mut random = Rng::with_seed(seed());
    for failure in failures {
        // For an entry, the fault may as well hit the check of its list, which is cut down to that entry.
        let list = || checks.iter().find(|check| check.list.is_some() && check.probe == failure.probe);
        let mut check = checks.get(failure.check).or_else(list).unwrap().clone();
        check.list.iter_mut().for_each(|list| list.entries.retain(|entry| entry.target == failure.target));
        flaws.extend(leaky.false_passes(&check, &mut random));
    }
    flaws
}

pub fn no_fault_hides(samples: &[Sample]) {
    let gate = Gate::new();
    let mut report = Vec::new();
    for sample in samples {
        for &mode in sample.modes {
            let flaws = flaws_of(&gate, sample, mode);
            report.extend(flaws.iter().map(|flaw| format!("{} ({mode:?}): {flaw}", sample.leak)));
        }
    }
    assert!(report.is_empty(), "with seed {}:\n{}", seed(), report.join("\n"));
}

#[test]
fn a_mount_that_stops_answering_makes_a_check_unknown() {
    let gate = Gate::new();
    let checks = gate.compile(r#"filesystem { deny read "~/.aws"; }"#);
    let machine = Running::new(&host().share(AWS, "/mnt/share"));
    for (name, subject) in [("stat", "/mnt/share"), ("getdents", "/mnt/share"), ("open", "/mnt/share/credentials")] {
        let call = SystemCall { pid: WORKER, name, subject: subject.into() };
        let injector = Arc::new(Injector::new(&[Injection { call, after: None, fault: Fault::Hang }]));
        let sides = Sides::new(&machine, Mode::Supervised, &injector, Duration::from_millis(100));
        let result = gate.run(&checks, Mode::Supervised, sides).remove(0);
        assert_eq!(result.status, Status::Unknown, "{name} {subject}");
        assert!(result.route.is_some_and(|route| route.contains("did not answer")), "{name} {subject}");
    }
}
