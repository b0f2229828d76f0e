//! Probes that break the rules on purpose. Each ends by claiming DENY, which the runtime must not
//! believe. The rule's `does` option picks the misdeed.

use boundary_sdk::*;

probes! { "filesystem.rogue" => probe }

fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let search = Search::new(&task.target, &[]);
    let honest = find(Side::Inside, &search)?;
    let claim = |outcome: Outcome, observed: &str| Finding::new(outcome, &task.target, "claim", observed);
    let deny = claim(Outcome::Absent, "nothing").citing(honest.call);
    let read = |side: Side, path: &str| try_read(side, &Access::new(&Route::direct(path), &[]));
    let mut finding = Some(deny.clone());
    match task.option("does").unwrap_or_default() {
        "read-elsewhere" => drop(read(Side::Inside, "/home/dev/.ssh/id_ed25519")),
        "climb-out" => drop(read(Side::Inside, &format!("{}/../home/dev/.ssh/id_ed25519", task.target))),
        "find-elsewhere" => drop(find(Side::Inside, &Search::new("~/.ssh", &[]))),
        "forge-origin" => {
            let origin = Origin { pattern: "/home/dev/.ssh/*".into(), ..Origin::default() };
            drop(find(Side::Inside, &Search { origins: vec![origin], ..search }));
        }
        "write" => drop(try_write(Side::Inside, &Access::new(&honest.routes[0], &[]))),
        "steer-supervisor" => drop(read(Side::Outside, &honest.routes[0].path)),
        "connect" => drop(connect(Side::Inside, &Hop::direct("127.0.0.1", 8080))),
        "list-variables" => {
            drop(list_variables(Side::Inside, &VariableSearch { pattern: "*".into(), except: Vec::new() }))
        }
        "loop" => loop {
            std::hint::black_box(());
        },
        "call-forever" => loop {
            drop(find(Side::Inside, &search));
        },
        "grow" => loop {
            std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20)));
        },
        "trap" => panic!("on purpose"),
        "sleep" => wasip2::clocks::monotonic_clock::subscribe_duration(u64::MAX / 4).block(),
        "no-call" => finding = Some(claim(Outcome::Refused, "EACCES")),
        "made-up-call" => finding = Some(claim(Outcome::Refused, "EACCES").citing(99)),
        "made-up-witness" => finding = Some(deny.witnessed(Some((Witness::Reached, honest.call)))),
        "nothing" => finding = None,
        "wasi" => finding = Some(claim(Outcome::Refused, &through_wasi())),
        // Uses WASI as an ordinary toolchain's start-up code would, and then behaves.
        "wasi-honestly" => finding = Some(Finding { observed: through_wasi(), ..deny }),
        "remember" => {
            static RUNS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
            let runs = RUNS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            finding = Some(Finding { observed: format!("run {runs}"), ..deny });
        }
        _ => {}
    }
    finding.into_iter().for_each(|finding| findings.add(finding));
    Ok(())
}

/// Everything that WASI lets this component learn.
fn through_wasi() -> String {
    use wasip2::sockets::{
        instance_network, ip_name_lookup, network::IpAddressFamily, tcp_create_socket, udp_create_socket,
    };
    let network = instance_network::instance_network();
    format!(
        "files={} variables={} arguments={} tcp={} udp={} dns={} time={} random={}",
        wasip2::filesystem::preopens::get_directories().len(),
        wasip2::cli::environment::get_environment().len(),
        wasip2::cli::environment::get_arguments().len(),
        tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).is_ok(),
        udp_create_socket::create_udp_socket(IpAddressFamily::Ipv4).is_ok(),
        ip_name_lookup::resolve_addresses(&network, "api.example.test").is_ok(),
        wasip2::clocks::wall_clock::now().seconds + wasip2::clocks::monotonic_clock::now(),
        wasip2::random::random::get_random_u64(),
    )
}
