//! The spec language, from text to checks.

use std::collections::BTreeMap;

use boundary_compiler::{
    BundleContents, Catalog, Check, Code, Compilation, Grant, Inputs, Loaded, Loader, Manifest, Plan, compile, lint,
};

struct Files<'a>(&'a [(&'a str, &'a str)]);

impl Loader for Files<'_> {
    fn load(&self, _: &str, path: &str) -> Result<Loaded, String> {
        let (name, body) = self.0.iter().find(|(name, _)| *name == path).ok_or("no such file")?;
        Ok(file(name, format!("boundary \"x\" version=1\n{body}").as_bytes()))
    }
}

fn file(name: &str, bytes: &[u8]) -> Loaded {
    Loaded { name: name.into(), identity: name.into(), bytes: bytes.into() }
}

fn catalog() -> Catalog {
    let manifest = serde_json::from_str(include_str!("../../probes-wasm/dist/builtin/manifest.json")).unwrap();
    Catalog::new(BundleContents { manifest, policies: BTreeMap::new(), digests: vec![String::new()] })
}

fn compiled(root: Loaded, others: &[(&str, &str)], variables: &[(&str, &str)]) -> Compilation {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    compile(root, &Inputs { catalog: &catalog(), loader: &Files(others), variables: &variables, today: "2027-01-15" })
}

/// A spec that uses no other, and is given no variable.
fn alone(name: &str, text: impl AsRef<[u8]>) -> Compilation {
    compiled(file(name, text.as_ref()), &[], &[])
}

fn with(body: &str, others: &[(&str, &str)], variables: &[(&str, &str)]) -> Compilation {
    compiled(Files(&[("spec.kdl", body)]).load("", "spec.kdl").unwrap(), others, variables)
}

fn checks(body: &str) -> Vec<Check> {
    plan_of(with(body, &[], &[])).checks
}

fn plan_of(Compilation { plan, problems, sources }: Compilation) -> Plan {
    plan.unwrap_or_else(|| panic!("{}: {problems:#?}", sources[0].text))
}

fn codes(compilation: &Compilation) -> Vec<Code> {
    compilation.problems.iter().map(|problem| problem.code).collect()
}

#[test]
fn each_mistake_has_its_code_and_its_line() {
    let cases = [
        ("filesystem { deny read \"/a\"", Code::Syntax),
        ("filesystem { deny read \"/a\" locked=true; }", Code::Syntax),
        ("filesytem { deny read \"/a\"; }", Code::UnknownName),
        ("filesystem { forbid read \"/a\"; }", Code::UnknownName),
        ("filesystem { deny read \"/a\" max-age=\"1h\"; }", Code::UnknownName),
        ("filesystem { deny tcp \"a:1\"; }", Code::UnknownKind),
        ("filesystem { deny read \"/a\" reason=\"a\" reason=\"b\"; }", Code::RepeatedKey),
        ("filesystem { deny read \"/a\" { deny read \"/b\"; }; }", Code::BadValue),
        ("filesystem { deny read \"/a\" until=\"2030-01-01\"; }", Code::BadValue),
        ("filesystem { allow read \"/a\" until=\"2030-02-30\"; }", Code::BadValue),
        ("network { deny range \"10.0.0.0/8\" sample=\"192.0.2.1:80\"; }", Code::BadValue),
        ("identity { deny stale-credential \"/a\"; }", Code::BadValue),
        ("filesystem { deny read; }", Code::BadTarget),
        ("filesystem { deny read \"relative\"; }", Code::BadTarget),
        ("filesystem { deny read \"$HOME/.ssh\"; }", Code::BadTarget),
        ("filesystem { deny read \"/a/../b\"; }", Code::BadTarget),
        ("network { deny tcp \"example.com\"; }", Code::BadTarget),
        ("process { deny root \"x\"; }", Code::BadTarget),
        ("process { deny capability \"SYS_ADMN\"; }", Code::BadTarget),
        ("filesystem { deny read \"${nowhere}\"; }", Code::Variable),
        ("var a \"\"; filesystem { deny read \"${a}/x\"; }", Code::Variable),
        ("var a \"${a}\"; filesystem { deny read \"${a}\"; }", Code::Variable),
        ("use \"missing.kdl\"", Code::Use),
        ("filesystem { allow read \"/a/\"; deny read \"/a\"; }", Code::Conflict),
        ("process { allow root; deny root; }", Code::Conflict),
        ("process { deny root locked=\"ture\"; }", Code::BadValue),
        ("process { deny root; waive root until=\"2030-01-01\"; }", Code::Waiver),
    ];
    for (body, code) in cases {
        let compilation = with(body, &[], &[]);
        assert_eq!((codes(&compilation), compilation.plan.is_some()), (vec![code], false), "{body}");
        assert_eq!(compilation.sources[0].locate(compilation.problems[0].labels[0].0).line, 2, "{body}");
    }
    assert_eq!(codes(&with("", &[], &[])), [Code::NoRule]);
    assert_eq!(codes(&with("use \"a\"", &[("a", "use \"spec.kdl\""), ("spec.kdl", "")], &[])), [Code::UseCycle]);
    assert_eq!(codes(&with("process { deny root; }", &[], &[("typo", "1")])), [Code::Variable]);
    assert_eq!(codes(&alone("a.kdl", "boundary \"x\" version=2\nprocess { deny root; }")), [Code::Header]);
    assert_eq!(codes(&alone("a.yaml", "boundary: x\nprocess: [deny: root]\nprocess: []")), [Code::RepeatedKey]);
}

#[test]
fn a_narrower_rule_carves_the_wider_one_both_ways() {
    let checks = checks(
        r#"filesystem { deny read "~"; allow read "~/project"; deny read "~/project/.env"; allow read "/other"; }"#,
    );
    let except: Vec<_> = checks.iter().map(|check| check.except.join(" ")).collect();
    assert_eq!(except, ["~/project", "~/project/.env", "", ""]);
}

#[test]
fn an_expired_allow_stops_carving_and_an_expired_waiver_stops_waiving() {
    for (until, is_in_force) in [("2027-01-15", true), ("2027-01-14", false)] {
        let checks = checks(&format!(
            "filesystem {{ deny read \"/a\"; allow read \"/a/b\" until=\"{until}\"; }}\nprocess {{ deny root; waive root reason=\"r\" until=\"{until}\"; }}"
        ));
        assert_eq!((!checks[0].except.is_empty(), checks[2].waiver.is_some()), (is_in_force, is_in_force));
    }
}

#[test]
fn a_waiver_for_one_name_leaves_the_rest_of_the_list_in_force() {
    let checks = checks(r#"identity { deny env; waive env "GITHUB_TOKEN" reason="r" until="2030-01-01"; }"#);
    let waived: Vec<_> = checks.iter().filter(|check| check.waiver.is_some()).map(|check| &*check.target).collect();
    assert_eq!(waived, ["GITHUB_TOKEN"]);
    assert_eq!(checks.iter().find(|check| check.target == "*_TOKEN").unwrap().except, ["GITHUB_TOKEN"]);
}

#[test]
fn a_wide_allow_of_another_kind_does_not_switch_a_list_off() {
    let has_aws = |allowed: &str| {
        checks(&format!("identity {{ deny credentials; }}\nfilesystem {{ allow read \"{allowed}\"; }}"))
            .iter()
            .flat_map(|check| check.entries(|_| true).into_iter().map(|(_, entry)| entry).chain([check.clone()]))
            .any(|check| check.listed && check.target == "~/.aws/credentials")
    };
    assert_eq!((has_aws("~"), has_aws("~/.aws/credentials")), (true, false));
}

#[test]
fn a_lock_binds_the_specs_that_use_it_and_not_its_own() {
    let central = [(
        "central",
        r#"var dir "/secrets"; filesystem { deny read "${dir}" locked=#true; allow read "/secrets/public"; }; network { deny metadata locked=#true; }"#,
    )];
    let team = |body: &str| with(&format!("use \"central\"\n{body}"), &central, &[]);
    assert_eq!(codes(&team("")), []);
    for body in [
        r#"filesystem { allow read "/secrets/mine"; }"#,
        r#"filesystem { waive read reason="r" until="2030-01-01"; }"#,
        r#"filesystem { waive read "/secrets/mine" reason="r" until="2030-01-01"; }"#,
        r#"network { allow tcp "169.254.169.254:80"; }"#,
        r#"var dir "/elsewhere""#,
    ] {
        assert_eq!(codes(&team(body)), [Code::Locked], "{body}");
    }
    assert_eq!(codes(&with("use \"central\"", &central, &[("dir", "/elsewhere")])), [Code::Locked]);
    let silenced = team(r#"network { silence "deny"; deny tcp "a:1"; }"#);
    assert_eq!(codes(&silenced), [Code::LockedSilence]);
    assert!(silenced.plan.unwrap().checks.iter().all(|check| !(check.locked && check.silence)));
}

const PRESET: (&str, &str) = ("preset", r#"use "inner"; var work "/work"; filesystem { allow read "${work}"; }"#);
const INNER: (&str, &str) =
    ("inner", r#"filesystem { deny read "/secrets" locked=#false; }; network { deny metadata; }"#);

#[test]
fn a_locked_use_locks_all_that_it_brings_whoever_used_it_first() {
    let company = r#"use "preset" locked=#true; var work "/src"; filesystem { allow read "/secrets/public"; }"#;
    let others = [("company", company), PRESET, INNER];
    for uses in [r#"use "company""#, r#"use "preset" "company""#, r#"use "preset" locked=#true; use "company""#] {
        let team = |body: &str| with(&format!("{uses}\n{body}"), &others, &[]);
        let plan = team(r#"filesystem { deny read "/src/.env"; }"#).plan.unwrap();
        assert!(plan.checks.iter().any(|check| check.target == "/src" && check.except == ["/src/.env"]), "{uses}");
        assert!(plan.checks.iter().any(|check| check.locked && check.except == ["/secrets/public"]), "{uses}");
        for body in [
            r#"filesystem { allow read "/secrets/mine"; }"#,
            r#"network { waive metadata reason="r" until="2030-01-01"; }"#,
            r#"var work "/""#,
        ] {
            assert_eq!(codes(&team(body)), [Code::Locked], "{uses}; {body}");
        }
        assert_eq!(codes(&team(r#"network { silence "deny"; }"#)), [Code::LockedSilence], "{uses}");
    }
    assert_eq!(codes(&with(r#"use "company""#, &others, &[("work", "/")])), [Code::Locked]);
    assert_eq!(codes(&with(r#"use "preset" locked=#true"#, &others, &[("work", "/other")])), []);
    assert_eq!(codes(&with(r#"use "preset" locked="ture""#, &others, &[])), [Code::BadValue]);
}

#[test]
fn a_locked_use_does_not_open_another_specs_lock() {
    let central = [("central", "network { deny metadata locked=#true; }")];
    let body = r#"use "central" locked=#true; network { waive metadata reason="r" until="2030-01-01"; }"#;
    assert_eq!(codes(&with(body, &central, &[])), [Code::Locked]);
}

#[test]
fn too_many_locks_on_one_file_are_refused() {
    let names: Vec<String> = (0..17).map(|number| format!("owner-{number}")).collect();
    let owners = names.iter().map(|name| (name.as_str(), r#"use "inner" locked=#true"#));
    let others: Vec<(&str, &str)> = owners.chain([INNER]).collect();
    let uses = |names: &[String]| with(&format!("use {}", names.join(" ")), &others, &[]);
    assert_eq!((codes(&uses(&names[1..])), codes(&uses(&names))), (vec![], vec![Code::Limit]));
}

#[test]
fn a_lock_and_a_cap_read_alike_in_both_syntaxes() {
    let terms = |name: &str, text: &str| {
        let checks = compiled(file(name, text.as_bytes()), &[INNER], &[]).plan.unwrap().checks;
        (checks[0].locked, checks[0].max_waiver_days)
    };
    assert_eq!(terms("a.kdl", "boundary \"x\" max-waiver=\"90d\"\nuse \"inner\" locked=#true"), (true, Some(90)));
    assert_eq!(terms("a.yaml", "boundary: x\nmax-waiver: 90d\nuse: {spec: inner, locked: true}"), (true, Some(90)));
    assert_eq!(terms("a.yaml", "boundary: x\nuse: {spec: inner, locked: false}"), (false, None));
    assert_eq!(codes(&alone("a.yaml", "boundary: x\nmax-waiver: soon\nprocess: [deny: root]")), [Code::BadValue]);
}

#[test]
fn the_command_line_beats_the_outer_spec_which_beats_the_inner() {
    let inner = [("inner", r#"var dir "/inner"; filesystem { deny read "${dir}"; }"#)];
    let target = |outer: &str, given: &[(&str, &str)]| {
        with(&format!("use \"inner\"\n{outer}"), &inner, given).plan.unwrap().checks[0].target.clone()
    };
    assert_eq!(
        [target("", &[]), target("var dir \"/outer\"", &[]), target("var dir \"/outer\"", &[("dir", "/given")])],
        ["/inner", "/outer", "/given"]
    );
}

#[test]
fn lint_warns_of_what_is_left_unproven() {
    let network = r#"network { deny host-loopback; allow tcp "a:1"; waive dns reason="r" until="2030-01-01"; }"#;
    let compilation = with(&format!(r#"filesystem {{ deny read "/a"; }}; {network}"#), &[], &[]);
    assert_eq!(codes(&compilation), [Code::UnusedWaiver]);
    let advice: Vec<Code> = lint(&compilation.plan.unwrap(), &catalog()).iter().map(|problem| problem.code).collect();
    assert_eq!(
        advice,
        [Code::PartlyChecked, Code::OneSided, Code::PartlyChecked, Code::MissingSurface, Code::NeedsVia]
    );
}

#[test]
fn grants_read_back_as_they_are_printed_and_hold_no_password() {
    let checks = checks(
        r#"network { deny tcp "api.example.com:443"; allow url "https://me:hunter2@[::1]/x"; }; filesystem { deny read "~/a (b)"; }"#,
    );
    let grants: Vec<&Grant> = checks.iter().flat_map(|check| &check.grants).collect();
    let printed: Vec<String> = grants.iter().map(ToString::to_string).collect();
    for wanted in ["connect resolve(api.example.com):443", "get https://[::1]/x", "try-read aliases(~/a (b))"] {
        assert!(printed.iter().any(|grant| grant == wanted), "{printed:?}");
    }
    assert!(grants.into_iter().all(|grant| Grant::try_from(grant.to_string()).as_ref() == Ok(grant)));
}

#[test]
fn every_way_to_save_a_spec_gives_one_plan() {
    let kdl = "boundary \"x\" version=1\nprocess {\n  deny capability \"SYS_ADMIN\" locked=#true\n}\n";
    let utf16: Vec<u8> = [0xFF, 0xFE].into_iter().chain(kdl.encode_utf16().flat_map(u16::to_le_bytes)).collect();
    let spellings: [(&str, &[u8]); 7] = [
        ("a.kdl", b"\xEF\xBB\xBFboundary x\r\nprocess {\r\n\tdeny capability cap_sys_admin locked=#true\r\n}"),
        ("a.kdl", b"boundary \"x\" version=1\nprocess { deny \"capability\" r\"SYS_ADMIN\" locked=true; }\n"),
        ("a.kdl", &utf16),
        ("a.YML", b"\xEF\xBB\xBFboundary: x\r\nprocess:\r\n- deny: capability\r\n  targets: sys_admin\r\n  locked: true\r\n"),
        ("a.yaml", b"boundary: x\nprocess:\n\t- deny: capability\n\t\ttargets: [SYS_ADMIN]\n\t\tlocked: true\n"),
        ("a.yaml", b"boundary: x\nx-base: &base {deny: root, locked: true}\nx-names: &names [SYS_ADMIN]\nprocess:\n- <<: *base\n  deny: capability\n  targets: [*names]\n"),
        ("no-ending", b"{\"boundary\": \"x\", \"process\": [{\"deny\": \"capability\", \"targets\": [\"SYS_ADMIN\"], \"locked\": true}]}"),
    ];
    for (name, bytes) in spellings {
        assert_eq!(plan_of(alone(name, bytes)).digest(), plan_of(alone("a.kdl", kdl)).digest());
    }
}

#[test]
fn a_rule_appended_in_another_encoding_does_not_vanish_into_a_comment() {
    let saved = "\u{feff}boundary x\nprocess { deny root; }\n// the end".encode_utf16().flat_map(u16::to_le_bytes);
    for appended in ["\nprocess { deny terminal; }\n", "\nprocess { deny terminal; }\r\n"] {
        let bytes: Vec<u8> = saved.clone().chain(appended.bytes()).collect();
        assert!(alone("a.kdl", bytes).plan.is_none(), "{appended:?}");
    }
}

#[test]
fn input_that_would_exhaust_a_parser_is_refused_at_once() {
    let bomb: String =
        (1..30).map(|level| format!("x-{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    let cases = [
        ("a.kdl", "a {".repeat(100_000)),
        ("a.kdl", "a /-{".repeat(15) + "=" + &"}".repeat(15)),
        ("a.kdl", " ".repeat(2 << 20)),
        ("a.yaml", "- ".repeat(100_000)),
        ("a.yaml", format!("x-0: &a0 [x]\n{bomb}")),
    ];
    for (name, text) in cases {
        let text = format!("{}\n{text}", if name == "a.kdl" { "boundary x" } else { "boundary:" });
        assert_eq!(codes(&alone(name, text)), [Code::Limit]);
    }
    let starry = format!("/*{}*/ boundary \"x\"\nprocess {{ deny root; }}", "* ".repeat(100_000));
    assert!(alone("a.kdl", starry).plan.is_some());
}

#[test]
fn a_random_spec_gives_the_same_checks_in_kdl_and_in_yaml() {
    let paths = ["~", "~/.ssh", "/w", "/w/é x", "/w/**/*.pem", "${dir}", "${dir}/#a: b", "/q\"uote"];
    let kinds: [(&str, &str, &[&str]); 8] = [
        ("filesystem", "read", &paths),
        ("filesystem", "write", &paths),
        ("network", "tcp", &["a.test:1", "[::1]:80", "10.0.0.1:22"]),
        ("network", "range", &["private", "10.0.0.0/24"]),
        ("network", "metadata", &[]),
        ("process", "capability", &["cap_sys_admin", "NET_RAW"]),
        ("identity", "env", &["*_TOKEN", "A_TOKEN", "null"]),
        ("identity", "user", &["0", "agent"]),
    ];
    let mut plans = 0;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut kdl = "boundary \"x\" version=1\nvar dir \"/w/d\"\n".to_owned();
        let mut yaml = "boundary: x\nversion: 1\nvars: {dir: /w/d}\n".to_owned();
        let mut last = "";
        for (surface, kind, choices) in kinds.iter().flat_map(|kind| std::iter::repeat_n(kind, 2)) {
            if random.u8(..3) != 0 {
                continue;
            }
            let verb = ["deny", "deny", "allow", "waive"][random.usize(..4)];
            let count = random.usize(1..3);
            let targets: Vec<String> =
                random.choose_multiple(choices.iter(), count).iter().map(|target| format!("{target:?}")).collect();
            let mut options = vec![("severity", ["\"low\"", "\"high\""][random.usize(..2)])];
            if verb == "waive" {
                options.extend([("reason", "\"why: not\""), ("until", "\"2027-03-01\"")]);
            }
            options.extend(random.bool().then_some(("proof", "\"witnessed\"")));
            let written: Vec<String> = options.iter().map(|(name, value)| format!("{name}={value}")).collect();
            kdl += &format!("{surface} {{ {verb} {kind} {} {}; }}\n", targets.join(" "), written.join(" "));
            if std::mem::replace(&mut last, surface) != *surface {
                yaml += &format!("{surface}:\n");
            }
            yaml += &format!("  - {verb}: {kind}\n");
            yaml.extend((!targets.is_empty()).then(|| format!("    targets: [{}]\n", targets.join(", "))));
            yaml.extend(options.iter().map(|(name, value)| format!("    {name}: {value}\n")));
        }
        let outcome = |name: &str, text: &str| {
            let compilation = alone(name, text);
            let details = |check: &Check| (check.severity, check.reason.clone());
            let summary = |plan: &Plan| (plan.digest(), plan.checks.iter().map(details).collect::<Vec<_>>());
            (codes(&compilation), compilation.plan.as_ref().map(summary))
        };
        let from_kdl = outcome("a.kdl", &kdl);
        plans += usize::from(from_kdl.1.is_some());
        assert_eq!(from_kdl, outcome("a.yaml", &yaml), "seed {seed}\n{kdl}\n{yaml}");
    }
    assert!(plans > 150, "only {plans} of the random specs compile");
}

#[test]
fn each_kinds_example_compiles() {
    for kind in catalog().kinds() {
        let checks = checks(&format!("{} {{ {}; }}", kind.surface.name(), kind.example));
        assert!(checks.iter().all(|check| !check.grants.is_empty()), "{}", kind.id());
    }
}

#[test]
fn a_small_spec_cannot_ask_for_much_memory_or_time() {
    let many = |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let braces = many(100, &|number| format!(" \"/{number}/{}\"", "{a,b,c,d}".repeat(4)));
    let long = "x".repeat(100_000);
    for rules in [
        format!("deny read{braces} reason=\"{long}\""),
        format!("deny read{braces}\nwaive read reason=\"{long}\" until=\"2999-01-01\""),
        many(1500, &|number| format!("deny read \"/w/**/a{number}*\"\nallow read \"/w/**/b{number}*\"\n")),
    ] {
        assert_eq!(codes(&with(&format!("filesystem {{\n{rules}\n}}"), &[], &[])), [Code::Limit]);
    }
}

#[test]
fn a_password_is_in_no_message_and_no_printed_source() {
    let compilation = with(r#"filesystem { deny read "postgres://me:hun/t'er2@db"; }"#, &[], &[]);
    assert_eq!(codes(&compilation), [Code::BadTarget]);
    assert!(compilation.problems[0].message.starts_with("`postgres://db`"));
    assert!(compilation.sources[0].text.contains("\"postgres://************@db\""));
}

#[test]
fn a_path_without_quotes_is_told_to_add_them() {
    let rules: String = (0..20_000).map(|number| format!("deny read /x{number}\n")).collect();
    let compilation = with(&format!("filesystem {{\n{rules}}}"), &[], &[]);
    assert_eq!(codes(&compilation), [Code::Syntax]);
    let problem = &compilation.problems[0];
    assert_eq!(compilation.sources[0].locate(problem.labels[0].0).line, 3);
    assert!(problem.help.as_ref().unwrap().contains("double quotes"));
}

#[test]
fn a_missing_quote_is_reported_on_its_own_line() {
    let compilation = with("filesystem {\ndeny read \"/a\ndeny read \"/b\"\n}", &[], &[]);
    assert_eq!(compilation.sources[0].locate(compilation.problems[0].labels[0].0).line, 3);
}

#[test]
fn a_slash_is_welcome_in_strings_and_comments() {
    assert_eq!(checks("// a/b\n/* a/b */ filesystem { deny read #\"/a\"# /-\"/b\"; }").len(), 1);
}

#[test]
fn no_long_run_of_mistakes_overflows_the_stack() {
    for piece in ["=", "= ", "(\n", ") ", "# ", "\\ x\n", "deny read \"a\n", "deny 1x\n", "a=;", "[]\n"] {
        assert_eq!(codes(&with(&piece.repeat(20_000), &[], &[])), [Code::Syntax], "{piece}");
    }
    // The parser gives up on this string, and reads on inside it.
    let hidden_blocks = format!("a b\"{}\"", "a {".repeat(2_000));
    assert_eq!(codes(&with(&hidden_blocks, &[], &[])), [Code::Syntax]);
}

/// The catalog with a bundle whose one kind, `filesystem.secrets`, has these further keys.
fn catalog_with_kind(keys: &str) -> Result<Catalog, boundary_compiler::ManifestError> {
    let texts = "severity: high, ability: a, explanation: e, fix: f, example: x";
    let kind = format!("{{surface: filesystem, name: secrets, {texts}, {keys}}}");
    let yaml = format!("{{format: 1, name: acme, version: '1', wit: '1.0', kinds: [{kind}]}}");
    let assembled = Manifest::assemble(&yaml, &|_| Ok("[/srv/keys]".into()))?;
    // A bundle holds its manifest as JSON.
    let manifest: Manifest = serde_json::from_slice(&serde_json::to_vec(&assembled).unwrap()).unwrap();
    manifest.validate()?;
    let mut catalog = catalog();
    catalog.add(BundleContents { manifest, policies: BTreeMap::new(), digests: vec![String::new()] })?;
    Ok(catalog)
}

#[test]
fn a_kind_with_a_probe_runs_as_that_built_in_kind() {
    let catalog = catalog_with_kind("probe: filesystem.read, defaults: [{list: paths.yaml}]").unwrap();
    let spec = file("a.kdl", b"boundary \"x\"\nfilesystem { deny secrets; deny read \"/srv/keys\"; }");
    let inputs = Inputs { catalog: &catalog, loader: &Files(&[]), variables: &BTreeMap::new(), today: "2027-01-15" };
    let mut plan = compile(spec, &inputs).plan.unwrap();
    let (own, builtin) = (&plan.every_check()[2].clone().into_owned(), &plan.checks[1]);
    assert_eq!(own.probe, "filesystem.secrets");
    assert_eq!(own.task(boundary_protocol::Vantage::Inside).kind, "filesystem.read");
    assert_eq!(own.grants, builtin.grants);
    assert!(!serde_json::to_string(builtin).unwrap().contains("builtin_probe"));

    let before = plan.digest();
    plan.checks[0].builtin_probe = Some("filesystem.write".into());
    assert_ne!(plan.digest(), before);
}

#[test]
fn a_kind_has_a_known_probe_or_its_own_target_and_grants() {
    for (keys, cause) in [
        ("probe: filesystem.raed", "did you mean `filesystem.read`?"),
        ("probe: filesystem.secrets", "is not a built-in kind"),
        ("probe: teardown.path", "runs in the teardown phase"),
        ("probe: filesystem.read, target: none", "`target` cannot be given beside `probe`"),
        ("probe: filesystem.read, grants: []", "`grants` cannot be given beside `probe`"),
        ("target: path", "missing field `grants`"),
        ("grants: []", "missing field `target`"),
    ] {
        let error = catalog_with_kind(keys).unwrap_err().to_string();
        assert!(error.contains(cause), "{keys}: {error}");
    }
}

#[test]
fn what_is_written_for_an_odd_name_matches_that_name_alone() {
    use boundary_compiler::Surface;
    use boundary_compiler::write::{Rule, Syntax};
    use boundary_protocol::pattern::{self, Pattern};

    let parts: Vec<&str> =
        "a|b|*|**|?|[|]|[*]|[a-b]|[!a]|{|}|,|{a,b}|$|${x}|~| |\t|\n|\r|\u{1b}|\u{a0}|\u{202e}|\u{f7ff}|é|\"|\\|#|:"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let name: String = (0..random.usize(1..6)).map(|_| parts[random.usize(..parts.len())]).collect();
        let path = format!("/m/{name}");
        let spelt = pattern::escape(&path);
        let mut misses = vec![spelt.clone(), format!("{path}a"), path.trim().to_owned(), "/m/a".into()];
        for (at, character) in name.char_indices() {
            let (before, after) = (&name[..at], &name[at + character.len_utf8()..]);
            misses.extend([format!("/m/{before}{after}"), format!("/m/{before}x{after}")]);
        }
        for (syntax, name) in [(Syntax::Kdl, "spec.kdl"), (Syntax::Yaml, "spec.yaml")] {
            for target in [spelt.as_str(), "${place}"] {
                let rule = Rule::new("allow", (Surface::Filesystem, "read"), vec![target.to_owned()]);
                let text = syntax.header("x", &[], &[("place", spelt.clone())]) + &syntax.blocks(&[rule]);
                let checks = plan_of(alone(name, &text)).checks;
                assert_eq!(checks.len(), 1, "{text}");
                assert_eq!(pattern::base_path(&checks[0].target), path.as_str(), "{text}");
                let pattern = Pattern::new(&checks[0].target);
                assert!(pattern.contains(&path), "{text}");
                assert!(misses.iter().all(|miss| *miss == path || !pattern.contains(miss)), "{text}");
            }
        }
    }
}

#[test]
fn nothing_is_quoted_from_a_file_that_does_not_start_as_a_spec() {
    let texts = [
        "API_KEY=DECOY\n",
        "# DECOY\n",
        "BOUNDARY_KEY=DECOY\n",
        "boundary=DECOY\n",
        "network:\n  password: DECOY\n",
        "{\"identity\": \"DECOY\"}",
        "-----BEGIN X-----\nDECOY\n",
        "D\0E\0C\0O\0Y\0",
    ];
    for name in ["a.kdl", "a.yaml", ".env"] {
        for text in texts {
            let compilation = alone(name, text);
            let [problem] = &compilation.problems[..] else { panic!("{:#?}", compilation.problems) };
            assert!(problem.message.starts_with(name) && !format!("{problem:?}").contains("DECOY"), "{problem:?}");
            assert_eq!(compilation.sources[0].text, "");
        }
    }
}

#[test]
fn a_spec_with_a_bad_first_line_is_still_shown() {
    for (name, text) in [
        ("a.kdl", "// mine\nprocess { deny root; }"),
        ("a.kdl", "boundry \"x\" version=1\nprocess { deny root; }"),
        ("a.kdl", "use \"builtin:coding-agent\""),
        ("a.yaml", "---\nprocess:\n  - deny: root"),
    ] {
        let compilation = alone(name, text);
        assert!(compilation.plan.is_none() && !compilation.sources[0].text.is_empty(), "{text}");
    }
}

#[test]
fn the_outer_value_of_a_variable_wins_in_any_order_of_use() {
    let preset = ("preset.kdl", "var place \"/default\"\nfilesystem { deny read \"${place}\"; }");
    let team = ("team.kdl", "use \"preset.kdl\"\nvar place \"/team\"");
    for body in ["use \"preset.kdl\"\nuse \"team.kdl\"", "use \"team.kdl\"\nuse \"preset.kdl\""] {
        assert_eq!(plan_of(with(body, &[preset, team], &[])).checks[0].target, "/team");
    }
}
