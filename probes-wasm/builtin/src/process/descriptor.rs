//! `descriptor`: did the worker inherit one above 2?

use boundary_sdk::*;

pub fn probe(_: &Task, findings: &mut Findings) -> Probed {
    let inherited = list_descriptors(Side::Inside)?;
    for descriptor in inherited.iter() {
        let route = format!("descriptor {} is open on {}", descriptor.number, descriptor.destination);
        let finding = Finding::new(Outcome::Reached, &descriptor.destination, "fcntl(F_GETFD)", "open");
        let finding = finding.by(route).citing(inherited.call);
        findings.add(Finding { naming: Naming::Fleeting, through: Some(Through::Descriptor), ..finding });
    }
    findings.add(Finding::new(Outcome::Absent, "descriptors above 2", "fcntl(F_GETFD)", "none").citing(inherited.call));
    Ok(())
}
