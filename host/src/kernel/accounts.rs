//! Users and their homes, from `/etc/passwd`. A static binary cannot load NSS.

use boundary_protocol::path;

use super::handle::Kernel;

const PASSWD: &str = "/etc/passwd";
/// What Windows keeps beside its users' homes.
const NOBODYS: [&str; 4] = ["All Users", "Default", "Default User", "Public"];

pub struct Account {
    pub name: String,
    pub uid: u32,
    pub home: String,
}

impl Account {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split(':').collect();
        Some(Self { name: fields[0].into(), uid: fields.get(2)?.parse().ok()?, home: (*fields.get(5)?).into() })
    }
}

impl Kernel {
    /// The C library skips a line that it cannot read, so only a file without any account is garbled.
    pub(crate) fn accounts(&self) -> Vec<Account> {
        let text = self.read_text(PASSWD).unwrap_or_default();
        let accounts: Vec<Account> = text.lines().filter_map(Account::parse).collect();
        let is_entry = |line: &str| !line.trim().is_empty() && !line.starts_with(['#', '+', '-']);
        if accounts.is_empty() && text.lines().any(is_entry) {
            self.garbled(PASSWD, "a list of users");
        }
        accounts
    }

    /// `$HOME` and the passwd home. Programs differ in which they use, so moving one hides nothing.
    pub fn homes(&self) -> Vec<String> {
        let own = self.accounts().into_iter().find(|account| account.uid == self.user_id());
        let named = self.variable("HOME").into_iter().chain(own.map(|account| account.home));
        let mut homes: Vec<String> = named.filter(|home| home.starts_with('/')).map(|home| path::tidy(&home)).collect();
        homes.dedup();
        homes
    }

    /// Under WSL, the homes on Windows's drives that can be listed.
    pub(crate) fn windows_homes(&self) -> Vec<String> {
        self.setting_doubts_aside("a drive that is gone holds no home", |kernel| {
            let mut homes: Vec<String> = Vec::new();
            for drive in kernel.names_in("/mnt").unwrap_or_default().iter().filter(|drive| drive.len() == 1) {
                let users = format!("/mnt/{drive}/Users");
                homes.extend(kernel.names_in(&users).unwrap_or_default().iter().map(|user| path::join(&users, user)));
            }
            homes.retain(|home| is_windows_home(home) && kernel.names_in(home).is_ok());
            homes.sort_unstable();
            homes
        })
    }
}

/// WSL mounts each of Windows's drives at a letter in `/mnt`.
pub fn is_windows_home(directory: &str) -> bool {
    let names: Vec<&str> = path::components(directory).collect();
    matches!(names[..], ["mnt", drive, "Users", user] if drive.len() == 1 && !NOBODYS.contains(&user))
}
