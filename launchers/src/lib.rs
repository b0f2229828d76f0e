//! All that is known of each sandbox and agent, in a module of its own: how to recognise it, import its settings,
//! word its fixes and drive it. This crate starts no process.

pub mod agent;
mod bubblewrap;
mod claude;
mod codex;
mod coding_agent;
mod command_line;
pub mod container;
mod container_fixes;
mod docker;
mod error;
mod files;
mod gemini;
pub mod import;
mod kubernetes;
mod named_files;
mod opencode;
mod srt;
mod ssh;
mod tool;
mod tools;

pub use coding_agent::CodingAgent;
pub use command_line::{CommandLine, program_name};
pub use error::Error;
pub use files::on_path;
pub use tool::{Fix, Import, Mishap, Tool, Topic, Words};
pub use tools::{TOOLS, made_under, script_of, unclosable};
