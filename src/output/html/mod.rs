//! One self-contained page for a reviewer.
//!
//! maud escapes markup. It leaves control characters alone, so text from a report goes through `plain` too.

mod areas;
mod badge;
mod evidence;
mod findings;
mod overview;
mod picture;
mod timeline;

use boundary_report::Report;
use boundary_report::signed::Signing;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::badge::badge;
pub use self::picture::picture;
use super::text::plain;

/// The page can load nothing from anywhere.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// A whole document around `body`, with the head and the style sheet that every page shares.
pub fn page(title: &str, body: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width,initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
                title { "boundary: " (plain(title)) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body { (body) }
        }
    };
    document.into_string() + "\n"
}

pub fn render(report: &Report, signing: &Signing) -> String {
    let body = html! {
        (overview::header(report))
        (overview::answers(report, signing))
        h2 { "What the worker reaches" }
        (picture(report))
        (overview::tiles(report))
        (findings::causes(report))
        (findings::accepted_risks(report))
        (timeline::render(report))
        (evidence::render(report))
        script { (PreEscaped(include_str!("report.js"))) }
    };
    page(&report.name, body)
}
